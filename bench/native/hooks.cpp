// The cost of the hooks of `tau compile` for a call that is counted. Usage: hooks BATCHES
#include <cstdlib>

#include "measure.h"

// The benchmark's selection file leaves hooks in this function only.
__attribute__((noinline)) void hooked() { asm volatile(""); }
__attribute__((noinline)) void plain() { asm volatile(""); }

int main(int, char **argv) {
    Added pair = added(std::atoi(argv[1]), [] { hooked(); }, [] { plain(); });
    report("A counted call through tau compile", pair.floors, "x fenced floor", 0.25);
}
