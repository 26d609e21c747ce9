/* Yielding. */
#include "support.h"

#include <sched.h>

static void observe(void) { SHOW(sched_yield()); }
