/* A compare-exchange beside a plain access, at the width that the first argument gives. One that
   fails only reads. This is C++ too. */
#include "../conformance/support.h"

#include <string.h>

static const char *which;

static int is(const char *name) { return strcmp(which, name) == 0; }

#define AT_WIDTH(bits, type)                                                                       \
    static type word##bits, copy##bits;                                                            \
    static void *exchange##bits(void *unused) {                                                    \
        /* Only its highest bit tells the wrong value from the right one. */                       \
        type expected = is("succeeds") ? 0 : (type)1 << (bits - 1);                                \
        __atomic_compare_exchange_n(&word##bits, &expected, 7, 0, __ATOMIC_RELAXED,                \
                                    __ATOMIC_RELAXED);                                             \
        return unused;                                                                             \
    }                                                                                              \
    static int race##bits(void) {                                                                  \
        pthread_t other = start(exchange##bits, NULL);                                             \
        if (is("overwritten")) word##bits = 3;                                                     \
        else copy##bits = word##bits;                                                              \
        join(other);                                                                               \
        return copy##bits == 9;                                                                    \
    }

AT_WIDTH(8, uint8_t)
AT_WIDTH(16, uint16_t)
AT_WIDTH(32, uint32_t)
AT_WIDTH(64, uint64_t)
AT_WIDTH(128, unsigned __int128)

int main(int count, char **arguments) {
    int bits = atoi(arguments[1]);
    which = arguments[count - 1];
    return bits == 8 ? race8() : bits == 16 ? race16() : bits == 32 ? race32()
         : bits == 64 ? race64() : race128();
}
