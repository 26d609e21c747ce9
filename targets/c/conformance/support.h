/* What the conformance programs in C share. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

typedef void *routine(void *);

static inline pthread_t start(routine *body, void *argument) {
    pthread_t thread;
    assert(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread) {
    void *result;
    assert(pthread_join(thread, &result) == 0);
    return result;
}

/* Runs `body` in two threads at once. */
static inline void twice(routine *body, void *argument) {
    pthread_t other = start(body, argument);
    body(argument);
    join(other);
}

/* What `clock` will read in two milliseconds. */
static inline struct timespec soon(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    time.tv_nsec += 2000000;
    time.tv_sec += time.tv_nsec / 1000000000;
    time.tv_nsec %= 1000000000;
    return time;
}

static inline int has_passed(clockid_t clock, struct timespec time) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec > time.tv_sec || (now.tv_sec == time.tv_sec && now.tv_nsec >= time.tv_nsec);
}
