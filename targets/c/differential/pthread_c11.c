/* C11's <threads.h>. */
#include "pthread_support.h"

#include <threads.h>

static mtx_t mutex;
static cnd_t changed;
static tss_t key;
static int stage;

static int in_thread(thrd_start_t body) {
    thrd_t thread;
    int result;
    assert(thrd_create(&thread, body, NULL) == thrd_success);
    return thrd_join(thread, &result) == thrd_success ? result : -100;
}

static int contend(void *unused) {
    SHOW(mtx_trylock(&mutex));
    SHOW(mtx_timedlock(&mutex, &PAST));
    SHOW(mtx_timedlock(&mutex, &TOO_MANY_NANOS));
    SHOW(mtx_unlock(&mutex));
    return (void)unused, -3;
}

static void note(void *value) { SHOW(value); }

static int set_and_exit(void *unused) {
    SHOW(tss_get(key));
    SHOW(tss_set(key, (void *)4));
    SHOW(thrd_join(thrd_current(), unused));
    thrd_exit(-5);
}

static int answer(void *unused) {
    mtx_lock(&mutex);
    while (stage != 1) cnd_wait(&changed, &mutex);
    SHOW(thrd_detach(thrd_current()));
    SHOW(thrd_detach(thrd_current()));
    stage = 2;
    SHOW(cnd_broadcast(&changed));
    return (void)unused, mtx_unlock(&mutex);
}

static void advance(void) { stage++; }

static void observe(void) {
    mtx_init(&mutex, mtx_timed | mtx_recursive);
    SHOW(mtx_lock(&mutex));
    SHOW(mtx_trylock(&mutex));
    SHOW(in_thread(contend));
    for (int depth = 0; depth < 3; depth++) SHOW(mtx_unlock(&mutex));
    mtx_destroy(&mutex);
    SHOW(mtx_lock(&mutex));

    mtx_init(&mutex, mtx_plain);
    cnd_init(&changed);
    thrd_t thread;
    SHOW(thrd_create(&thread, answer, NULL));
    mtx_lock(&mutex);
    int status;
    while ((status = cnd_timedwait(&changed, &mutex, &PAST)) == thrd_success) {}
    SHOW(status);
    SHOW(cnd_timedwait(&changed, &mutex, &TOO_MANY_NANOS));
    stage = 1;
    SHOW(cnd_signal(&changed));
    while (stage != 2) cnd_wait(&changed, &mutex);
    cnd_destroy(&changed);
    SHOW(mtx_unlock(&mutex));

    SHOW(tss_create(&key, note));
    SHOW(tss_set(key, (void *)3));
    SHOW(in_thread(set_and_exit));
    SHOW(tss_get(key));
    tss_delete(key);
    SHOW(tss_set(key, (void *)3));

    static once_flag flag = ONCE_FLAG_INIT;
    call_once(&flag, advance);
    call_once(&flag, advance);
    SHOW(stage);
}
