/* Condition variables, barriers, semaphores, `pthread_once`, atomics and C11's threads. */
#include "support.h"

#include <stdatomic.h>
#include <string.h>
#include <threads.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int stage;

static void *take_turn(void *turn) {
    pthread_mutex_lock(&mutex);
    while (stage != (intptr_t)turn) assert(pthread_cond_wait(&changed, &mutex) == 0);
    stage++;
    pthread_mutex_unlock(&mutex);
    pthread_cond_broadcast(&changed);
    return NULL;
}

static void time_out(clockid_t clock) {
    pthread_condattr_t attributes;
    pthread_cond_t never;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_init(&never, &attributes);
    pthread_mutex_lock(&mutex);
    struct timespec time = soon(clock);
    while (pthread_cond_timedwait(&never, &mutex, &time) != ETIMEDOUT) continue;
    assert(has_passed(clock, time));
    time = soon(CLOCK_MONOTONIC);
    while (pthread_cond_clockwait(&never, &mutex, CLOCK_MONOTONIC, &time) != ETIMEDOUT) continue;
    assert(has_passed(CLOCK_MONOTONIC, time) && pthread_mutex_trylock(&mutex) == EBUSY);
    pthread_mutex_unlock(&mutex);
    pthread_cond_destroy(&never);
}

static pthread_barrier_t barrier;
static int cells[3];
static atomic_int leaders;

static void *exchange(void *own) {
    for (int round = 1; round <= 2; round++) {
        cells[(intptr_t)own] = round;
        leaders += pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD;
        assert(cells[0] + cells[1] + cells[2] == 3 * round);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static char message[16];

static void *send_message(void *semaphore) {
    strcpy(message, "hello");
    assert(sem_post(semaphore) == 0);
    return NULL;
}

static void semaphores(void) {
    sem_t *semaphore = malloc(sizeof *semaphore);
    struct timespec time = soon(CLOCK_REALTIME);
    int value;
    sem_init(semaphore, 0, 1);
    assert(sem_getvalue(semaphore, &value) == 0 && value == 1 && sem_trywait(semaphore) == 0);
    assert(sem_trywait(semaphore) == -1 && errno == EAGAIN);
    assert(sem_timedwait(semaphore, &time) == -1 && errno == ETIMEDOUT);
    pthread_t sender = start(send_message, semaphore);
    assert(sem_wait(semaphore) == 0 && strcmp(message, "hello") == 0);
    /* The poster may not have returned yet, and that is allowed. */
    sem_destroy(semaphore);
    free(semaphore);
    join(sender);
}

static int set_up;
static atomic_int total;
static __int128 wide;

static void set_up_slowly(void) {
    sched_yield();
    set_up++;
}

static void *use_once(void *once) {
    assert(pthread_once(once, set_up_slowly) == 0 && set_up == 1);
    int seen = 0;
    while (!atomic_compare_exchange_weak(&total, &seen, seen + 1)) continue;
    __atomic_fetch_add(&wide, (__int128)1 << 63, __ATOMIC_SEQ_CST);
    return NULL;
}

static mtx_t c11_mutex;
static cnd_t c11_changed;
static tss_t c11_key;
static once_flag c11_once = ONCE_FLAG_INIT;
static int c11_ready, c11_destroyed;

static void note_destroyed(void *value) { c11_destroyed = *(int *)value; }

static int c11_worker(void *value) {
    call_once(&c11_once, set_up_slowly);
    assert(tss_set(c11_key, value) == thrd_success && tss_get(c11_key) == value);
    mtx_lock(&c11_mutex);
    c11_ready = 1;
    cnd_signal(&c11_changed);
    mtx_unlock(&c11_mutex);
    thrd_exit(-7);
}

static void c11(void) {
    thrd_t thread;
    int value = 5, result;
    mtx_init(&c11_mutex, mtx_timed);
    cnd_init(&c11_changed);
    assert(tss_create(&c11_key, note_destroyed) == thrd_success);
    assert(thrd_create(&thread, c11_worker, &value) == thrd_success);
    call_once(&c11_once, set_up_slowly);
    mtx_lock(&c11_mutex);
    while (!c11_ready) assert(cnd_wait(&c11_changed, &c11_mutex) == thrd_success);
    struct timespec time = soon(CLOCK_REALTIME);
    while (cnd_timedwait(&c11_changed, &c11_mutex, &time) != thrd_timedout) continue;
    assert(mtx_trylock(&c11_mutex) == thrd_busy);
    mtx_unlock(&c11_mutex);
    assert(thrd_join(thread, &result) == thrd_success && result == -7);
    assert(set_up == 2 && c11_destroyed == 5 && tss_get(c11_key) == NULL);
}

int main(void) {
    pthread_t second = start(take_turn, (void *)1), first = start(take_turn, (void *)0);
    take_turn((void *)2);
    join(first), join(second);
    time_out(CLOCK_REALTIME);
    time_out(CLOCK_MONOTONIC);

    pthread_barrier_init(&barrier, NULL, 3);
    first = start(exchange, (void *)0), second = start(exchange, (void *)1);
    exchange((void *)2);
    join(first), join(second);
    assert(leaders == 2 && pthread_barrier_destroy(&barrier) == 0);

    semaphores();
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    twice(use_once, &once);
    __int128 sum = (__int128)1 << 64;
    assert(total == 2 && __atomic_compare_exchange_n(&wide, &sum, 1, 0, 5, 5));
    assert(__atomic_load_n(&wide, __ATOMIC_ACQUIRE) == 1);
    c11();
    return 0;
}
