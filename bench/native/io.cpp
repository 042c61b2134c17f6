// What recording adds to a call on a file, under `tau run`. Usage: io BATCHES
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "measure.h"

// The C library has these further names for the same functions, which are not redirected.
extern "C" ssize_t __write(int, const void *, size_t), __read(int, void *, size_t);

template <class Work> __attribute__((noinline)) void at_depth(int depth, Work work) {
    depth ? at_depth(depth - 1, work) : work();
    asm volatile("");
}

int main(int, char **argv) {
    int batches = std::atoi(argv[1]), file = open("/dev/zero", O_RDWR);
    char byte = 0;
    Added reading = added(batches, [&] { (void)!read(file, &byte, 1); }, [&] { __read(file, &byte, 1); });
    report("a read", reading.floors, "x fenced floor", 1.5);
    auto writing = [&](const char *name) {
        Added more = added(batches, [&] { (void)!write(file, &byte, 1); }, [&] { __write(file, &byte, 1); });
        report(name, more.floors, "x fenced floor", 1.5);
    };
    writing("a write");
    at_depth(20, [&] { writing("a write, 20 frames deeper"); });
}
