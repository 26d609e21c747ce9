/* Actions, masks and queues, and what a signal does to a call that waits. */
#include "kernel.h"

#include <linux/futex.h>
#include <setjmp.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

static void show_mask(int signal) {
    SHOW(is_blocked(signal));
    SHOW(is_blocked(SIGUSR2));
}

static sigjmp_buf escape;

static void jump_out(int signal) { siglongjmp(escape, signal); }

static void actions(void) {
    struct sigaction action = {.sa_handler = show_mask, .sa_mask = only(SIGUSR2), .sa_flags = SA_RESTART}, old;
    SHOW(sigaction(SIGKILL, &action, NULL));
    SHOW(syscall(SYS_rt_sigaction, 65, NULL, &old, 8));
    SHOW(sigaction(SIGUSR1, &action, NULL));
    SHOW(sigaction(SIGUSR1, NULL, &old) + (old.sa_flags & SA_RESTART) + sigismember(&old.sa_mask, SIGUSR2));
    SHOW(raise(SIGUSR1));
    action = (struct sigaction){.sa_handler = show_mask, .sa_flags = SA_NODEFER | SA_RESETHAND};
    SHOW(sigaction(SIGUSR1, &action, NULL));
    SHOW(raise(SIGUSR1));
    SHOW(sigaction(SIGUSR1, NULL, &old) == 0 && old.sa_handler == SIG_DFL);
    show_mask(SIGUSR1);

    signal(SIGUSR1, jump_out);
    if (sigsetjmp(escape, 1) == 0) raise(SIGUSR1);
    SHOW(is_blocked(SIGUSR1));
    handle(SIGTRAP, 0);
    SHOW(raise(SIGTRAP) + heard[SIGTRAP]);
    SHOW(raise(SIGCHLD));

    static char room[1 << 16];
    stack_t stack = {room, 0, sizeof room}, told;
    SHOW(sigaltstack(&(stack_t){room, 0, 1}, NULL));
    SHOW(sigaltstack(&(stack_t){room, 77, sizeof room}, NULL));
    SHOW(sigaltstack(&stack, &told) + told.ss_flags);
    SHOW(sigaltstack(NULL, &told) + told.ss_flags + told.ss_size);
}

static void *show_own_mask(void *unused) {
    SHOW(is_blocked(SIGUSR1) + is_pending(SIGUSR1));
    mask(SIG_UNBLOCK, SIGUSR1);
    mask(SIG_BLOCK, SIGUSR2);
    return unused;
}

static void queues(void) {
    sigset_t set = only(SIGUSR1);
    siginfo_t info;
    SHOW(sigprocmask(77, &set, NULL));
    SHOW(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &set, NULL, 4));
    handle(SIGUSR1, 0);
    mask(SIG_BLOCK, SIGUSR1);
    SHOW(raise(SIGUSR1) + raise(SIGUSR1));
    join(start(show_own_mask, NULL));
    SHOW(is_blocked(SIGUSR2) + heard[SIGUSR1]);
    SHOW(is_pending(SIGUSR1));
    SHOW(syscall(SYS_rt_sigpending, &set, 8));
    mask(SIG_UNBLOCK, SIGUSR1);
    SHOW(heard[SIGUSR1]);
    SHOW(heard_code);
    SHOW(kill(getpid(), SIGUSR1) + heard[SIGUSR1]);
    SHOW(heard_code == SI_USER && heard_from == getpid());
    SHOW(raise(SIGUSR1) + (heard_user == getuid()));

    handle(SIGRTMIN, 0);
    mask(SIG_BLOCK, SIGRTMIN);
    SHOW(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = 1}));
    SHOW(pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){.sival_int = 2}));
    info = (siginfo_t){.si_code = SI_QUEUE};
    info.si_value.sival_int = 3;
    SHOW(syscall(SYS_rt_sigqueueinfo, getpid(), SIGRTMIN, &info));
    SHOW(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGRTMIN, &info));
    set = only(SIGRTMIN);
    SHOW(syscall(SYS_rt_sigtimedwait, &set, &info, NULL, 8) == SIGRTMIN);
    SHOW(info.si_value.sival_int);
    mask(SIG_UNBLOCK, SIGRTMIN);
    SHOW(heard[SIGRTMIN]);
    SHOW(heard_value);
    SHOW(sigtimedwait(&set, &info, &MOMENT));
    SHOW(sigtimedwait(&set, &info, &BAD_TIME));

    mask(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    kill(getpid(), SIGUSR1);
    signal(SIGUSR1, SIG_IGN);
    SHOW(is_pending(SIGUSR1));

    struct signalfd_siginfo read_info;
    signal(SIGUSR1, SIG_DFL);
    set = only(SIGUSR1);
    raise(SIGUSR1);
    int descriptor = syscall(SYS_signalfd4, -1, &set, 8, 0);
    SHOW(syscall(SYS_signalfd, descriptor, &set, 8) == descriptor);
    SHOW(read(descriptor, &read_info, sizeof read_info));
    SHOW(read_info.ssi_signo);
    mask(SIG_UNBLOCK, SIGUSR1);
}

