/* What the programs about system calls share. */
#include "support.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define MILLISECOND 1000000L

static const struct timespec NO_TIME = {0, 0}, MOMENT = {0, MILLISECOND}, MINUTE = {60, 0};
static const struct timespec BAD_TIME = {0, 1000000000}, NEGATIVE_TIME = {-1, 0};

static inline long nanos(clockid_t clock) {
    struct timespec time;
    assert(clock_gettime(clock, &time) == 0);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* A thread that makes one call which waits. */
struct waiter {
    pthread_t thread;
    long (*call)(void *);
    void *argument;
    atomic_int id;
    atomic_bool has_returned;
    long result;
    int error;
};

static inline void *make_call(void *untyped) {
    struct waiter *waiter = untyped;
    waiter->id = gettid();
    waiter->result = waiter->call(waiter->argument);
    waiter->error = errno;
    waiter->has_returned = 1;
    return NULL;
}

/* The text of a small file. It lasts until the next call. */
static inline char *text_of(const char *path) {
    static _Thread_local char text[4096];
    int file = open(path, O_RDONLY);
    long length = read(file, text, sizeof text - 1);
    text[length < 0 ? 0 : length] = 0;
    close(file);
    return text;
}

/* Returns once the waiter is asleep, or its call has returned. Under control a sleep ends only when
   no other thread can run. Natively the kernel is asked. */
static inline void settle(struct waiter *waiter) {
    char path[64];
    do {
        usleep(1000);
        sprintf(path, "/proc/self/task/%d/stat", waiter->id);
    } while (expected == NULL && !waiter->has_returned && strstr(text_of(path), ") S ") == NULL);
}

static inline void begin_wait(struct waiter *waiter, long (*call)(void *), void *argument) {
    *waiter = (struct waiter){.call = call, .argument = argument};
    waiter->thread = start(make_call, waiter);
    settle(waiter);
}

/* The result of the waiter's call, with its `errno`. */
static inline long end_wait(struct waiter *waiter) {
    join(waiter->thread);
    errno = waiter->error;
    return waiter->result;
}

static inline long read_byte(void *descriptor) {
    char byte;
    return read(*(int *)descriptor, &byte, 1);
}

/* The events that a descriptor has now. */
static inline int events_of(int descriptor) {
    struct pollfd file = {descriptor, POLLIN | POLLOUT, 0};
    assert(poll(&file, 1, 0) >= 0);
    return file.revents;
}

/* The status with which a child ends. */
static inline int status_of(pid_t child) {
    int status;
    while (waitpid(child, &status, 0) != child) assert(errno == EINTR);
    return status;
}

/* How often each signal's handler has run, and what it was last told. */
static atomic_int heard[65], heard_by, heard_code, heard_value, heard_from;
static atomic_uint heard_user;

static inline void count_signal(int signal, siginfo_t *info, void *context) {
    (void)context;
    heard_by = gettid();
    heard_code = info->si_code;
    heard_value = info->si_value.sival_int;
    heard_from = info->si_pid;
    heard_user = info->si_uid;
    heard[signal]++;
}

static inline void handle(int signal, int flags) {
    struct sigaction action = {.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO | flags};
    heard[signal] = 0;
    assert(sigaction(signal, &action, NULL) == 0);
}

static inline sigset_t only(int signal) {
    sigset_t set;
    sigemptyset(&set);
    if (signal != 0) sigaddset(&set, signal);
    return set;
}

static inline void mask(int how, int signal) {
    sigset_t set = only(signal);
    assert(pthread_sigmask(how, &set, NULL) == 0);
}

static inline int is_blocked(int signal) {
    sigset_t set;
    assert(sigprocmask(SIG_BLOCK, NULL, &set) == 0);
    return sigismember(&set, signal);
}

static inline int is_pending(int signal) {
    sigset_t set;
    assert(sigpending(&set) == 0);
    return sigismember(&set, signal);
}

/* Makes the temporary folder the working one. */
static inline void enter_scratch(void) { assert(chdir(getenv("TMPDIR")) == 0); }
