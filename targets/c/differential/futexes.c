/* Futexes, and fences in all threads. */
#include "kernel.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/mman.h>

static atomic_int word;

static long futex(void *address, int command, int value, const struct timespec *time, unsigned set) {
    return syscall(SYS_futex, address, command, value, time, NULL, set);
}

static long wait_with(void *set) { return futex(&word, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, (uintptr_t)set); }

static void errors(void) {
    SHOW(futex(&word, FUTEX_WAIT_PRIVATE, 1, NULL, 0));
    SHOW(futex(&word, FUTEX_WAIT_PRIVATE, 0, &MOMENT, 0));
    SHOW(futex(&word, FUTEX_WAIT_PRIVATE, 0, &BAD_TIME, 0));
    SHOW(futex(&word, FUTEX_WAIT_PRIVATE, 1, &NEGATIVE_TIME, 0));
    SHOW(futex(&word, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, 0));
    SHOW(futex(&word, FUTEX_WAKE_BITSET_PRIVATE, 1, NULL, 0));
    SHOW(futex((char *)&word + 1, FUTEX_WAKE_PRIVATE, 1, NULL, 0));
    SHOW(futex(NULL, FUTEX_WAIT_PRIVATE, 0, NULL, 0));
    SHOW(futex(&word, FUTEX_WAKE_PRIVATE, 1, NULL, 0));
    struct timespec moment = soon(CLOCK_REALTIME);
    SHOW(futex(&word, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, 0, &moment, 1));
    SHOW(has_passed(CLOCK_REALTIME, moment));
    moment = soon(CLOCK_MONOTONIC);
    SHOW(futex(&word, FUTEX_WAIT_BITSET_PRIVATE, 0, &moment, 1));
    SHOW(has_passed(CLOCK_MONOTONIC, moment));
}

static void bit_sets(void) {
    struct waiter first, second, either;
    begin_wait(&first, wait_with, (void *)1);
    begin_wait(&second, wait_with, (void *)2);
    SHOW(futex(&word, FUTEX_WAKE_BITSET_PRIVATE, 9, NULL, 4));
    SHOW(futex(&word, FUTEX_WAKE_BITSET_PRIVATE, 1, NULL, 2));
    SHOW(end_wait(&second));
    begin_wait(&either, wait_with, (void *)3);
    begin_wait(&second, wait_with, (void *)(uintptr_t)FUTEX_BITSET_MATCH_ANY);
    SHOW(futex(&word, FUTEX_WAKE_BITSET_PRIVATE, 9, NULL, 2));
    SHOW(end_wait(&second) + end_wait(&either) + first.has_returned);
    SHOW(futex(&word, FUTEX_WAKE_PRIVATE, 0, NULL, 0));
    SHOW(end_wait(&first));
}

static void between_processes(void) {
    atomic_int *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        while (shared[0] == 0) futex(shared, FUTEX_WAIT, 0, NULL, 0);
        shared[1] = 1;
        futex(shared + 1, FUTEX_WAKE, 1, NULL, 0);
        _exit(0);
    }
    usleep(1000);
    shared[0] = 1;
    futex(shared, FUTEX_WAKE, 1, NULL, 0);
    while (shared[1] == 0) futex(shared + 1, FUTEX_WAIT, 0, NULL, 0);
    SHOW(status_of(child));
}

static long membarrier(int command, int flags) { return syscall(SYS_membarrier, command, flags, 0); }

static int data;
static atomic_int is_published;

/* The other thread's barrier makes a real fence of this one. */
static void *publish(void *unused) {
    data++;
    atomic_signal_fence(memory_order_seq_cst);
    atomic_store_explicit(&is_published, 1, memory_order_relaxed);
    while (atomic_load_explicit(&is_published, memory_order_relaxed)) sched_yield();
    return unused;
}

static void by_membarrier(void) { assert(membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0) == 0); }

static void by_mprotect(void) {
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
    assert(mprotect(page, 4096, PROT_NONE) == 0);
}

static int received(void (*barrier)(void)) {
    pthread_t publisher = start(publish, NULL);
    while (!atomic_load_explicit(&is_published, memory_order_relaxed)) sched_yield();
    barrier();
    int seen = data;
    atomic_store_explicit(&is_published, 0, memory_order_relaxed);
    join(publisher);
    return seen;
}

static void barriers(void) {
    SHOW(membarrier(MEMBARRIER_CMD_QUERY, 0) & 31);
    SHOW(membarrier(MEMBARRIER_CMD_QUERY, 2));
    SHOW(membarrier(3, 0));
    SHOW(membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0));
    SHOW(membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0));
    SHOW(membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0));
    SHOW(received(by_membarrier));
    SHOW(received(by_mprotect));
}

static void observe(void) {
    errors();
    bit_sets();
    barriers();
    between_processes();
}
