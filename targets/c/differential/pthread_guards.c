/* The guards of C++'s function statics. */
#include "pthread_support.h"

int __cxa_guard_acquire(int64_t *);
void __cxa_guard_release(int64_t *), __cxa_guard_abort(int64_t *);

static int64_t guard;

ROUTINE(acquire, __cxa_guard_acquire(&guard))

static void observe(void) {
    SHOW(acquire(NULL));
    SHOW(*(char *)&guard);
    __cxa_guard_abort(&guard);
    SHOW(guard);
    SHOW(acquire(NULL));
    pthread_t latecomer = start(acquire, NULL);
    __cxa_guard_release(&guard);
    SHOW(join(latecomer));
    SHOW(*(char *)&guard);
    SHOW(acquire(NULL));
}
