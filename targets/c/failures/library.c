/* A library that is built without hooks. */
#include <linux/membarrier.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

static int counter;

/* This runs before the runtime has taken control. */
__attribute__((constructor)) static void set_up(void) {
    counter = eventfd(0, 0);
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

/* Whether what the constructor has set up is still there. */
int library_works(void) {
    eventfd_t count;
    return eventfd_write(counter, 7) == 0 && eventfd_read(counter, &count) == 0 && count == 7 &&
           syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/* Never returns, and never repeats its state. */
void stay_in_library(void) {
    for (volatile unsigned long count = 1; count != 0; count++) continue;
}
