/* Mutexes of every kind, spin locks, read/write locks and the locks of streams. */
#include "support.h"

static int count;

static void *add_under_mutex(void *mutex) {
    assert(pthread_mutex_lock(mutex) == 0);
    count++;
    assert(pthread_mutex_unlock(mutex) == 0);
    while (pthread_mutex_trylock(mutex) == EBUSY) sched_yield();
    count++;
    assert(pthread_mutex_unlock(mutex) == 0);
    return NULL;
}

static void *find_it_held(void *mutex) {
    struct timespec real = soon(CLOCK_REALTIME), invalid = {0, -1};
    assert(pthread_mutex_trylock(mutex) == EBUSY);
    assert(pthread_mutex_timedlock(mutex, &invalid) == EINVAL);
    assert(pthread_mutex_timedlock(mutex, &real) == ETIMEDOUT && has_passed(CLOCK_REALTIME, real));
    struct timespec steady = soon(CLOCK_MONOTONIC);
    assert(pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &steady) == ETIMEDOUT);
    assert(has_passed(CLOCK_MONOTONIC, steady));
    return NULL;
}

static void *add_patiently(void *mutex) {
    struct timespec late = {time(NULL) + 3600, 0};
    assert(pthread_mutex_timedlock(mutex, &late) == 0);
    count++;
    return (void *)(intptr_t)pthread_mutex_unlock(mutex);
}

static void *unlock(void *mutex) { return (void *)(intptr_t)pthread_mutex_unlock(mutex); }
static void *lock(void *mutex) { return (void *)(intptr_t)pthread_mutex_lock(mutex); }

static void mutexes(void) {
    static pthread_mutex_t kinds[] = {
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
        PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP, PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    pthread_mutex_t *normal = &kinds[0], *recursive = &kinds[1], *checking = &kinds[2];
    count = 0;
    for (int i = 0; i < 4; i++) twice(add_under_mutex, &kinds[i]);
    twice(add_patiently, normal);
    assert(count == 18);

    assert(!lock(normal) && pthread_mutex_destroy(normal) == EBUSY);
    join(start(find_it_held, normal));
    assert(!unlock(normal) && pthread_mutex_destroy(normal) == 0);

    assert(!lock(recursive) && pthread_mutex_trylock(recursive) == 0 && !unlock(recursive));
    join(start(find_it_held, recursive));
    assert(join(start(unlock, recursive)) == (void *)EPERM);
    assert(!unlock(recursive) && unlock(recursive) == (void *)EPERM);

    assert(!lock(checking) && lock(checking) == (void *)EDEADLK);
    assert(join(start(unlock, checking)) == (void *)EPERM && !unlock(checking));
}

static void robust_mutexes(void) {
    pthread_mutexattr_t attributes;
    pthread_mutex_t mutex;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    assert(pthread_mutex_init(&mutex, &attributes) == 0);
    assert(!join(start(lock, &mutex)) && lock(&mutex) == (void *)EOWNERDEAD);
    assert(pthread_mutex_consistent(&mutex) == 0 && !unlock(&mutex));
    assert(!join(start(lock, &mutex)) && lock(&mutex) == (void *)EOWNERDEAD);
    assert(!unlock(&mutex) && lock(&mutex) == (void *)ENOTRECOVERABLE);
}

static void *add_under_spin_lock(void *spin) {
    assert(pthread_spin_lock(spin) == 0 && pthread_spin_trylock(spin) == EBUSY);
    count++;
    assert(pthread_spin_unlock(spin) == 0);
    return NULL;
}

static void *read_and_write(void *rwlock) {
    assert(pthread_rwlock_rdlock(rwlock) == 0 && pthread_rwlock_trywrlock(rwlock) == EBUSY);
    int seen = count;
    assert(pthread_rwlock_unlock(rwlock) == 0 && pthread_rwlock_wrlock(rwlock) == 0);
    assert(count++ >= seen && pthread_rwlock_rdlock(rwlock) == EDEADLK);
    assert(pthread_rwlock_tryrdlock(rwlock) == EBUSY && pthread_rwlock_unlock(rwlock) == 0);
    return NULL;
}

static void *fail_to_write(void *rwlock) {
    struct timespec time = soon(CLOCK_MONOTONIC);
    assert(pthread_rwlock_clockwrlock(rwlock, CLOCK_MONOTONIC, &time) == ETIMEDOUT);
    time = soon(CLOCK_REALTIME);
    assert(pthread_rwlock_timedrdlock(rwlock, &time) == 0 && pthread_rwlock_unlock(rwlock) == 0);
    return NULL;
}

static void rwlocks(void) {
    pthread_rwlock_t usual = PTHREAD_RWLOCK_INITIALIZER;
    pthread_rwlock_t fair = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    count = 0;
    twice(read_and_write, &fair);

    /* A reader may come again while a writer waits. */
    assert(pthread_rwlock_rdlock(&usual) == 0);
    join(start(fail_to_write, &usual));
    pthread_t writer = start(read_and_write, &usual);
    assert(pthread_rwlock_rdlock(&usual) == 0);
    assert(pthread_rwlock_unlock(&usual) == 0 && pthread_rwlock_unlock(&usual) == 0);
    join(writer);

    /* Unless the lock prefers writers. */
    assert(pthread_rwlock_rdlock(&fair) == 0);
    writer = start(read_and_write, &fair);
    while (pthread_rwlock_tryrdlock(&fair) == 0) pthread_rwlock_unlock(&fair), usleep(100);
    assert(pthread_rwlock_unlock(&fair) == 0);
    join(writer);
    assert(count == 4);
}

static void *add_under_stream(void *stream) {
    fputs("outside\n", stream);
    flockfile(stream);
    assert(ftrylockfile(stream) == 0);
    fprintf(stream, "inside %d", count++);
    funlockfile(stream);
    putc_unlocked('\n', stream);
    funlockfile(stream);
    return NULL;
}

int main(void) {
    mutexes();
    robust_mutexes();
    rwlocks();
    pthread_spinlock_t spin;
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
    count = 0;
    twice(add_under_spin_lock, (void *)&spin);
    twice(add_under_stream, stdout);
    assert(count == 4);
    return 0;
}
