// Two readers of a cache count their hits under a shared lock, which does not keep them apart. The
// twin counts atomically.
#include <atomic>
#include <shared_mutex>
#include <thread>

class Cache {
public:
    int get() const {
        std::shared_lock<std::shared_mutex> guard(lock_);
        ++hits_;
        return value_;
    }

private:
    mutable std::shared_mutex lock_;
    int value_ = 7;
#ifdef FIXED
    mutable std::atomic<int> hits_{0};
#else
    mutable int hits_ = 0;
#endif
};

int main() {
    Cache cache;
    std::thread first([&] { cache.get(); });
    std::thread second([&] { cache.get(); });
    first.join();
    second.join();
}
