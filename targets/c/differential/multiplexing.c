/* Waiting for any of several descriptors, and closing one that a thread waits for. */
#include "kernel.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>

static int ends[2], instance;

static long by_poll(void *unused) {
    struct pollfd file = {ends[0], POLLIN, 0};
    return (void)unused, poll(&file, 1, -1) < 0 ? -1 : file.revents;
}

static long by_select(void *timeout) {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    return syscall(SYS_select, ends[0] + 1, &set, NULL, NULL, timeout) + 10 * FD_ISSET(ends[0], &set);
}

static long by_epoll(void *unused) {
    struct epoll_event event;
    return (void)unused, epoll_wait(instance, &event, 1, -1);
}

/* The result of a wait that a write ends. */
static long woken(long (*call)(void *), void *argument) {
    struct waiter waiter;
    begin_wait(&waiter, call, argument);
    assert(!waiter.has_returned && write(ends[1], "x", 1) == 1);
    long result = end_wait(&waiter);
    assert(read_byte(ends) == 1);
    return result;
}

static void timeouts(void) {
    struct pollfd files[] = {{ends[0], POLLIN, 77}, {-1, POLLIN, 77}, {777, POLLIN, 0}};
    struct epoll_event event;
    struct timeval left = {60, 0};
    struct timespec rest = MOMENT;
    SHOW(woken(by_poll, NULL));
    SHOW(woken(by_epoll, NULL));
    SHOW(woken(by_select, &left));
    SHOW(left.tv_sec > 30 && left.tv_sec < 60);
    left = (struct timeval){0, 2000};
    SHOW(by_select(&left));
    SHOW(left.tv_sec + left.tv_usec);
    SHOW(by_select(&(struct timeval){0, -1}) == 9);
    struct { fd_set set; char beyond[1024]; } guarded;
    memset(&guarded, 0xff, sizeof guarded);
    FD_ZERO(&guarded.set);
    SHOW(select(8000, &guarded.set, NULL, NULL, &(struct timeval){0, 1000}));
    SHOW(poll(files, 2, 1) + files[0].revents + files[1].revents);
    SHOW(poll(files, 3, -1) + files[2].revents);
    SHOW(ppoll(files, 1, &BAD_TIME, NULL));
    SHOW(syscall(SYS_ppoll, files, 1, &rest, NULL, 8) + rest.tv_nsec);
    rest = MOMENT;
    SHOW(syscall(SYS_pselect6, 0, NULL, NULL, NULL, &rest, NULL) + rest.tv_nsec);
    SHOW(epoll_wait(instance, &event, 1, 1));
    SHOW(epoll_wait(ends[0], &event, 1, -1));
    SHOW(syscall(SYS_epoll_pwait2, instance, &event, 1, &MOMENT, NULL, 8));
    SHOW(syscall(SYS_epoll_pwait2, instance, &event, 1, &BAD_TIME, NULL, 8));

    /* A hang-up is no exceptional condition. */
    int broken[2];
    fd_set set;
    assert(pipe(broken) == 0 && close(broken[1]) == 0);
    FD_ZERO(&set);
    FD_SET(broken[0], &set);
    struct timespec end = soon(CLOCK_MONOTONIC);
    SHOW(select(broken[0] + 1, NULL, NULL, &set, &(struct timeval){0, 3000}));
    SHOW(has_passed(CLOCK_MONOTONIC, end));
    close(broken[0]);
    FD_SET(broken[0], &set);
    SHOW(select(broken[0] + 1, &set, NULL, NULL, NULL));
}

static void masks(void) {
    struct pollfd idle = {ends[0], POLLIN, 0}, ready = {ends[1], POLLOUT, 0};
    struct epoll_event event;
    sigset_t nothing = only(0);
    handle(SIGUSR1, SA_RESTART);
    mask(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    SHOW(ppoll(&ready, 1, NULL, &nothing) + heard[SIGUSR1]);
    SHOW(ppoll(&idle, 1, &MOMENT, NULL) + heard[SIGUSR1]);
    SHOW(ppoll(&idle, 1, NULL, &nothing));
    raise(SIGUSR1);
    SHOW(ppoll(&idle, 1, &NO_TIME, &nothing));
    raise(SIGUSR1);
    SHOW(pselect(0, NULL, NULL, NULL, &MINUTE, &nothing));
    kill(getpid(), SIGUSR1);
    SHOW(epoll_pwait(instance, &event, 1, -1, &nothing));
    SHOW(heard[SIGUSR1] + is_blocked(SIGUSR1));
}

/* A call that waits keeps its file open, and is not woken by the `close`. */
static long despite_close(long (*call)(void *), int *closed) {
    struct waiter waiter;
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    instance = epoll_create1(0);
    assert(epoll_ctl(instance, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN}) == 0);
    begin_wait(&waiter, call, ends);
    SHOW(close(*closed));
    usleep(2000);
    SHOW(waiter.has_returned);
    SHOW(events_of(ends[1]));
    SHOW(write(ends[1], "x", 1));
    return end_wait(&waiter);
}

static void closing(void) {
    struct waiter waiter;
    int other[2];
    SHOW(despite_close(read_byte, ends));
    SHOW(events_of(ends[1]));
    SHOW(despite_close(by_epoll, &instance));
    SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256}));
    SHOW(despite_close(read_byte, ends));

    assert(pipe(ends) == 0 && pipe(other) == 0);
    begin_wait(&waiter, read_byte, ends);
    SHOW(dup3(other[0], ends[0], 0) == ends[0]);
    SHOW(write(other[1], "x", 1));
    usleep(2000);
    SHOW(waiter.has_returned);
    SHOW(close(ends[1]));
    SHOW(end_wait(&waiter));
}

static void observe(void) {
    assert(pipe(ends) == 0);
    instance = epoll_create1(0);
    assert(epoll_ctl(instance, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN}) == 0);
    timeouts();
    closing();
    assert(pipe(ends) == 0);
    instance = epoll_create1(0);
    masks();
}
