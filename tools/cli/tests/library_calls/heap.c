/* Allocates in known ways. The first argument chooses one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static void *blocks[400000];
static int count;

APART void hold_large(void) { blocks[count++] = malloc(700); }
APART void hold_small(void) { blocks[count++] = calloc(6, 100); }
APART void leak(void) { void *lost = malloc(1000); KEEP(lost); }
APART void churn(void) { void *block = malloc(650); KEEP(block); free(block); }

APART void *release(void *unused) {
    while (count) free(blocks[--count]);
    return unused;
}

/* The peak is 210 MB of hold_large and 60 MB of hold_small, which another thread frees. */
static void shares(void) {
    pthread_t other;
    for (int i = 0; i < 100000; i++) {
        hold_large(), hold_large(), hold_large(), hold_small();
        for (int j = 0; j < 5; j++) churn();
    }
    pthread_create(&other, 0, release, 0);
    pthread_join(other, 0);
    for (int i = 0; i < 2000; i++) leak();
}

/* Each function of the family leaves a block, and a failure leaves none and changes none. */
APART void family(void) {
    void *aligned, *grown = realloc(malloc(1), 10);
    volatile size_t too_much = (size_t)1 << 60;
    posix_memalign(&aligned, 64, 100);
    blocks[0] = aligned_alloc(64, 1024), blocks[1] = memalign(64, 10000), blocks[2] = valloc(100000);
    blocks[3] = reallocarray(0, 1000, 1000), blocks[4] = strdup("seven!"), blocks[5] = aligned;
    errno = 0;
    if (realloc(grown, too_much) || errno != ENOMEM || malloc(too_much)) exit(3);
    errno = 77;
    churn();
    if (errno != 77) exit(4);
}

APART void in_child(void) { blocks[0] = malloc(3 << 20); }

static void children(void) {
    leak();
    if (!fork()) churn(), execlp("env", "env", "-i", "true", (char *)0);
    if (!fork()) in_child(), exit(0);
    while (wait(0) > 0) {}
}

APART void hog(void) { memset(blocks[count++] = malloc(4 << 20), 1, 4 << 20); }

__attribute__((noinline)) void keep_after_churn(void) {
    for (int i = 0; i < 20000; i++) blocks[i] = malloc(64);
}

static void after_churn(void) {
    for (int i = 0; i < 3000000; i++) {
        void *volatile block = malloc(64);
        free(block);
    }
    keep_after_churn();
}

APART void keep_large_after_churn(void) {
    for (int i = 0; i < 40; i++) blocks[i] = malloc(30000);
}

static void after_large_churn(void) {
    for (int i = 0; i < 1000000; i++) {
        void *volatile block = malloc(30000);
        free(block);
    }
    keep_large_after_churn();
}

/* In a fresh heap, blocks of all sizes follow each other. */
static void count_holes(void) {
    char *last = 0;
    int holes = 0;
    for (int size = 1032; size > 0; size -= 16) {
        char *block = malloc(size);
        holes += last && block != last + size + 24;
        last = block;
    }
    printf("%d", holes);
}

int main(int argc, char **argv) {
    const char *way = argc > 1 ? argv[1] : "";
    if (!strcmp(way, "holes")) count_holes();
    if (!strcmp(way, "shares")) shares();
    if (!strcmp(way, "after-churn")) after_churn();
    if (!strcmp(way, "after-large-churn")) after_large_churn();
    if (!strcmp(way, "family")) family();
    if (!strcmp(way, "children")) children();
    if (!strcmp(way, "plugin")) ((void (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), "family"))();
    for (int turn = 0; !strcmp(way, "plugins") && turn < 6; turn++) {
        void *library = dlopen(argv[2 + turn % 2], RTLD_NOW);
        free(((void *(*)(void))dlsym(library, "run"))());
        dlclose(library);
    }
    if (!strcmp(way, "killed")) {
        for (int i = 0; i < 20; i++) hog(), leak(), usleep(5000);
        raise(SIGKILL);
    }
    while (!strcmp(way, "service")) leak(), churn(), usleep(200);
    return 0;
}