static long await_signal(void *set) { return sigwaitinfo(set, NULL); }

static long read_or_jump(void *descriptor) { return sigsetjmp(escape, 1) ?: read_byte(descriptor); }

static long nap(void *left) { return nanosleep(&MINUTE, left); }

static long poll_nothing(void *unused) { return poll(unused, 0, -1); }

static long wait_on_word(void *word) { return syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, &MINUTE); }

static long take(void *semaphore) { return sem_wait(semaphore); }

static long write_much(void *descriptor) {
    static char much[1 << 20];
    long written = write(*(int *)descriptor, much, sizeof much);
    return written > 0 && written < (long)sizeof much;
}

/* The result of a call whose thread gets a signal while it waits. */
static long interrupted(int flags, long (*call)(void *), void *argument) {
    struct waiter waiter;
    handle(SIGUSR1, flags);
    begin_wait(&waiter, call, argument);
    assert(pthread_kill(waiter.thread, SIGUSR1) == 0);
    long result = end_wait(&waiter);
    assert(heard[SIGUSR1] == 1 && heard_by == waiter.id);
    return result;
}

static void interruptions(void) {
    struct waiter waiter;
    struct timespec left;
    int ends[2], sockets[2], word = 0;
    sem_t semaphore;
    assert(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    assert(sem_init(&semaphore, 0, 0) == 0);
    assert(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &MINUTE, sizeof MINUTE) == 0);
    SHOW(interrupted(0, read_byte, ends));
    SHOW(interrupted(0, take, &semaphore));
    SHOW(interrupted(SA_RESTART, read_byte, sockets));
    SHOW(interrupted(SA_RESTART, poll_nothing, NULL));
    SHOW(interrupted(SA_RESTART, wait_on_word, &word));
    SHOW(interrupted(SA_RESTART, nap, &left));
    SHOW(left.tv_sec > 30 && left.tv_sec <= 60);

    begin_wait(&waiter, read_byte, ends);
    SHOW(pthread_kill(waiter.thread, SIGUSR1));
    while (heard[SIGUSR1] < 2) sched_yield();
    SHOW(write(ends[1], "x", 1));
    SHOW(end_wait(&waiter));
    SHOW(interrupted(SA_RESTART, write_much, ends + 1));

    signal(SIGUSR1, jump_out);
    begin_wait(&waiter, read_or_jump, sockets);
    SHOW(pthread_kill(waiter.thread, SIGUSR1));
    SHOW(end_wait(&waiter) + close(sockets[0]));
    SHOW(events_of(sockets[1]));

    /* A signal for the process goes to a thread that does not block it. */
    handle(SIGUSR1, 0);
    begin_wait(&waiter, poll_nothing, NULL);
    mask(SIG_BLOCK, SIGUSR1);
    SHOW(kill(getpid(), SIGUSR1));
    SHOW(end_wait(&waiter));
    SHOW(heard_by == waiter.id);

    sigset_t set = only(SIGUSR1), nothing = only(0);
    begin_wait(&waiter, await_signal, &set);
    SHOW(kill(getpid(), SIGUSR1));
    SHOW(end_wait(&waiter));
    raise(SIGUSR1);
    SHOW(syscall(SYS_rt_sigsuspend, &nothing, 8));
    SHOW(heard[SIGUSR1] + is_blocked(SIGUSR1));
    mask(SIG_UNBLOCK, SIGUSR1);
}

static void broken_pipes(void) {
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && close(ends[0]) == 0);
    handle(SIGPIPE, 0);
    SHOW(send(ends[1], "x", 1, MSG_NOSIGNAL));
    SHOW(heard[SIGPIPE]);
    SHOW(write(ends[1], "x", 1));
    SHOW(heard[SIGPIPE]);
    signal(SIGPIPE, SIG_IGN);
    SHOW(write(ends[1], "x", 1));
}

static void children(void) {
    sigset_t nothing = only(0);
    handle(SIGCHLD, SA_RESTART);
    handle(SIGUSR1, 0);
    mask(SIG_BLOCK, SIGCHLD);
    pid_t child = fork();
    if (child == 0) {
        raise(SIGUSR1);
        _exit(heard[SIGUSR1] + 2 * is_blocked(SIGCHLD) + 4 * is_blocked(SIGTERM));
    }
    SHOW(sigsuspend(&nothing));
    SHOW(heard_code == CLD_EXITED && heard_from == child);
    SHOW(WEXITSTATUS(status_of(child)));

    if ((child = fork()) == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        abort();
    }
    SHOW(WTERMSIG(status_of(child)));

    char *arguments[] = {"sh", "-c", "kill -PIPE $$; kill -TERM $$", NULL};
    SHOW(posix_spawnp(&child, "sh", NULL, NULL, arguments, environ));
    SHOW(status_of(child));
    signal(SIGCHLD, SIG_IGN);
    if (vfork() == 0) _exit(0);
    SHOW(wait(NULL));
}

static void observe(void) {
    actions();
    queues();
    interruptions();
    broken_pipes();
    children();
}
