/* Uses of threads that have no faithful model, of which the argument picks one. */
#include "../conformance/support.h"

#include <string.h>
#include <sys/mman.h>

static void *idle(void *unused) { return unused; }

int main(int count, char **arguments) {
    const char *which = arguments[count - 1];
    if (!strcmp(which, "ceiling")) {
        pthread_mutexattr_t attributes;
        pthread_mutex_t mutex;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT);
        pthread_mutex_init(&mutex, &attributes);
    }
    if (!strcmp(which, "real-time")) {
        pthread_attr_t attributes;
        pthread_t thread;
        pthread_attr_init(&attributes);
        pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
        pthread_attr_setschedpolicy(&attributes, SCHED_FIFO);
        pthread_create(&thread, &attributes, idle, NULL);
    }
    if (!strcmp(which, "process-shared")) {
        sem_t *go = mmap(NULL, sizeof *go, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        sem_init(go, 1, 0);
        if (fork() == 0) _exit(sem_wait(go));
        sem_post(go);
    }
    return 0;
}
