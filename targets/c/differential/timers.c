/* Timers that make a descriptor ready, and timers that send a signal. */
#include "kernel.h"

#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

static const struct itimerspec SOON = {{0, 0}, {0, MILLISECOND}}, LATE = {{7, 0}, {60, 0}};
static const struct itimerspec OFTEN = {{0, MILLISECOND}, {0, MILLISECOND}}, OFF = {{0, 0}, {0, 0}};

static long expirations(void *timer) {
    uint64_t count;
    return read(*(int *)timer, &count, sizeof count) == sizeof count ? (long)count : -1;
}

static void descriptors(void) {
    struct itimerspec setting;
    uint64_t count = 1;
    SHOW(timerfd_create(77, 0));
    SHOW(timerfd_create(CLOCK_MONOTONIC, 1));
    int timer = timerfd_create(CLOCK_MONOTONIC, 0), quick = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK);
    SHOW(events_of(timer));
    SHOW(write(timer, &count, sizeof count));
    SHOW(expirations(&quick));
    SHOW(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = BAD_TIME}, NULL));
    SHOW(timerfd_settime(timer, 8, &SOON, NULL));
    SHOW(timerfd_settime(0, 0, &SOON, NULL));
    SHOW(timerfd_gettime(777, &setting));

    SHOW(timerfd_settime(timer, 0, &LATE, NULL));
    SHOW(timerfd_gettime(timer, &setting) + setting.it_interval.tv_sec);
    SHOW(setting.it_value.tv_sec > 30 && setting.it_value.tv_sec <= 60);
    int copy = dup(timer);
    SHOW(timerfd_settime(copy, 0, &SOON, &setting) + setting.it_interval.tv_sec);
    close(timer);
    int reused = timerfd_create(CLOCK_MONOTONIC, 0);
    SHOW(reused == timer);
    SHOW(expirations(&copy));
    SHOW(events_of(copy) + events_of(reused));

    SHOW(timerfd_settime(copy, 0, &OFTEN, NULL));
    usleep(10000);
    SHOW(read(copy, &count, 4));
    SHOW(readv(copy, &(struct iovec){&count, sizeof count}, 1));
    SHOW(count >= 9);
    usleep(2000);
    SHOW(timerfd_settime(copy, 0, &OFF, NULL));
    SHOW(events_of(copy));

    struct waiter waiter;
    begin_wait(&waiter, expirations, &copy);
    SHOW(timerfd_settime(copy, 0, &SOON, NULL));
    SHOW(end_wait(&waiter));

    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    int instance = epoll_create1(0);
    setting = (struct itimerspec){.it_value = soon(CLOCK_REALTIME)};
    SHOW(epoll_ctl(instance, EPOLL_CTL_ADD, quick, &event));
    SHOW(timerfd_settime(quick, TFD_TIMER_ABSTIME, &setting, NULL));
    SHOW(epoll_wait(instance, &event, 1, -1));
    SHOW(has_passed(CLOCK_REALTIME, setting.it_value));
    SHOW(timerfd_settime(quick, 0, &OFTEN, NULL));
    close(quick);
    SHOW(epoll_wait(instance, &event, 1, 5));

    /* A descriptor that replaces a timer's is not written to. */
    int ends[2];
    assert(pipe(ends) == 0 && timerfd_settime(reused, 0, &SOON, NULL) == 0);
    SHOW(dup2(ends[1], reused) == reused);
    usleep(3000);
    SHOW(events_of(ends[0]));
}

static void alarms(void) {
    struct itimerval often = {{0, 2000}, {0, 2000}}, once = {{0, 0}, {0, 2000}}, off = {{0, 0}, {0, 0}}, old;
    sigset_t nothing = only(0);
    int ends[2];
    SHOW(alarm(600));
    SHOW(alarm(0) > 500);
    SHOW(setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 1000000}}, NULL));
    SHOW(setitimer(77, &off, NULL));
    SHOW(setitimer(ITIMER_PROF, &off, NULL));

    handle(SIGALRM, 0);
    mask(SIG_BLOCK, SIGALRM);
    SHOW(setitimer(ITIMER_REAL, &once, NULL));
    SHOW(sigsuspend(&nothing));
    SHOW(heard[SIGALRM] + heard_code);
    mask(SIG_UNBLOCK, SIGALRM);
    SHOW(setitimer(ITIMER_REAL, &once, NULL));
    while (heard[SIGALRM] < 2) continue;

    assert(pipe(ends) == 0);
    SHOW(setitimer(ITIMER_REAL, &often, NULL));
    SHOW(read_byte(ends));
    SHOW(pause());
    SHOW(getitimer(ITIMER_REAL, &old) + old.it_interval.tv_usec);
    SHOW(setitimer(ITIMER_REAL, &off, &old) + old.it_interval.tv_usec);
}

static void created(void) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value.sival_int = 7};
    struct itimerspec setting;
    sigset_t set = only(SIGRTMIN);
    siginfo_t info;
    timer_t timer;
    SHOW(timer_create(77, &event, &timer));
    SHOW(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = 99}, &timer));
    mask(SIG_BLOCK, SIGRTMIN);
    SHOW(timer_create(CLOCK_MONOTONIC, &event, &timer));
    SHOW(timer_settime(timer, 0, &LATE, NULL));
    SHOW(timer_gettime(timer, &setting) + setting.it_interval.tv_sec);
    SHOW(timer_settime(timer, 0, &SOON, NULL));
    SHOW(sigwaitinfo(&set, &info) == SIGRTMIN);
    SHOW(info.si_code + info.si_value.sival_int);
    SHOW(timer_getoverrun(timer));
    SHOW(timer_settime(timer, 0, &OFTEN, NULL));
    for (int nap = 0; nap < 5; nap++) usleep(2000);
    SHOW(sigwaitinfo(&set, &info) == SIGRTMIN && timer_getoverrun(timer) >= 8);
    SHOW(timer_delete(timer));
    SHOW(timer_delete(timer));

    event.sigev_notify = SIGEV_THREAD_ID;
    event._sigev_un._tid = gettid();
    SHOW(timer_create(CLOCK_REALTIME, &event, &timer));
    setting = (struct itimerspec){.it_value = soon(CLOCK_REALTIME)};
    SHOW(timer_settime(timer, TIMER_ABSTIME, &setting, NULL));
    SHOW(sigtimedwait(&set, &info, &MINUTE) == SIGRTMIN);
    SHOW(has_passed(CLOCK_REALTIME, setting.it_value));
}

static void observe(void) {
    descriptors();
    alarms();
    created();
}
