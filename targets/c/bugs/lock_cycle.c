/* Three tellers each move money to the next account. If each takes its first lock before any takes
 * its second, they wait in a ring. The twin locks accounts in the order of their addresses. */
#include <assert.h>
#include <pthread.h>
#include <stdint.h>

enum { ACCOUNTS = 3 };

static struct account {
    pthread_mutex_t lock;
    int balance;
} accounts[ACCOUNTS];

static void *teller(void *number) {
    struct account *from = &accounts[(intptr_t)number];
    struct account *to = &accounts[((intptr_t)number + 1) % ACCOUNTS];
    struct account *first = from, *second = to;
#ifdef FIXED
    if (to < from) first = to, second = from;
#endif
    pthread_mutex_lock(&first->lock);
    pthread_mutex_lock(&second->lock);
    from->balance -= 10;
    to->balance += 10;
    pthread_mutex_unlock(&second->lock);
    pthread_mutex_unlock(&first->lock);
    return NULL;
}

int main(void) {
    pthread_t tellers[ACCOUNTS];
    for (int i = 0; i < ACCOUNTS; i++) pthread_mutex_init(&accounts[i].lock, NULL);
    for (intptr_t i = 0; i < ACCOUNTS; i++) pthread_create(&tellers[i], NULL, teller, (void *)i);
    for (int i = 0; i < ACCOUNTS; i++) pthread_join(tellers[i], NULL);
    assert(accounts[0].balance == 0);
    return 0;
}
