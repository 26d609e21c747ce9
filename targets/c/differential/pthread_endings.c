/* Cancellation, cleanup handlers, and the destructors of keys and thread-locals. */
#include "pthread_support.h"

#include <limits.h>

int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);
extern void *__dso_handle;

static pthread_key_t keys[PTHREAD_KEYS_MAX];

static void note(void *what) { SHOW(what); }

static void note_state(void *unused) {
    int state;
    pthread_testcancel();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    SHOW(state);
    (void)unused;
}

static void set_again(void *count) {
    SHOW(count);
    SHOW(pthread_getspecific(keys[0]));
    SHOW(pthread_getspecific(keys[2]));
    pthread_setspecific(keys[1], (char *)count + 1);
    /* Its turn has passed. */
    __cxa_thread_atexit_impl(note, (void *)99, &__dso_handle);
}

static void *exit_with_everything(void *unused) {
    for (long key = 0; key < 3; key++) SHOW(pthread_setspecific(keys[key], (void *)(10 * key + 10)));
    __cxa_thread_atexit_impl(note, (void *)1, &__dso_handle);
    __cxa_thread_atexit_impl(note, (void *)2, &__dso_handle);
    pthread_cleanup_push(note, (void *)3);
    pthread_cleanup_push(note_state, NULL);
    pthread_cleanup_push(note, (void *)4);
    pthread_cleanup_pop(0);
    pthread_exit((void *)5);
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
    return unused;
}

static void *delete_own_key(void *key) {
    pthread_setspecific(*(pthread_key_t *)key, (void *)6);
    SHOW(pthread_key_delete(*(pthread_key_t *)key));
    return NULL;
}

static void use_keys(void) {
    SHOW(pthread_key_create(&keys[0], NULL));
    SHOW(pthread_key_create(&keys[1], set_again));
    SHOW(pthread_key_create(&keys[2], note));
    SHOW(keys[2] < PTHREAD_KEYS_MAX);
    SHOW(elsewhere(exit_with_everything, NULL));

    pthread_key_t deleted = keys[2];
    pthread_setspecific(deleted, (void *)7);
    elsewhere(delete_own_key, &deleted);
    SHOW(pthread_key_delete(deleted));
    SHOW(pthread_setspecific(deleted, (void *)8));
    SHOW(pthread_getspecific(deleted));
    pthread_key_create(&keys[2], note);
    SHOW(keys[2] == deleted);
    SHOW(pthread_getspecific(keys[2]));

    int count = 3, error = 0;
    pthread_key_t last = 0;
    while (error == 0 && count++ <= PTHREAD_KEYS_MAX) error = pthread_key_create(&last, note);
    SHOW(error);
    keys[2] = last;
    SHOW(elsewhere(exit_with_everything, NULL));
}

static int cancel_type(void) {
    int type;
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
    pthread_setcanceltype(type, NULL);
    return type;
}

/* Showing is a cancellation point, so a thread that can be cancelled leaves its results here. */
static int old_state, progress;

static void *change_settings(void *unused) {
    int old = -1;
    SHOW(pthread_setcancelstate(2, &old));
    SHOW(pthread_setcanceltype(2, &old));
    SHOW(old);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    SHOW(pthread_cancel(pthread_self()));
    pthread_testcancel();
    SHOW(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL));
    pthread_cleanup_push_defer_np(note, (void *)1);
    SHOW(cancel_type());
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &old_state);
    progress = 1;
    pthread_cleanup_pop_restore_np(0);
    progress = 2;
    return unused;
}

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t empty, full;

static void unlock(void *unused) { SHOW(pthread_mutex_unlock(&mutex)); (void)unused; }

ROUTINE(await_post, sem_wait(&empty))

static void *wait_in(void *which) {
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, NULL);
    pthread_cleanup_push(note_state, NULL);
    while (which == (void *)0) pthread_cond_wait(&never, &mutex);
    while (which == (void *)1) pthread_cond_timedwait(&never, &mutex, &FAR);
    if (which == (void *)2) sem_wait(&empty);
    if (which == (void *)3) sem_timedwait(&empty, &FAR);
    if (which == (void *)4) sleep(1000);
    if (which == (void *)5) pthread_join(start(await_post, NULL), NULL);
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
    return NULL;
}

/* Says whether a call that need not wait is a cancellation point. */
static void *call_when_cancelled(void *which) {
    pthread_cancel(pthread_self());
    if (which == (void *)0) sem_wait(&full);
    if (which == (void *)1) sem_trywait(&full);
    if (which == (void *)2) sem_timedwait(&full, &FAR);
    if (which == (void *)3) sem_clockwait(&full, CLOCK_MONOTONIC, &FAR);
    if (which == (void *)4) pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
    if (which == (void *)5) pthread_testcancel();
    return NULL;
}

static void observe(void) {
    use_keys();
    SHOW(elsewhere(change_settings, NULL));
    SHOW(old_state);
    SHOW(progress);
    sem_init(&empty, 0, 0);
    sem_init(&full, 0, 9);
    for (long which = 0; which < 6; which++) {
        pthread_t thread = start(wait_in, (void *)which);
        pthread_cancel(thread);
        SHOW(join(thread));
        SHOW(elsewhere(call_when_cancelled, (void *)which));
    }
}
