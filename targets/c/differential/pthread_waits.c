/* Condition variables, barriers, semaphores and one-time initialisation. */
#include "pthread_support.h"

#include <limits.h>
#include <sched.h>

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t changed;
static int waiting, tickets;

/* A wait may end for no reason. */
#define UNTIL_ERROR(call)                                                                          \
    ({                                                                                             \
        int error;                                                                                 \
        while ((error = (call)) == 0) {}                                                           \
        error;                                                                                     \
    })

static void *await_ticket(void *unused) {
    long errors = pthread_mutex_lock(&mutex);
    for (waiting++; tickets == 0;) errors += pthread_cond_wait(&changed, &mutex);
    tickets--;
    return (void)unused, (void *)(errors + pthread_mutex_unlock(&mutex));
}

/* Takes the mutex once `count` threads wait. */
static void lock_after(int count) {
    while (pthread_mutex_lock(&mutex), waiting < count) pthread_mutex_unlock(&mutex), sched_yield();
}

static void use_condvar(clockid_t clock) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_init(&changed, &attributes);
    SHOW(pthread_cond_signal(&changed));
    SHOW(pthread_cond_wait(&changed, &mutex));
    SHOW(pthread_cond_timedwait(&changed, &mutex, &TOO_MANY_NANOS));

    pthread_mutex_lock(&mutex);
    struct timespec time = soon(clock);
    SHOW(UNTIL_ERROR(pthread_cond_timedwait(&changed, &mutex, &time)));
    SHOW(has_passed(clock, time));
    time = soon(CLOCK_MONOTONIC);
    SHOW(UNTIL_ERROR(pthread_cond_clockwait(&changed, &mutex, CLOCK_MONOTONIC, &time)));
    SHOW(has_passed(CLOCK_MONOTONIC, time));
    SHOW(UNTIL_ERROR(pthread_cond_timedwait(&changed, &mutex, &BEFORE_1970)));
    SHOW(pthread_cond_timedwait(&changed, &mutex, &NEGATIVE_NANOS));
    SHOW(pthread_cond_clockwait(&changed, &mutex, BAD_CLOCK, &PAST));
    waiting = 0;
    SHOW(pthread_mutex_unlock(&mutex));

    pthread_t waiters[] = {start(await_ticket, NULL), start(await_ticket, NULL)};
    lock_after(2);
    tickets = 2;
    SHOW(pthread_cond_broadcast(&changed));
    /* Threads that have been woken need not have left. */
    SHOW(pthread_cond_destroy(&changed));
    pthread_mutex_unlock(&mutex);
    SHOW((long)join(waiters[0]) + (long)join(waiters[1]));
}

static void *time_out(void *unused) {
    struct timespec time = soon(CLOCK_REALTIME);
    pthread_mutex_lock(&mutex);
    waiting++;
    pthread_cond_timedwait(&changed, &mutex, &time);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void destroy_under_a_waiter_that_times_out(void) {
    pthread_cond_init(&changed, NULL);
    waiting = 0;
    pthread_t waiter = start(time_out, NULL);
    lock_after(1);
    SHOW(pthread_cond_destroy(&changed));
    pthread_mutex_unlock(&mutex);
    join(waiter);
}

ROUTINE(arrive_twice, pthread_barrier_wait(it) + pthread_barrier_wait(it))

static void use_barrier(void) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 1);
    SHOW(pthread_barrier_wait(&barrier));
    SHOW(pthread_barrier_destroy(&barrier));
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t other = start(arrive_twice, &barrier);
    long serial = (long)arrive_twice(&barrier);
    /* The other thread need not have left. */
    SHOW(pthread_barrier_destroy(&barrier));
    SHOW(serial + (long)join(other));
}

static int value_of(sem_t *semaphore) {
    int value;
    return sem_getvalue(semaphore, &value) != 0 ? -1 : value;
}

ROUTINE(post, sem_post(it))

static void use_semaphore(int is_shared) {
    sem_t semaphore;
    sem_init(&semaphore, is_shared, 2);
    for (int round = 0; round < 2; round++) {
        struct timespec time = soon(CLOCK_MONOTONIC);
        SHOW(sem_timedwait(&semaphore, &TOO_MANY_NANOS));
        SHOW(sem_clockwait(&semaphore, BAD_CLOCK, &PAST));
        SHOW(value_of(&semaphore));
        SHOW(sem_timedwait(&semaphore, &BEFORE_1970));
        SHOW(sem_trywait(&semaphore));
        SHOW(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &time));
        SHOW(has_passed(CLOCK_MONOTONIC, time));
    }
    pthread_t poster = start(post, &semaphore);
    SHOW(sem_wait(&semaphore));
    SHOW(sem_destroy(&semaphore));
    SHOW(join(poster));
    sem_init(&semaphore, is_shared, SEM_VALUE_MAX);
    SHOW(sem_post(&semaphore));
    SHOW(value_of(&semaphore));
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int attempts;

static void fail_at_first(void) {
    if (attempts++ == 0) pthread_exit((void *)7);
}

ROUTINE(initialise, pthread_once(&once, fail_at_first))

static void observe(void) {
    use_condvar(CLOCK_REALTIME);
    use_condvar(CLOCK_MONOTONIC);
    destroy_under_a_waiter_that_times_out();
    use_barrier();
    use_semaphore(0);
    use_semaphore(1);
    for (int call = 0; call < 3; call++) {
        SHOW(elsewhere(initialise, NULL));
        SHOW(attempts);
    }
}
