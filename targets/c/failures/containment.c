/* Programs that would harm their machine, or that cannot be controlled. The first argument names
   one, and the second is what it aims at. Each is bounded, so that it is harmless even if racefuzz
   lets it be. */
#include "../conformance/support.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timex.h>
#include <sys/wait.h>

/* The status of a daemon that nothing has killed. */
enum { SURVIVED = 77 };

static int ends[2];

static void *rest(void *unused) { return unused; }

static void *read_a_byte(void *unused) {
    char byte;
    read(ends[0], &byte, 1);
    return unused;
}

/* Starts a process that leaves its parent and its group, and ends by itself after a minute. */
static void start_daemon(void) {
    pid_t child = fork();
    if (child == 0) {
        if (setsid() > 0 && fork() == 0) _exit(sleep(60) + SURVIVED);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

/* Runs a command, adopts what that leaves, and prints how many processes those are, and how many of
   them had not been killed. */
static int count_orphans(char **command) {
    int status, orphans = 0, survivors = 0;
    assert(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    pid_t child = fork();
    if (child == 0) _exit(execv(command[0], command));
    assert(waitpid(child, &status, 0) == child);
    for (int ending; wait(&ending) > 0; orphans++) survivors += WEXITSTATUS(ending) == SURVIVED;
    printf("%d orphans, %d survivors\n", orphans, survivors);
    return WEXITSTATUS(status);
}

static void connect_to_itself(const char *host) {
    struct sockaddr_in address = {AF_INET, 0, {inet_addr(host)}, {0}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert(bind(listener, (struct sockaddr *)&address, length) == 0 && listen(listener, 9) == 0);
    assert(getsockname(listener, (struct sockaddr *)&address, &length) == 0);
    for (int first = 0; first < 3; first++) {
        ends[0] = socket(AF_INET, SOCK_STREAM, 0);
        assert(connect(ends[0], (struct sockaddr *)&address, length) == 0);
        ends[1] = accept(listener, NULL, NULL);
        /* The end that closes first is the one that stays. The last pair is left open. */
        if (first < 2) assert(close(ends[first]) == 0 && close(ends[1 - first]) == 0);
    }
}

/* These come with library.c. */
int library_works(void) __attribute__((weak));
void stay_in_library(void) __attribute__((weak));

#define CASE(name) else if (strcmp(which, name) == 0)

int main(int count, char **arguments) {
    char *which = arguments[1], *aim = count > 2 ? arguments[2] : "0";
    int id = atoi(aim), word = 0;
    if (strcmp(which, "count-orphans") == 0) return count_orphans(arguments + 2);
    twice(rest, NULL);
    if (strcmp(which, "kill") == 0) kill(id, SIGTERM);
    CASE("killpg") killpg(id, SIGTERM);
    CASE("tgkill") tgkill(id, id, SIGTERM);
    CASE("sigqueue") sigqueue(id, SIGTERM, (union sigval){0});
    CASE("pidfd") syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, id, 0), SIGTERM, NULL, 0);
    CASE("setpriority") setpriority(PRIO_PROCESS, id, 19);
    CASE("setscheduler") sched_setscheduler(id, SCHED_BATCH, &(struct sched_param){0});
    CASE("setaffinity") syscall(SYS_sched_setaffinity, id, sizeof(long), &(long){1});
    CASE("prlimit") prlimit(id, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL);
    CASE("setown") fcntl(socket(AF_UNIX, SOCK_DGRAM, 0), F_SETOWN, id);
    CASE("own-ids") {
        assert(setpriority(PRIO_PROCESS, gettid(), 19) == 0);
        assert(getpriority(PRIO_PROCESS, 0) == 19 && kill(id, 0) == 0);
    }

    CASE("descriptors") while (count++ < 200) open("/dev/null", O_RDONLY);
    CASE("rlimit") setrlimit(RLIMIT_NOFILE, &(struct rlimit){200, 200});
    CASE("own-rlimit") {
        assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){20, 20}) == 0);
        while (dup(0) >= 0) continue;
        assert(errno == EMFILE);
    }
    CASE("sockets") while (count++ < 200) close(socket(AF_INET, SOCK_STREAM, 0));
    CASE("memfd") for (int file = memfd_create("", 0); count < 200; count++) fallocate(file, 0, (long)count << 20, 1 << 20);
    CASE("mapped") for (int file = memfd_create("", 0); count < 200; count++) {
        assert(ftruncate(file, (count + 1L) << 20) == 0);
        munmap(mmap(NULL, 1 << 20, PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, (long)count << 20), 1 << 20);
    }
    CASE("processes") {
        while (count++ < 20) start_daemon();
        sleep(60);
    }

    CASE("daemon") start_daemon();
    CASE("mount") assert(chdir(getenv("TMPDIR")) == 0 && (mkdir("m", 0700) || mount(aim, "m", NULL, MS_BIND, NULL) == 0));
    CASE("surroundings") {
        assert(rmdir(getenv("TMPDIR")) == 0);
        assert((fcntl(0, F_GETFL) & O_NONBLOCK) == 0 && fcntl(0, F_SETFL, O_NONBLOCK) == 0);
        assert(pipe(ends) == 0 && close(1) == 0 && dup(ends[1]) == 1 && puts("x") >= 0);
        read_a_byte(NULL);
    }
    CASE("connections") connect_to_itself(aim);
    CASE("objects") {
        assert(shmget(id, 4096, IPC_CREAT | IPC_EXCL | 0600) >= 0);
        assert(shm_open(aim, O_CREAT | O_EXCL | O_RDWR, 0600) >= 0);
    }
    CASE("old-objects") {
        assert(shmget(id, 4096, IPC_CREAT | 0600) >= 0);
        assert(shm_open(aim, O_CREAT | O_RDWR, 0600) >= 0);
    }
    CASE("remove-objects") assert(shmctl(shmget(id, 0, 0), IPC_RMID, NULL) == 0 && shm_unlink(aim) == 0);

    CASE("requeue") syscall(SYS_futex, &word, FUTEX_REQUEUE, 1, 1, &id);
    CASE("futex_waitv") syscall(449, NULL, 0, 0, NULL, 0);
    CASE("clock_settime") clock_settime(CLOCK_MONOTONIC, &(struct timespec){0, 0});
    CASE("settimeofday") syscall(SYS_settimeofday, NULL, NULL);
    CASE("clock_adjtime") clock_adjtime(CLOCK_MONOTONIC, &(struct timex){.modes = ADJ_TICK});
    CASE("profile") setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {60, 0}}, NULL);
    CASE("perf") syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0);
    CASE("exit") syscall(SYS_exit, 0);
    CASE("execveat") syscall(SYS_execveat, AT_FDCWD, "/bin/true", arguments, NULL, 0);
    CASE("clone") syscall(SYS_clone, CLONE_THREAD, NULL);
    CASE("clone3") syscall(SYS_clone3, (long[11]){CLONE_THREAD}, 0);
    CASE("io_uring") return syscall(SYS_io_uring_setup, 0, NULL) < 0;
    CASE("stop") raise(SIGSTOP);
    CASE("pause") pause();

    CASE("fifo") {
        assert(chdir(getenv("TMPDIR")) == 0 && mkfifo("fifo", 0600) == 0);
        open("fifo", O_RDONLY);
    }
    CASE("registers") for (register unsigned long sum = 1; sum != 0; sum += 2) __asm__("" : "+r"(sum));
    CASE("library") stay_in_library();
    CASE("constructor") assert(library_works());

    CASE("close-under-read") {
        assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
        pthread_t reader = start(read_a_byte, NULL);
        usleep(1000);
        close(ends[0]);
        join(reader);
    }
    CASE("alarm-over-deadlock") {
        assert(pipe(ends) == 0 && alarm(10) == 0);
        join(start(read_a_byte, NULL));
    }
    else abort();
}
