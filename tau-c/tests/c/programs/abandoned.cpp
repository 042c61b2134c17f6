// Leaves calls by longjmp and by an exception, and calls into a library after a change of folder, and into its successor.
#include <dlfcn.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int sink;
extern "C" {
static APART void helper() { sink = 1; }
}

#ifdef LIBRARY

extern "C" void LIBRARY() { helper(); }

#else

static jmp_buf place;

APART void fail(bool jumps) {
    if (jumps) longjmp(place, 1);
    throw 1;
}
APART void parse(bool jumps) { fail(jumps); }

// Its frame reaches lower than those of the abandoned calls did.
APART void work() {
    volatile char large[600];
    large[599] = 0;
    sink = large[599];
    helper();
}

int main() {
    void *library = dlopen("./library.so", RTLD_NOW);
    for (volatile int i = 0; i < 6; i = i + 1) {
        try {
            if (!setjmp(place)) parse(i % 2);
        } catch (int) {
        }
        if (i >= 2) work();
    }
    char other[4096];
    if (!library || !realpath("other.so", other) || chdir("/")) return 1;
    ((void (*)())dlsym(library, "in_library"))();
    dlclose(library);
    ((void (*)())dlsym(dlopen(other, RTLD_NOW), "in_another"))();
}

#endif
