/* Leaves an inlined function by longjmp, and keeps one open around a longjmp that stays inside its callee. */
#include <setjmp.h>

#define INLINED static inline __attribute__((always_inline))
#define APART __attribute__((noinline))

static jmp_buf outer, inner;
static volatile int sink;

APART void after(void) { sink = 1; }
INLINED void fail(void) { longjmp(outer, 1); }
INLINED void parse(void) { fail(); }

APART __attribute__((no_instrument_function)) void recover(void) {
    if (!setjmp(inner)) longjmp(inner, 1);
}
INLINED void survive(void) { recover(), after(); }

int main(void) {
    for (volatile int round = 0; round < 3; round++) {
        if (!setjmp(outer)) parse();
        after();
        survive();
    }
}
