/* The ids of threads, processes and groups, in calls and in /proc. */
#include "kernel.h"

#include <dirent.h>
#include <limits.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>

static char *path_of(const char *format, int id) {
    static char path[64];
    sprintf(path, format, id);
    return path;
}

/* How many threads /proc lists, or -1 if `id` is not among them. */
static int listed_with(int id) {
    DIR *folder = opendir("/proc/self/task");
    int count = 0, is_listed = 0;
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        count += entry->d_name[0] != '.';
        is_listed |= atoi(entry->d_name) == id && faccessat(dirfd(folder), entry->d_name, F_OK, 0) == 0;
    }
    closedir(folder);
    return is_listed ? count : -1;
}

static long be_named(void *descriptor) {
    char name[16];
    assert(prctl(PR_SET_NAME, "sleeper") == 0 && prctl(PR_GET_NAME, name) == 0);
    assert(strcmp(text_of("/proc/thread-self/comm"), "sleeper\n") == 0);
    return read_byte(descriptor) + strcmp(name, "sleeper");
}

/* A thread leaves /proc a moment after it can be joined. */
static void await_departure(int id) {
    while (tgkill(getpid(), id, 0) == 0) usleep(1000);
}

static void threads(void) {
    struct waiter waiter;
    int ends[2];
    void *list;
    size_t size;
    while (listed_with(getpid()) != 1) usleep(1000);
    assert(pipe(ends) == 0);
    begin_wait(&waiter, be_named, ends);
    int id = waiter.id;
    SHOW(gettid() == getpid());
    SHOW(id != getpid());
    SHOW(listed_with(id));
    SHOW(listed_with(getpid()));
    SHOW(atoi(strstr(text_of("/proc/self/status"), "Threads:") + 8));
    SHOW(access(path_of("/proc/self/task/%d", id), F_OK));
    SHOW(access(path_of("/proc/%d/stat", id), F_OK));
    SHOW(strcmp(text_of(path_of("/proc/self/task/%d/comm", id)), "sleeper\n"));
    SHOW(access(path_of("/proc/self/fd/%d", ends[0]), F_OK));
    SHOW(tgkill(getpid(), id, 0));
    SHOW(tgkill(id, id, 0));
    SHOW(tgkill(getpid(), 0, 0));
    SHOW(syscall(SYS_tkill, id, 0));
    SHOW(kill(id, 0));
    SHOW(getpgid(id) == getpgid(0));
    SHOW(syscall(SYS_get_robust_list, id, &list, &size));
    assert(write(ends[1], "x", 1) == 1);
    SHOW(end_wait(&waiter));
    await_departure(id);
    SHOW(listed_with(getpid()));
    SHOW(access(path_of("/proc/self/task/%d", id), F_OK));
    SHOW(setpriority(PRIO_PROCESS, id, 19));
    SHOW(sched_getscheduler(id));
}

