/* Makes calls on threads, in a handler whose stack lies above theirs, in a child, in a library, and very deep. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int sink;

#ifdef LIBRARY

APART double scale(double x, double by) { return x * by + sink; }

#else

static double (*scale)(double, double);

APART void tick(void) { sink = 0; }
APART void handle(int signal) { sink = signal; }
APART int deep(int n) { return n ? sink = deep(n - 1) : 0; }

APART void *work(void *stack) {
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 1 << 17}, 0);
    raise(SIGUSR1);
    for (int i = 0; i < 100000; i++) {
        tick();
        if (scale(i, 0.5) != i / 2.0) abort();
    }
    return 0;
}

APART int split(void) {
    int child = 1;
    for (int i = 0; i < 100000; i++) {
        if (i == 50000) child = fork();
        tick();
    }
    return child;
}

int main(void) {
    char stacks[3][1 << 17];
    pthread_t threads[3];
    int status;
    *(void **)&scale = dlsym(dlopen("./library.so", RTLD_NOW), "scale");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, 0);
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, stacks[i]);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
    if (split() == 0) return 0;
    wait(&status);
    return status + deep(150000);
}

#endif
