/* The logger assumes that its sink is set by the time that it has warmed up. Every access is under
 * the lock, so there is no data race. The twin sets the sink before it starts the logger. */
#include <assert.h>
#include <pthread.h>
#include <stddef.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *sink;
static int warmth;

static void *logger(void *unused) {
    for (int round = 0; round < 10; round++) {
        pthread_mutex_lock(&lock);
        warmth++;
        pthread_mutex_unlock(&lock);
    }
    pthread_mutex_lock(&lock);
    assert(sink != NULL);
    pthread_mutex_unlock(&lock);
    return unused;
}

static void set_sink(const char *name) {
    pthread_mutex_lock(&lock);
    sink = name;
    pthread_mutex_unlock(&lock);
}

int main(void) {
    pthread_t thread;
#ifdef FIXED
    set_sink("journal");
    pthread_create(&thread, NULL, logger, NULL);
#else
    pthread_create(&thread, NULL, logger, NULL);
    set_sink("journal");
#endif
    pthread_join(thread, NULL);
    return 0;
}
