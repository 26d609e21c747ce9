/* Read/write locks, spin locks, and the locks of streams. */
#include "pthread_support.h"

#include <sched.h>

/* Gives the result of an attempt, and undoes one that has succeeded. */
static int undone(int error, pthread_rwlock_t *lock) {
    return error != 0 ? error : pthread_rwlock_unlock(lock);
}

ROUTINE(write_briefly, undone(pthread_rwlock_wrlock(it), it))
ROUTINE(try_spin, pthread_spin_trylock(it))
ROUTINE(try_stream, ftrylockfile(it) != 0 ? 1 : (funlockfile(it), 0))

static void *try_everything(void *lock) {
    struct timespec time = soon(CLOCK_MONOTONIC);
    SHOW(undone(pthread_rwlock_tryrdlock(lock), lock));
    SHOW(undone(pthread_rwlock_trywrlock(lock), lock));
    SHOW(undone(pthread_rwlock_clockrdlock(lock, CLOCK_MONOTONIC, &time), lock));
    SHOW(undone(pthread_rwlock_clockwrlock(lock, CLOCK_MONOTONIC, &time), lock));
    SHOW(undone(pthread_rwlock_clockrdlock(lock, BAD_CLOCK, &PAST), lock));
    SHOW(undone(pthread_rwlock_clockwrlock(lock, BAD_CLOCK, &PAST), lock));
    const struct timespec times[] = {PAST, BEFORE_1970, TOO_MANY_NANOS, NEGATIVE_NANOS};
    for (int index = 0; index < 4; index++) {
        SHOW(undone(pthread_rwlock_timedrdlock(lock, &times[index]), lock));
        SHOW(undone(pthread_rwlock_timedwrlock(lock, &times[index]), lock));
    }
    return NULL;
}

static void use_rwlock(int kind) {
    pthread_rwlockattr_t attributes;
    pthread_rwlock_t lock;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, kind);
    pthread_rwlock_init(&lock, &attributes);
    try_everything(&lock);

    SHOW(pthread_rwlock_wrlock(&lock));
    SHOW(pthread_rwlock_wrlock(&lock));
    SHOW(pthread_rwlock_rdlock(&lock));
    try_everything(&lock);
    elsewhere(try_everything, &lock);
    SHOW(pthread_rwlock_unlock(&lock));

    SHOW(pthread_rwlock_rdlock(&lock));
    try_everything(&lock);
    elsewhere(try_everything, &lock);
    pthread_t writer = start(write_briefly, &lock);
    if (kind == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP) {
        while (undone(pthread_rwlock_tryrdlock(&lock), &lock) == 0) sched_yield();
    } else {
        usleep(2000);
    }
    SHOW(undone(pthread_rwlock_tryrdlock(&lock), &lock));
    SHOW(pthread_rwlock_unlock(&lock));
    SHOW(join(writer));
    SHOW(pthread_rwlock_destroy(&lock));
}

static void observe(void) {
    use_rwlock(PTHREAD_RWLOCK_PREFER_READER_NP);
    use_rwlock(PTHREAD_RWLOCK_PREFER_WRITER_NP);
    use_rwlock(PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);

    pthread_spinlock_t spin;
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
    SHOW(pthread_spin_lock(&spin));
    SHOW(pthread_spin_trylock(&spin));
    SHOW(elsewhere(try_spin, (void *)&spin));
    SHOW(pthread_spin_unlock(&spin));
    SHOW(pthread_spin_trylock(&spin));
    SHOW(pthread_spin_unlock(&spin));
    SHOW(pthread_spin_destroy(&spin));

    flockfile(stderr);
    SHOW(ftrylockfile(stderr));
    for (int depth = 2; depth > 0; depth--) {
        SHOW(elsewhere(try_stream, stderr));
        funlockfile(stderr);
    }
    SHOW(elsewhere(try_stream, stderr));
}
