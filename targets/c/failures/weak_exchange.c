/* A weak exchange that must succeed, and is tried once or, with an argument, until it does. */
#include "../conformance/support.h"

#include <assert.h>
#include <stdatomic.h>

static atomic_int word = 7;

static void *idle(void *unused) { return unused; }

int main(int count, char **arguments) {
    pthread_t other = start(idle, arguments);
    int expected = 7;
    while (!atomic_compare_exchange_weak(&word, &expected, 1) && count > 1) assert(expected == 7);
    join(other);
    assert(word == 1);
    return 0;
}
