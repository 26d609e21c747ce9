// A thread still waits on a global condition variable when `exit` destroys it, so the program hangs.
#include <condition_variable>
#include <mutex>
#include <thread>

static std::mutex mutex;
static std::condition_variable has_work;

int main() {
    std::thread([] {
        std::unique_lock<std::mutex> lock(mutex);
        has_work.wait(lock, [] { return false; });
    }).detach();
}
