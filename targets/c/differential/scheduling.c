/* Cores, priorities and policies, which each thread has for itself. */
#include "kernel.h"

#include <sched.h>
#include <sys/resource.h>

enum { IOPRIO_WHO_PROCESS = 1, BEST_EFFORT = 2 << 13 };

static int base;

static void *show_inherited(void *unused) {
    cpu_set_t set;
    SHOW(getpriority(PRIO_PROCESS, 0) - base);
    SHOW(sched_getscheduler(0));
    SHOW(syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, 0));
    SHOW(sched_getaffinity(0, sizeof set, &set));
    SHOW(CPU_COUNT(&set));
    return unused;
}

static void *change_itself(void *unused) {
    struct sched_param parameters = {0};
    struct timespec slice;
    uint32_t attributes[12] = {sizeof attributes};
    int policy;
    SHOW(setpriority(PRIO_PROCESS, gettid(), 19));
    SHOW(getpriority(PRIO_PROCESS, 0));
    SHOW(sched_setscheduler(gettid(), SCHED_BATCH, &parameters));
    SHOW(sched_setscheduler(0, 77, &parameters));
    SHOW(sched_getscheduler(gettid()));
    SHOW(sched_setparam(gettid(), &parameters));
    SHOW(sched_getparam(gettid(), &parameters));
    SHOW(sched_rr_get_interval(gettid(), &slice));
    SHOW(pthread_setschedparam(pthread_self(), SCHED_BATCH, &parameters));
    SHOW(pthread_getschedparam(pthread_self(), &policy, &parameters) + policy);
    SHOW(syscall(SYS_sched_getattr, gettid(), attributes, sizeof attributes, 0) + attributes[1]);
    SHOW(syscall(SYS_sched_setattr, gettid(), attributes, 0));
    SHOW(syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, gettid(), BEST_EFFORT | 6));

    cpu_set_t set;
    unsigned cpu = sched_getcpu(), now;
    CPU_ZERO(&set);
    SHOW(sched_setaffinity(0, sizeof set, &set));
    CPU_SET(cpu, &set);
    SHOW(pthread_setaffinity_np(pthread_self(), sizeof set, &set));
    SHOW(sched_getaffinity(gettid(), sizeof set, &set));
    SHOW(CPU_COUNT(&set) == 1 && CPU_ISSET(cpu, &set));
    SHOW(getcpu(&now, NULL) == 0 && now == cpu);
    base = 0;
    join(start(show_inherited, NULL));
    return unused;
}

/* Runs on the last core that it may, which is not where a thread starts. */
static void *move_to_last_core(void *unused) {
    cpu_set_t set;
    int last = CPU_SETSIZE;
    assert(sched_getaffinity(0, sizeof set, &set) == 0);
    while (!CPU_ISSET(--last, &set)) continue;
    CPU_ZERO(&set);
    CPU_SET(last, &set);
    SHOW(sched_setaffinity(0, sizeof set, &set));
    SHOW(sched_getcpu() == last);
    return unused;
}

static int described_cores(void) {
    FILE *file = fopen("/proc/cpuinfo", "r");
    char line[4096];
    int count = 0;
    if (file == NULL) return -1;
    while (fgets(line, sizeof line, file) != NULL) count += strncmp(line, "processor", 9) == 0;
    fclose(file);
    return count;
}

static void observe(void) {
    cpu_set_t before, after;
    int priority = getpriority(PRIO_PROCESS, 0), policy = sched_getscheduler(0);
    SHOW(sched_yield());
    SHOW(sched_getaffinity(0, sizeof before, &before));
    SHOW(syscall(SYS_sched_getaffinity, 0, 3, &after));
    SHOW(described_cores() == sysconf(_SC_NPROCESSORS_ONLN));
    SHOW(text_of("/sys/devices/system/cpu/online")[0]);
    SHOW(close(open("/proc/self/cgroup", O_RDONLY)));

    join(start(change_itself, NULL));
    join(start(move_to_last_core, NULL));
    SHOW(getpriority(PRIO_PROCESS, getpid()) == priority);
    SHOW(sched_getscheduler(0) == policy);
    SHOW(sched_getaffinity(getpid(), sizeof after, &after) == 0 && CPU_EQUAL(&before, &after));
    SHOW(setpriority(77, 0, 19));
}
