/* With -DLIBRARY, a shared library whose constructor makes keys. Without, a program that uses it. */
#include "support.h"

#include <threads.h>

extern pthread_key_t posix_key;
extern tss_t c11_key;
extern long destroyed;

#ifdef LIBRARY
pthread_key_t posix_key;
tss_t c11_key;
long destroyed;

static void add(void *value) { destroyed += (long)value; }

__attribute__((constructor)) static void make_keys(void) {
    pthread_key_create(&posix_key, add);
    tss_create(&c11_key, add);
    pthread_setspecific(posix_key, (void *)100);
}
#else
static void *set_both(void *unused) {
    assert(pthread_getspecific(posix_key) == NULL);
    pthread_setspecific(posix_key, (void *)1);
    tss_set(c11_key, (void *)10);
    return unused;
}

int main(void) {
    join(start(set_both, NULL));
    assert(destroyed == 11);
    assert(pthread_getspecific(posix_key) == (void *)100);
    return pthread_setspecific(posix_key, NULL);
}
#endif
