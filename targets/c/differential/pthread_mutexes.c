/* Mutexes of every type, used rightly and wrongly. */
#include "pthread_support.h"

ROUTINE(lock, pthread_mutex_lock(it))
ROUTINE(try_lock, pthread_mutex_trylock(it))
ROUTINE(unlock, pthread_mutex_unlock(it))
ROUTINE(lock_twice, pthread_mutex_lock(it) + pthread_mutex_trylock(it))

static int make(pthread_mutex_t *mutex, int type, int robustness, int protocol) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    return pthread_mutex_init(mutex, &attributes);
}

static void *wait_in_vain(void *mutex) {
    struct timespec real = soon(CLOCK_REALTIME), monotonic = soon(CLOCK_MONOTONIC);
    SHOW(pthread_mutex_timedlock(mutex, &real));
    SHOW(has_passed(CLOCK_REALTIME, real));
    SHOW(pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &monotonic));
    SHOW(has_passed(CLOCK_MONOTONIC, monotonic));
    SHOW(pthread_mutex_timedlock(mutex, &BEFORE_1970));
    SHOW(pthread_mutex_timedlock(mutex, &TOO_MANY_NANOS));
    SHOW(pthread_mutex_timedlock(mutex, &NEGATIVE_NANOS));
    return NULL;
}

static void use(int type, int robustness, int protocol) {
    pthread_mutex_t mutex;
    int checks_type = type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
    int knows_owner = checks_type || robustness || protocol;
    SHOW(make(&mutex, type, robustness, protocol));
    if (knows_owner) SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_clocklock(&mutex, BAD_CLOCK, &FAR));
    SHOW(pthread_mutex_timedlock(&mutex, &TOO_MANY_NANOS));
    SHOW(pthread_mutex_consistent(&mutex));
    SHOW(elsewhere(try_lock, &mutex));
    if (knows_owner) SHOW(elsewhere(unlock, &mutex));
    elsewhere(wait_in_vain, &mutex);
    SHOW(pthread_mutex_trylock(&mutex));
    if (checks_type) {
        SHOW(pthread_mutex_lock(&mutex));
        SHOW(pthread_mutex_timedlock(&mutex, &PAST));
    }
    if (!robustness) SHOW(pthread_mutex_destroy(&mutex));
    for (int depth = 0; depth < (knows_owner ? 5 : 1); depth++) SHOW(pthread_mutex_unlock(&mutex));

    SHOW(pthread_mutex_destroy(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_trylock(&mutex));
    SHOW(pthread_mutex_timedlock(&mutex, &FAR));
    SHOW(pthread_mutex_unlock(&mutex));
}

static void outlive_an_owner(int type, int repairs) {
    pthread_mutex_t mutex;
    make(&mutex, type, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    SHOW(elsewhere(lock_twice, &mutex));
    SHOW(pthread_mutex_consistent(&mutex));
    SHOW(elsewhere(lock, &mutex));
    SHOW(pthread_mutex_trylock(&mutex));
    if (type == PTHREAD_MUTEX_RECURSIVE) {
        SHOW(pthread_mutex_lock(&mutex));
        SHOW(pthread_mutex_unlock(&mutex));
    }
    if (repairs) SHOW(pthread_mutex_consistent(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_destroy(&mutex));
}

static void observe(void) {
    for (int type = PTHREAD_MUTEX_NORMAL; type <= PTHREAD_MUTEX_ADAPTIVE_NP; type++) {
        use(type, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
        use(type, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
        use(type, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
        outlive_an_owner(type, 0);
        outlive_an_owner(type, 1);
    }
    static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
    SHOW(pthread_mutex_lock(&plain));
    SHOW(pthread_mutex_timedlock(&plain, &PAST));
    SHOW(elsewhere(unlock, &plain));
    SHOW(pthread_mutex_trylock(&plain));

    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, other;
    SHOW(lock_twice(&recursive));
    SHOW(make(&other, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_PROTECT));
    SHOW(pthread_mutex_init(&other, NULL));
}
