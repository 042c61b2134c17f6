// The cost of TAU_PROFILE. Usage: pair BATCHES
#include <TAU.h>

#include <cstdlib>

#include "measure.h"

__attribute__((noinline)) void plain() { asm volatile(""); }

__attribute__((noinline)) void timed() {
    TAU_PROFILE("timed()", "void ()", TAU_USER);
    asm volatile("");
}

int main(int, char **argv) {
    Added pair = added(std::atoi(argv[1]), [] { timed(); }, [] { plain(); });
    report("C++ TAU_PROFILE, statically linked", pair.floors, "x fenced floor", 1.4);
}
