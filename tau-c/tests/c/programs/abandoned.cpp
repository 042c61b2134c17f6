// Leaves calls by longjmp and by an exception, and calls into a library after a change of folder.
#include <dlfcn.h>
#include <setjmp.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int sink;
extern "C" {
static APART void helper() { sink = 1; }
}

#ifdef LIBRARY

extern "C" void in_library() { helper(); }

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
    if (!library || chdir("/")) return 1;
    ((void (*)())dlsym(library, "in_library"))();
}

#endif
