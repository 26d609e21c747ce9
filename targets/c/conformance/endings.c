/* The ways in which threads and the program end. */
#include "support.h"

#include <string.h>

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static int pipe_ends[2];
static char log_[16];

static void note(void *letter) { strcat(log_, letter); }
static void release(void *held) { assert(pthread_mutex_unlock(held) == 0); }

static void expect(const char *letters) {
    assert(strcmp(log_, letters) == 0);
    log_[0] = 0;
}

static void leave(void) {
    pthread_cleanup_push(note, "x");
    pthread_cleanup_pop(0);
    pthread_cleanup_push(note, "a");
    pthread_exit("result");
    pthread_cleanup_pop(0);
}

static void *exit_from_within(void *key) {
    pthread_setspecific(*(pthread_key_t *)key, "c");
    pthread_cleanup_push(note, "b");
    leave();
    pthread_cleanup_pop(0);
    return NULL;
}

static void *wait_for_semaphore(void *unused) { return sem_wait(&semaphore), unused; }

enum point { CONDVAR, SEMAPHORE, SLEEP, READ, TEST, JOIN, POINTS };
static pthread_t joined;

static void *wait_at(void *point) {
    char byte;
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(release, &mutex);
    pthread_cleanup_push(note, "w");
    for (;;) switch ((intptr_t)point) {
        case CONDVAR: pthread_cond_wait(&never, &mutex); break;
        case SEMAPHORE: sem_wait(&semaphore); break;
        case SLEEP: sleep(3600); break;
        case READ: assert(read(pipe_ends[0], &byte, 1) == 1); break;
        case TEST: pthread_testcancel(); break;
        case JOIN: join(joined); break;
    }
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
}

static void *put_it_off(void *unused) {
    int old;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &old);
    assert(old == PTHREAD_CANCEL_ENABLE && sem_wait(&semaphore) == 0);
    pthread_testcancel();
    note("p");
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    pthread_testcancel();
    return unused;
}

static void cancellation(void) {
    assert(pipe(pipe_ends) == 0);
    for (intptr_t point = 0; point < POINTS; point++) {
        if (point == JOIN) joined = start(wait_for_semaphore, NULL);
        pthread_t thread = start(wait_at, (void *)point);
        sched_yield();
        assert(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
        expect("w");
    }

    struct timespec time = soon(CLOCK_REALTIME);
    assert(pthread_tryjoin_np(joined, NULL) == EBUSY);
    assert(pthread_timedjoin_np(joined, NULL, &time) == ETIMEDOUT);
    sem_post(&semaphore);
    while (pthread_tryjoin_np(joined, NULL) == EBUSY) continue;

    pthread_t thread = start(put_it_off, NULL);
    pthread_cancel(thread);
    sem_post(&semaphore);
    assert(join(thread) == PTHREAD_CANCELED);
    expect("p");
}

static void post(void *posted) { sem_post(posted); }

static void *outlive_main(void *unused) {
    sem_wait(&semaphore);
    note("t");
    return unused;
}

static void at_exit(void) { note("e"); }

__attribute__((destructor)) static void last(void) {
    expect("mte");
    puts("ended in order");
}

int main(void) {
    pthread_key_t key;
    sem_init(&semaphore, 0, 0);
    pthread_key_create(&key, note);
    assert(strcmp(join(start(exit_from_within, &key)), "result") == 0);
    expect("abc");
    cancellation();

    atexit(at_exit);
    pthread_detach(start(outlive_main, NULL));
    pthread_cleanup_push(post, &semaphore);
    pthread_cleanup_push(note, "m");
    pthread_exit(NULL);
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
}
