/* An allocation and its free, in batches that take turns: through the usual names, which `tau run` redirects,
 * and through glibc's other names for the same functions, which it leaves alone. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void *__libc_malloc(size_t size);
void __libc_free(void *block);

enum { PAIRS = 20000, BATCHES = 1001 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static int by_size(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

#define BATCH(allocate, release)                       \
    ({                                                 \
        double began = now();                          \
        for (int i = 0; i < PAIRS; i++) {              \
            void *volatile block = allocate(16 + i % 4 * 40); \
            release(block);                            \
        }                                              \
        (now() - began) / PAIRS;                       \
    })

int main(void) {
    static double added[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) added[batch] = BATCH(malloc, free) - BATCH(__libc_malloc, __libc_free);
    qsort(added, BATCHES, sizeof *added, by_size);
    printf("%.2f\n", added[BATCHES / 2]);
    return 0;
}
