// The flag is atomic, so the stopper sets it without the mutex. Its notification can then fall
// between the worker's look at the flag and its wait. The twin sets the flag under the mutex.
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

int main() {
    std::mutex lock;
    std::condition_variable changed;
    std::atomic<bool> stop{false};
    std::thread worker([&] {
        std::unique_lock<std::mutex> guard(lock);
        changed.wait(guard, [&] { return stop.load(); });
    });
    {
#ifdef FIXED
        std::lock_guard<std::mutex> guard(lock);
#endif
        stop = true;
    }
    changed.notify_one();
    worker.join();
}
