// Two threads swap the same two boxes, each starting with its own. The twin takes both locks at
// once, with std::scoped_lock.
#include <mutex>
#include <thread>
#include <utility>

struct Box {
    std::mutex lock;
    int content = 0;

    void swap(Box &other) {
#ifdef FIXED
        std::scoped_lock both(lock, other.lock);
#else
        std::lock_guard<std::mutex> own(lock);
        std::lock_guard<std::mutex> theirs(other.lock);
#endif
        std::swap(content, other.content);
    }
};

int main() {
    Box left, right;
    std::thread first([&] { left.swap(right); });
    std::thread second([&] { right.swap(left); });
    first.join();
    second.join();
}
