/* Two workers draw tickets. Each reads and writes the counter with no lock, so both can draw the
 * same one. The twin draws under the lock that already guards the tally. */
#include <pthread.h>
#include <stddef.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int next_ticket;
static int tally;

static void *worker(void *unused) {
    for (int round = 0; round < 3; round++) {
#ifdef FIXED
        pthread_mutex_lock(&lock);
        int ticket = next_ticket++;
#else
        int ticket = next_ticket++;
        pthread_mutex_lock(&lock);
#endif
        tally += ticket;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(void) {
    pthread_t workers[2];
    for (int i = 0; i < 2; i++) pthread_create(&workers[i], NULL, worker, NULL);
    for (int i = 0; i < 2; i++) pthread_join(workers[i], NULL);
    return 0;
}
