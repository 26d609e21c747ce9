// The reader takes a plain pointer to the current settings under the lock, and uses it afterwards.
// The writer can replace them in between. The twin's reader shares their ownership.
#include <memory>
#include <mutex>
#include <thread>

struct Settings {
    int limit = 1;
};

int main() {
    std::mutex lock;
    auto current = std::make_shared<Settings>();
    int limit = 0;
    std::thread reader([&] {
        std::unique_lock<std::mutex> guard(lock);
#ifdef FIXED
        std::shared_ptr<Settings> settings = current;
#else
        Settings *settings = current.get();
#endif
        guard.unlock();
        limit = settings->limit;
    });
    {
        std::lock_guard<std::mutex> guard(lock);
        current = std::make_shared<Settings>();
    }
    reader.join();
    return limit != 1;
}
