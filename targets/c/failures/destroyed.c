/* Destroys an object, which the argument picks, while another thread uses it. With -DFIXED, that
   thread has done so by then. */
#include "../conformance/support.h"

#include <string.h>
#include <threads.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11_mutex;
static cnd_t c11_changed;
static const char *which;
static int is_over;

static int is(const char *name) { return strcmp(which, name) == 0; }

static void *use(void *unused) {
    if (is("cond")) {
        pthread_mutex_lock(&mutex);
        while (!is_over) pthread_cond_wait(&changed, &mutex);
        pthread_mutex_unlock(&mutex);
    }
    if (is("cnd")) {
        mtx_lock(&c11_mutex);
        while (!is_over) cnd_wait(&c11_changed, &c11_mutex);
        mtx_unlock(&c11_mutex);
    }
    if (is("barrier")) pthread_barrier_wait(&barrier);
    if (is("sem")) sem_wait(&semaphore);
    if (is("mutex")) pthread_mutex_lock(&mutex), sleep(2), pthread_mutex_unlock(&mutex);
    if (is("mtx")) mtx_lock(&c11_mutex), sleep(2), mtx_unlock(&c11_mutex);
    if (is("rwlock")) pthread_rwlock_rdlock(&rwlock), sleep(2), pthread_rwlock_unlock(&rwlock);
    if (is("spin")) pthread_spin_lock(&spin), sleep(2), pthread_spin_unlock(&spin);
    return unused;
}

int main(int count, char **arguments) {
    which = arguments[count - 1];
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    mtx_init(&c11_mutex, mtx_plain);
    cnd_init(&c11_changed);
    pthread_t user = start(use, NULL);
    sleep(1);
#ifdef FIXED
    pthread_mutex_lock(&mutex), mtx_lock(&c11_mutex);
    is_over = 1;
    pthread_mutex_unlock(&mutex), mtx_unlock(&c11_mutex);
    pthread_cond_broadcast(&changed), cnd_broadcast(&c11_changed);
    if (is("barrier")) pthread_barrier_wait(&barrier);
    sem_post(&semaphore);
    join(user);
#endif
    if (is("cond")) pthread_cond_destroy(&changed);
    if (is("cnd")) cnd_destroy(&c11_changed);
    if (is("barrier")) pthread_barrier_destroy(&barrier);
    if (is("sem")) sem_destroy(&semaphore);
    if (is("mutex")) pthread_mutex_destroy(&mutex);
    if (is("mtx")) mtx_destroy(&c11_mutex);
    if (is("rwlock")) pthread_rwlock_destroy(&rwlock);
    if (is("spin")) pthread_spin_destroy(&spin);
    (void)user;
    return sleep(2);
}
