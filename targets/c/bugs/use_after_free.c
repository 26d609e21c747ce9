/* The worker says that its job is done, and then notes that it has run. The owner frees the job as
 * soon as it hears. The twin's worker says so last. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

static sem_t done;

struct job {
    int result;
    int attempts;
};

static void *worker(void *argument) {
    struct job *job = argument;
    job->result = 42;
#ifdef FIXED
    job->attempts++;
    sem_post(&done);
#else
    sem_post(&done);
    job->attempts++;
#endif
    return NULL;
}

int main(void) {
    pthread_t thread;
    struct job *job = calloc(1, sizeof *job);
    sem_init(&done, 0, 0);
    pthread_create(&thread, NULL, worker, job);
    sem_wait(&done);
    int result = job->result;
    free(job);
    pthread_join(thread, NULL);
    return result != 42;
}
