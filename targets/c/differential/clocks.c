/* Clocks, sleeps and random bytes. */
#include "kernel.h"

#include <sys/random.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/timex.h>
#include <sys/uio.h>

static long used(int who) {
    struct rusage usage;
    assert(getrusage(who, &usage) == 0);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static void *work(void *unused) {
    while (nanos(CLOCK_THREAD_CPUTIME_ID) < 20 * MILLISECOND) continue;
    SHOW(used(RUSAGE_THREAD) >= 10 * MILLISECOND);
    return unused;
}

static void processor_time(void) {
    long process = nanos(CLOCK_PROCESS_CPUTIME_ID), thread = nanos(CLOCK_THREAD_CPUTIME_ID);
    usleep(100000);
    SHOW(nanos(CLOCK_PROCESS_CPUTIME_ID) - process < 50 * MILLISECOND);
    SHOW(nanos(CLOCK_THREAD_CPUTIME_ID) - thread < 50 * MILLISECOND);
    process = nanos(CLOCK_PROCESS_CPUTIME_ID), thread = nanos(CLOCK_THREAD_CPUTIME_ID);
    join(start(work, NULL));
    process = nanos(CLOCK_PROCESS_CPUTIME_ID) - process;
    SHOW(process >= 20 * MILLISECOND);
    SHOW(nanos(CLOCK_THREAD_CPUTIME_ID) - thread < process / 2);
    SHOW(used(RUSAGE_SELF) >= 10 * MILLISECOND && used(RUSAGE_SELF) < 1000 * MILLISECOND);

    clockid_t clock;
    struct timespec time;
    struct tms ticks;
    SHOW(pthread_getcpuclockid(pthread_self(), &clock));
    SHOW(clock_getres(clock, &time));
    thread = nanos(clock);
    SHOW(thread <= nanos(CLOCK_THREAD_CPUTIME_ID));
    SHOW(clock_getcpuclockid(getpid(), &clock));
    SHOW(nanos(clock) >= 20 * MILLISECOND && nanos(clock) < 1000 * MILLISECOND);
    clock_t before = times(&ticks);
    usleep(30000);
    SHOW(times(&ticks) - before >= 2 && ticks.tms_utime + ticks.tms_stime < 100);
}

static void readings(void) {
    struct timespec now;
    struct timeval date;
    struct timezone zone = {77, 77};
    struct timex adjustment = {0};
    for (clockid_t clock = 0; clock < 18; clock++) {
        /* The alarm clocks exist only on a machine with a real-time clock. */
        if (clock != CLOCK_REALTIME_ALARM && clock != CLOCK_BOOTTIME_ALARM) SHOW(clock_gettime(clock, &now));
    }
    SHOW(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, NULL));
    long before = nanos(CLOCK_REALTIME) / 1000;
    SHOW(syscall(SYS_gettimeofday, &date, &zone));
    SHOW(zone.tz_dsttime);
    SHOW(date.tv_sec * 1000000 + date.tv_usec >= before && date.tv_usec < 1000000);
    SHOW(labs(time(NULL) - date.tv_sec) < 60);
    SHOW(syscall(SYS_adjtimex, &adjustment) >= 0);
    SHOW(clock_adjtime(CLOCK_REALTIME, &adjustment) >= 0);
}

static void sleeps(void) {
    SHOW(syscall(SYS_nanosleep, &BAD_TIME, NULL));
    SHOW(nanosleep(&NEGATIVE_TIME, NULL));
    SHOW(nanosleep(NULL, NULL));
    SHOW(clock_nanosleep(CLOCK_MONOTONIC, 0, &BAD_TIME, NULL));
    SHOW(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &MOMENT, NULL));
    SHOW(clock_nanosleep(CLOCK_MONOTONIC_RAW, 0, &MOMENT, NULL));
    SHOW(clock_nanosleep(77, 0, &MOMENT, NULL));
    SHOW(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &NO_TIME, NULL));
    clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_TAI};
    for (int index = 0; index < 4; index++) {
        struct timespec moment = soon(clocks[index]);
        SHOW(clock_nanosleep(clocks[index], TIMER_ABSTIME, &moment, NULL));
        SHOW(has_passed(clocks[index], moment));
    }
}

static void random_bytes(void) {
    enum { MUCH = 3 << 20 };
    long *bytes = calloc(MUCH, 1), words[2] = {0};
    struct iovec parts[] = {{words, 8}, {words + 1, 8}};
    SHOW(getrandom(bytes, MUCH, 0));
    SHOW(bytes[MUCH / 8 - 1] != 0);
    SHOW(getrandom(bytes, 0, GRND_NONBLOCK));
    SHOW(getrandom(bytes, 8, 64));
    SHOW(getrandom(bytes, 8, GRND_RANDOM | GRND_INSECURE));
    SHOW(syscall(SYS_getrandom, NULL, 8, 0));
    int device = open("/dev/urandom", O_RDONLY);
    SHOW(read(device, bytes, MUCH));
    SHOW(pread64(device, bytes, 8, 0));
    SHOW(preadv(device, parts, 2, 0));
    SHOW(readv(device, parts, 2));
    SHOW(words[0] != words[1]);
    /* Bytes that did not follow from the seed would keep the run from repeating. */
    for (unsigned long turns = words[0] & 63; turns > 0; turns--) sched_yield();
}

static void observe(void) {
    processor_time();
    readings();
    sleeps();
    random_bytes();
}
