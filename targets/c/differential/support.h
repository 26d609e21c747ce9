/* What the differential programs share.

   A program defines `observe`, which passes each result that it wants compared to `SHOW`. Run
   natively, it prints them. Given those lines in the variable EXPECTED, it prints the ones that
   differ, and fails if any does. So nothing here says what is right: Linux and glibc do.

   Results must not depend on the schedule, and one thread at a time may show them. */
#include "../conformance/support.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

static void observe(void);

static const char *expected;
static int differences;

static void show(int line, const char *expression, long value, int error) {
    char text[512];
    int length = snprintf(text, sizeof text, "%d: %.400s = %ld %s\n", line, expression, value,
                          value == -1 && error != 0 ? strerrorname_np(error) : "");
    if (expected == NULL) {
        fputs(text, stdout);
        fflush(stdout);
        return;
    }
    int expected_length = strcspn(expected, "\n");
    if (strncmp(expected, text, length) != 0) {
        printf("natively:      %.*s\nunder control: %s", expected_length, expected, text);
        differences++;
    }
    expected += expected_length + (expected[expected_length] != 0);
}

/* Shows the value of an integer expression, with `errno` if it is -1. */
#define SHOW(...)                                                                                  \
    do {                                                                                           \
        errno = 0;                                                                                 \
        long shown = (long)(__VA_ARGS__);                                                          \
        show(__LINE__, #__VA_ARGS__, shown, errno);                                                \
    } while (0)

static void *observe_nothing(void *unused) { return unused; }

int main(void) {
    expected = getenv("EXPECTED");
    /* A program that starts no thread would get one run only. */
    join(start(observe_nothing, NULL));
    observe();
    if (expected != NULL && *expected != 0) {
        printf("only natively: %s", expected);
        differences++;
    }
    return differences != 0;
}
