/* Two threads take turns at a counter through a semaphore and a barrier. With an argument, the
 * second comes before its turn. */
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>

static sem_t turn;
static pthread_barrier_t both;
static struct {
    long spare, visits;
} counts;

static void *visit_first(void *unused) {
    counts.visits++;
    sem_post(&turn);
    pthread_barrier_wait(&both);
    return unused;
}

static void *visit_second(void *is_early) {
    if (!is_early) sem_wait(&turn);
    counts.visits++;
    pthread_barrier_wait(&both);
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t threads[2];
    sem_init(&turn, 0, 0);
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&threads[0], NULL, visit_second, count > 1 ? arguments[1] : NULL);
    pthread_create(&threads[1], NULL, visit_first, NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    return counts.visits != 2 || counts.spare;
}
