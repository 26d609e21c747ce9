/* What the programs on POSIX and C11 threads share. */
#include "support.h"

/* Times that have passed, that never come in a test, and that are no times. */
static const struct timespec PAST = {1, 0}, BEFORE_1970 = {-1, 0}, FAR = {1L << 33, 0};
static const struct timespec TOO_MANY_NANOS = {1, 1000000000}, NEGATIVE_NANOS = {1, -1};

/* No wait can be timed by this clock. */
#define BAD_CLOCK CLOCK_PROCESS_CPUTIME_ID

/* Runs `body` in another thread, and gives its result. */
static inline long elsewhere(routine *body, void *argument) {
    return (long)join(start(body, argument));
}

/* Defines a routine that gives the value of `call`, in which its argument is `it`. */
#define ROUTINE(name, call)                                                                        \
    static void *name(void *it) { return (void)it, (void *)(long)(call); }
