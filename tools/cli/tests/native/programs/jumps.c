/* Leaves calls by longjmp, ends one in a tail call, and has a static function that other.c has too. */
#include <errno.h>
#include <immintrin.h>
#include <setjmp.h>
#include <stdio.h>
#include <unistd.h>

#define APART __attribute__((noinline))

int other(int);
static jmp_buf place;
volatile int sink;

static APART int helper(int n) { return sink += n; }
APART void fail(void) { longjmp(place, 1); }
APART void parse(void) { fail(); }
APART int last(void) { return helper(1); }

/* Its further arguments put it lower on the stack than the calls that were abandoned. */
APART double mix(long a, long b, long c, long d, long e, long f, long g, long h, double x, long double y) {
    return sink + a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + x + (double)y;
}

APART __attribute__((target("avx"))) __m256d twice(__m256d x) { return x + x + (double)(sink - sink); }
APART __attribute__((target("avx"))) double wide(double x) { return twice(_mm256_set_pd(x, 0, 0, 0))[3]; }

int main(void) {
    volatile double sum = 0;
    errno = EDOM;
    for (volatile int i = 0; i < 5000; i++) {
        if (!setjmp(place)) parse();
        sum += mix(i, sink, i, sink, i, sink, i, sink, sum / 1e6, i);
        sum += last() + other(i);
    }
    int error = errno;
    printf("%.3f %d %g\n", sum, error, __builtin_cpu_supports("avx") ? wide(sink) : 0);
    return 0;
}
