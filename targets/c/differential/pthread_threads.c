/* Starting, naming, joining and detaching threads. */
#include "pthread_support.h"

#include <sched.h>

static sem_t go;

ROUTINE(await_go, sem_wait(&go) + 7)
ROUTINE(nap, usleep(20000) + 8)

static void *misuse_itself(void *done) {
    SHOW(pthread_join(pthread_self(), NULL));
    SHOW(pthread_tryjoin_np(pthread_self(), NULL));
    SHOW(pthread_detach(pthread_self()));
    SHOW(pthread_detach(pthread_self()));
    SHOW(pthread_join(pthread_self(), NULL));
    SHOW(pthread_tryjoin_np(pthread_self(), NULL));
    sem_post(done);
    return NULL;
}

static void join_in_every_way(void) {
    void *result = NULL;
    struct timespec time = soon(CLOCK_MONOTONIC);
    pthread_t thread = start(await_go, NULL);
    SHOW(pthread_tryjoin_np(thread, &result));
    SHOW(pthread_timedjoin_np(thread, &result, &PAST));
    SHOW(pthread_timedjoin_np(thread, &result, &BEFORE_1970));
    SHOW(pthread_clockjoin_np(thread, &result, BAD_CLOCK, &PAST));
    SHOW(pthread_clockjoin_np(thread, &result, CLOCK_MONOTONIC, &time));
    SHOW(has_passed(CLOCK_MONOTONIC, time));
    SHOW(result);
    sem_post(&go);
    while (pthread_tryjoin_np(thread, &result) == EBUSY) sched_yield();
    SHOW(result);

    SHOW(pthread_timedjoin_np(start(nap, NULL), &result, &TOO_MANY_NANOS));
    SHOW(result);
    SHOW(pthread_timedjoin_np(start(observe_nothing, NULL), &result, NULL));
    SHOW(pthread_timedjoin_np(start(observe_nothing, NULL), NULL, &FAR));

    static sem_t done;
    sem_init(&done, 0, 0);
    start(misuse_itself, &done);
    sem_wait(&done);
}

static void *show_name(void *wanted) {
    char name[16];
    SHOW(pthread_getname_np(pthread_self(), name, sizeof name));
    SHOW(strcmp(name, wanted) == 0);
    return NULL;
}

static void name(void) {
    char name[32];
    pthread_t thread = start(await_go, NULL);
    SHOW(pthread_setname_np(thread, "fifteen letters"));
    SHOW(pthread_setname_np(thread, "sixteen letters!"));
    SHOW(pthread_getname_np(thread, name, 15));
    SHOW(pthread_getname_np(thread, name, sizeof name));
    SHOW(strlen(name));
    SHOW(pthread_setname_np(pthread_self(), "inherited"));
    elsewhere(show_name, "inherited");
    sem_post(&go);
    join(thread);
}

static void *show_attributes(void *done) {
    pthread_attr_t attributes;
    size_t size, guard;
    char *stack;
    int state;
    SHOW(pthread_getattr_np(pthread_self(), &attributes));
    pthread_attr_getstack(&attributes, (void **)&stack, &size);
    pthread_attr_getguardsize(&attributes, &guard);
    pthread_attr_getdetachstate(&attributes, &state);
    SHOW(stack < (char *)&state && (char *)&state < stack + size);
    SHOW(size >= 1 << 20);
    SHOW(guard);
    SHOW(state);
    sem_post(done);
    return NULL;
}

static void start_with_attributes(void) {
    static sem_t done;
    pthread_attr_t attributes;
    pthread_t thread;
    sem_init(&done, 0, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1L << 47);
    SHOW(pthread_create(&thread, &attributes, observe_nothing, NULL));
    pthread_attr_setstacksize(&attributes, 1 << 20);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    assert(pthread_create(&thread, &attributes, show_attributes, &done) == 0);
    sem_wait(&done);
}

static void observe(void) {
    sem_init(&go, 0, 0);
    join_in_every_way();
    name();
    start_with_attributes();
}
