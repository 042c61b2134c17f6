#include <TAU.h>
extern volatile int sink;
static __attribute__((noinline)) int helper(int n) { return sink ^= n & 1; }
__attribute__((noinline)) void start(void) { TAU_START("by hand"); }
__attribute__((noinline)) void stop(void) { TAU_STOP("by hand"); }

int other(int n) {
    if (n == 0) start(), stop();
    return helper(n) + helper(n + 1);
}
