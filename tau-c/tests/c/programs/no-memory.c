/* Uses up its memory, and then reaches timers for the first time. With an argument, the runtime starts before. */
#include <TAU.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static void *volatile block;

static void late(void) { TAU_PROFILE("late", "(void)", TAU_USER | TAU_IO); }

int main(int argc, char **argv) {
    struct rlimit limit = {200 << 20, 200 << 20};
    if (argc > 1) {
        TAU_START(argv[1]);
    }
    puts("buffered");
    setrlimit(RLIMIT_AS, &limit);
    for (size_t size = 1 << 20; size > 0; size /= 2)
        while ((block = malloc(size)))
            ;
    late();
    TAU_METADATA("key", "value");
    TAU_DB_DUMP();
    return 0;
}
