// A service starts its thread in its constructor, and is configured afterwards. The thread throws if
// it gets to its port first. The twin is given the port before the thread starts.
#include <atomic>
#include <stdexcept>
#include <thread>

class Service {
public:
    explicit Service(int port = 0) : port_(port), thread_([this] { serve(); }) {}
    ~Service() { thread_.join(); }
    void configure(int port) { port_ = port; }

private:
    void serve() {
        for (int stage = 0; stage < 10; ++stage) ++progress_;
        if (port_ == 0) throw std::logic_error("no port is configured");
    }

    std::atomic<int> port_;
    std::atomic<int> progress_{0};
    std::thread thread_;
};

int main() {
#ifdef FIXED
    Service service(8080);
#else
    Service service;
    service.configure(8080);
#endif
}
