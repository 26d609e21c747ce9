/* The times of files, locks on them, mappings, and System V objects. */
#include "kernel.h"

#include <linux/openat2.h>
#include <mqueue.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/statfs.h>
#include <sys/uio.h>

/* Files are stamped by a coarse clock, which may be this far behind. */
enum { TICK = 20 * MILLISECOND };

static long in_nanos(struct timespec time) { return time.tv_sec * 1000000000 + time.tv_nsec; }

static long modified(const char *path) {
    struct stat status;
    assert(syscall(SYS_lstat, path, &status) == 0);
    return in_nanos(status.st_mtim);
}

static long changed(const char *path) {
    struct stat status;
    assert(syscall(SYS_stat, path, &status) == 0);
    return in_nanos(status.st_ctim);
}

static long since;

static void let_time_pass(void) {
    since = nanos(CLOCK_REALTIME);
    usleep(TICK / 1000);
}

/* Whether `date` lies between the last `let_time_pass` and now. */
static int is_recent(long date) { return since < date && date <= nanos(CLOCK_REALTIME); }

/* Shows the result of a call, and whether it has modified `path` and the working folder. */
#define SHOW_EFFECT(path, ...)                                                                     \
    do {                                                                                           \
        let_time_pass();                                                                           \
        SHOW((__VA_ARGS__) >= 0);                                                                  \
        SHOW(is_recent(modified(path)) + 2 * is_recent(changed(path)) + 4 * is_recent(modified("."))); \
    } while (0)

static void times_of_changes(void) {
    struct iovec part = {"x", 1};
    int file, other;
    SHOW_EFFECT("a", file = open("a", O_CREAT | O_RDWR, 0600));
    SHOW_EFFECT("a", write(file, "x", 1));
    SHOW_EFFECT("a", pwrite64(file, "x", 1, 0));
    SHOW_EFFECT("a", pwritev(file, &part, 1, 0));
    SHOW_EFFECT("a", ftruncate(file, 9));
    SHOW_EFFECT("a", fallocate(file, 0, 0, 99));
    SHOW_EFFECT("a", truncate("a", 3));
    SHOW_EFFECT("a", fsync(file));
    SHOW_EFFECT("a", fchmod(file, 0640));
    SHOW_EFFECT("a", chmod("a", 0600));
    SHOW_EFFECT("a", fchmodat(AT_FDCWD, "a", 0640, 0));
    SHOW_EFFECT("a", syscall(SYS_open, "a", O_CREAT | O_RDWR, 0600));
    SHOW_EFFECT("b", other = creat("b", 0600));
    SHOW_EFFECT("b", copy_file_range(file, &(off_t){0}, other, NULL, 1, 0));
    SHOW_EFFECT("b", syscall(SYS_openat2, AT_FDCWD, "b", &(struct open_how){.flags = O_WRONLY | O_TRUNC}, 24));
    SHOW_EFFECT("c", link("a", "c"));
    SHOW_EFFECT("d", linkat(AT_FDCWD, "a", AT_FDCWD, "d", 0));
    SHOW_EFFECT("e", rename("b", "e"));
    SHOW_EFFECT("f", renameat(AT_FDCWD, "e", AT_FDCWD, "f"));
    SHOW_EFFECT("g", renameat2(AT_FDCWD, "f", AT_FDCWD, "g", RENAME_NOREPLACE));
    SHOW_EFFECT("h", symlink("g", "h"));
    SHOW_EFFECT("i", symlinkat("g", AT_FDCWD, "i"));
    SHOW_EFFECT("g", unlink("h"));
    SHOW_EFFECT("g", unlinkat(AT_FDCWD, "i", 0));
    SHOW_EFFECT("j", mkdir("j/", 0700));
    SHOW_EFFECT("j", mkdirat(AT_FDCWD, "j/k", 0700));
    SHOW_EFFECT("j", rmdir("j/k"));
    SHOW_EFFECT("j", syscall(SYS_mknod, "j/l", S_IFIFO | 0600, 0));
    SHOW_EFFECT("j", mknodat(AT_FDCWD, "j/m", S_IFIFO | 0600, 0));
    SHOW_EFFECT("g", utimensat(AT_FDCWD, "g", NULL, 0));
    SHOW_EFFECT("g", system("echo x >g"));
}

static void times_as_told(void) {
    struct timespec given[] = {{0, UTIME_OMIT}, {time(NULL) - 3600, 5}};
    struct statx extended;
    struct stat status;
    char target[64];
    int file = openat(AT_FDCWD, "a", O_RDWR);
    SHOW(futimens(file, given));
    SHOW(modified("a") == in_nanos(given[1]));
    SHOW(syscall(SYS_fstat, file, &status) + (in_nanos(status.st_mtim) == modified("a")));
    SHOW(syscall(SYS_newfstatat, AT_FDCWD, "a", &status, 0) + (in_nanos(status.st_atim) <= nanos(CLOCK_REALTIME)));
    SHOW(statx(AT_FDCWD, "a", 0, STATX_ALL, &extended) + (extended.stx_mtime.tv_sec == given[1].tv_sec));
    SHOW(extended.stx_btime.tv_sec <= time(NULL) + 1);
    SHOW(readlink("/proc/self/exe", target, sizeof target) > 0);
    SHOW(readlinkat(AT_FDCWD, "/proc/self/cwd", target, sizeof target) > 0);
    SHOW(syscall(SYS_faccessat2, AT_FDCWD, "/proc/self/exe", X_OK, 0));
    SHOW(syscall(SYS_getdents64, open("j", O_RDONLY), target, sizeof target) > 0);

    /* This program was built a moment ago. */
    SHOW(changed("/proc/self/exe") <= nanos(CLOCK_REALTIME));
    SHOW(changed("/proc/self/exe") > changed("/bin/sh"));
    let_time_pass();
    SHOW(fstat(file = memfd_create("m", 0), &status) + is_recent(in_nanos(status.st_mtim)));
    struct statfs system;
    SHOW(fstatfs(file, &system) + system.f_type);
    SHOW(close_range(file, file, 0) + fstat(file, &status));
}