static void itself(void) {
    struct rlimit limit = {0, 0};
    int source = 7, copy = 0, ends[2];
    struct iovec from = {&source, sizeof source}, to = {&copy, sizeof copy};
    uint32_t header[2] = {0x20080522, getpid()}, capabilities[6];
    SHOW(getppid() != getpid());
    SHOW(prlimit(getpid(), RLIMIT_CORE, &limit, NULL));
    SHOW(getrlimit(RLIMIT_CORE, &limit) + limit.rlim_max);
    SHOW(syscall(SYS_setrlimit, RLIMIT_CORE, &limit));
    SHOW(process_vm_readv(getpid(), &to, 1, &from, 1, 0) + copy);
    copy = 9;
    SHOW(process_vm_writev(getpid(), &to, 1, &from, 1, 0) + source);
    SHOW(syscall(SYS_kcmp, getpid(), getpid(), 0, 1, 1));
    SHOW(syscall(SYS_capget, header, capabilities) + (header[1] != (uint32_t)getpid()));
    SHOW(syscall(SYS_capset, header, capabilities));
    SHOW(syscall(SYS_move_pages, getpid(), 0, NULL, NULL, NULL, 0));
    SHOW(syscall(SYS_migrate_pages, INT_MAX, 0, NULL, NULL));
    SHOW(ptrace(PTRACE_ATTACH, INT_MAX, NULL, NULL));

    assert(pipe(ends) == 0);
    SHOW(strlen(text_of(path_of("/proc/%d/comm", getpid()))) > 0);
    char path[64];
    sprintf(path, "/proc/%d/fd/%d", getpid(), ends[1]);
    SHOW(access(path, F_OK));
    int self = syscall(SYS_pidfd_open, getpid(), 0);
    SHOW(syscall(SYS_pidfd_getfd, self, ends[0], 0) >= 0);
    SHOW(syscall(SYS_process_madvise, self, NULL, 0, 20, 0));
    handle(SIGIO, 0);
    SHOW(fcntl(ends[0], F_SETOWN, getpid()));
    SHOW(fcntl(ends[0], F_SETFL, O_ASYNC));
    SHOW(write(ends[1], "x", 1));
    SHOW(heard[SIGIO]);
    SHOW(ioctl(socket(AF_UNIX, SOCK_DGRAM, 0), FIOSETOWN, &(int){getpid()}));
    SHOW(syscall(SYS_fcntl, ends[0], F_GETOWN) == getpid());
    SHOW(syscall(SYS_pidfd_send_signal, self, SIGIO, NULL, 0));
    SHOW(heard[SIGIO]);
}

static pid_t start_sleeper(void) {
    pid_t child = fork();
    if (child == 0) _exit(pause());
    return child;
}

static void children(void) {
    siginfo_t info;
    pid_t child = start_sleeper();
    SHOW(setpriority(PRIO_PROCESS, child, 19));
    SHOW(getpriority(PRIO_PROCESS, child));
    SHOW(setpgid(child, 0));
    SHOW(getpgid(child) == child);
    SHOW(kill(child, 99));
    SHOW(killpg(child, SIGTERM));
    SHOW(waitid(P_PID, child, &info, WEXITED | WNOWAIT) + info.si_status);
    SHOW(status_of(child));
    SHOW(kill(child, SIGKILL));
    SHOW(killpg(child, SIGKILL));
    SHOW(wait4(-1, NULL, 0, NULL));

    child = start_sleeper();
    int descriptor = syscall(SYS_pidfd_open, child, 0);
    SHOW(syscall(SYS_pidfd_send_signal, descriptor, SIGKILL, NULL, 0));
    SHOW(status_of(child));
    SHOW(syscall(SYS_pidfd_send_signal, descriptor, SIGKILL, NULL, 0));
    if ((child = syscall(SYS_fork)) == 0) _exit(gettid() == getpid() && usleep(1) == 0 ? 7 : 1);
    SHOW(WEXITSTATUS(status_of(child)));

    /* A grandchild whose parent has ended is no child. */
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if ((child = fork()) == 0) _exit(fork() == 0 && close(ends[1]) + read_byte(ends));
    SHOW(status_of(child));
    SHOW(waitpid(-1, NULL, WNOHANG));
    struct ucred peer;
    SHOW(getsockopt(ends[0], SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) + (peer.pid == getpid()));
    close(ends[1]);
    SHOW(execve("/nowhere", (char *[]){"nothing", NULL}, environ));

    /* Only now is the group free of whatever has started this program. */
    SHOW(setsid() == getpid());
    SHOW(getpgrp() == getpid() && getsid(0) == getpid());
    child = start_sleeper();
    handle(SIGUSR1, 0);
    SHOW(kill(0, SIGUSR1));
    SHOW(heard[SIGUSR1]);
    SHOW(status_of(child));
}

static void observe(void) {
    threads();
    itself();
    children();
}
