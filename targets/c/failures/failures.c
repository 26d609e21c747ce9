/* Small failures, of which the argument picks one. Each shows that a primitive hides no bug. */
#include "../conformance/support.h"

#include <string.h>

static char text[8];
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int ready;

static void *copy(void *unused) { return memcpy(text, "abc", 4), unused; }
static void *idle(void *unused) { return unused; }
static void recurse(void) { pthread_once(&once, recurse); }
static void fail_at_exit(void) { assert(!"at exit"); }

static void *wait_once(void *unused) {
    pthread_mutex_lock(&mutex);
    if (!ready) pthread_cond_wait(&changed, &mutex);
    assert(ready);
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(int count, char **arguments) {
    const char *which = arguments[count - 1];
    join(start(idle, NULL));
    printf("no newline follows");
    if (!strcmp(which, "memcpy")) twice(copy, NULL);
    if (!strcmp(which, "upgrade")) pthread_rwlock_rdlock(&rwlock), pthread_rwlock_wrlock(&rwlock);
    if (!strcmp(which, "once")) recurse();
    if (!strcmp(which, "atexit")) atexit(fail_at_exit);
    if (!strcmp(which, "spurious")) {
        pthread_t waiter = start(wait_once, NULL);
        pthread_mutex_lock(&mutex);
        ready = 1;
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
        join(waiter);
    }
    return strcmp(which, "status") == 0 ? 3 : 0;
}