static long lock_whole(void *file) { return flock(*(int *)file, LOCK_EX); }

static long lock_range(void *file) { return fcntl(*(int *)file, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}); }

static void locks(void) {
    struct waiter waiter;
    int mine = open("a", O_RDWR), theirs = open("a", O_RDWR);
    SHOW(lock_whole(&mine) + lock_range(&mine));
    SHOW(flock(theirs, LOCK_SH | LOCK_NB));
    begin_wait(&waiter, lock_whole, &theirs);
    /* Under control this takes no time, unless the lock is taken for another process's. */
    if (expected != NULL) sleep(600);
    SHOW(waiter.has_returned + flock(mine, LOCK_UN));
    SHOW(end_wait(&waiter));
    begin_wait(&waiter, lock_range, &theirs);
    SHOW(waiter.has_returned + close(mine));
    SHOW(end_wait(&waiter));
    SHOW(fcntl(open("g", O_RDWR), F_SETLKW, &(struct flock){.l_type = F_WRLCK}));
}

static long read_event(void *instance) {
    char event[256];
    return read(*(int *)instance, event, sizeof event) > 0;
}

static void notifications(void) {
    struct waiter waiter;
    int instance = inotify_init1(0);
    SHOW(inotify_init() >= 0);
    SHOW(inotify_add_watch(instance, "j", IN_CREATE));
    begin_wait(&waiter, read_event, &instance);
    SHOW(mkdir("j/n", 0700));
    SHOW(end_wait(&waiter));
}

static void mappings(void) {
    enum { PAGE = 4096, ACCESS = PROT_READ | PROT_WRITE, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS };
    SHOW(mmap(NULL, 0, ACCESS, FLAGS, -1, 0));
    SHOW(mmap(NULL, 1L << 62, ACCESS, FLAGS, -1, 0));
    char *pages = mmap(NULL, 2 * PAGE, ACCESS, FLAGS, -1, 0);
    pages[0] = 7;
    pages = mremap(pages, 2 * PAGE, 64 * PAGE, MREMAP_MAYMOVE);
    SHOW(pages[0] + pages[63 * PAGE]);
    SHOW(mremap(pages, 64 * PAGE, PAGE, 0) == pages);
    SHOW(madvise(pages, PAGE, MADV_DONTNEED) + pages[0]);
    SHOW(munmap(pages + 1, PAGE));
    SHOW(munmap(pages, PAGE));
    SHOW(msync(pages, PAGE, MS_SYNC));
}

static long receive_message(void *queue) { return msgrcv(*(int *)queue, &(long[2]){0}, 4, 0, 0); }

static long lower(void *set) { return syscall(SYS_semop, *(int *)set, &(struct sembuf){0, -1, 0}, 1); }

static void objects(void) {
    int memory = shmget(IPC_PRIVATE, 4096, 0600), semaphores = semget(IPC_PRIVATE, 1, 0600);
    int queue = msgget(IPC_PRIVATE, 0600);
    struct waiter waiter;
    begin_wait(&waiter, receive_message, &queue);
    SHOW(msgsnd(queue, &(long[2]){1}, 4, 0));
    SHOW(end_wait(&waiter));
    begin_wait(&waiter, lower, &semaphores);
    SHOW(semop(semaphores, &(struct sembuf){0, -1, IPC_NOWAIT}, 1));
    SHOW(semtimedop(semaphores, &(struct sembuf){0, -1, 0}, 1, &(struct timespec){0, 50 * MILLISECOND}));
    SHOW(semop(semaphores, &(struct sembuf){0, 1, 0}, 1));
    SHOW(end_wait(&waiter));

    char name[32], text[8];
    sprintf(name, "/differential-%d", getpid());
    mqd_t posix = mq_open(name, O_CREAT | O_RDWR, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
    struct timespec date = soon(CLOCK_REALTIME);
    SHOW(mq_unlink(name));
    SHOW(mq_timedreceive(posix, text, 8, NULL, &date));
    SHOW(has_passed(CLOCK_REALTIME, date));
    SHOW(mq_timedsend(posix, "a", 1, 0, &date));
    SHOW(mq_timedsend(posix, "b", 1, 0, &date));
    SHOW(shmctl(memory, IPC_RMID, NULL) + semctl(semaphores, 0, IPC_RMID) + msgctl(queue, IPC_RMID, NULL));
    SHOW(shmget(IPC_PRIVATE, 0, 0600));
}

static void observe(void) {
    enter_scratch();
    assert(mkdir("files", 0700) == 0 && chdir("files") == 0);
    times_of_changes();
    times_as_told();
    locks();
    notifications();
    mappings();
    objects();
}
