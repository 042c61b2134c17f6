// A program for samples to find. With -DTIMED it has timers, and with -DPLUGIN it is a library.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef TIMED
#define PROFILING_ON
#endif
#include <TAU.h>

#define CALLED __attribute__((noinline))

// Works for a tenth of a second of CPU time. The thread's clock also runs while a virtual machine
// stalls, so no round counts for more than two milliseconds.
static inline __attribute__((always_inline)) void spin(void) {
    struct timespec before, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
    for (double worked = 0; worked < 1e8; before = now) {
        for (volatile int i = 0; i < 200000; i++) {}
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        double round = (now.tv_sec - before.tv_sec) * 1e9 + (now.tv_nsec - before.tv_nsec);
        worked += round < 2e6 ? round : 2e6;
    }
}

#ifdef PLUGIN
void in_plugin(void) {
    spin(); // plugin
}
#else
CALLED void *in_thread(void *unused) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "in_plugin"))();
    dlclose(plugin);
    return unused;
}

CALLED void in_child(void) {
    TAU_START("in_child");
    spin();
    spin();
    TAU_STOP("in_child");
}

CALLED int family(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) in_child();
    else spin();
    wait(NULL);
    return 0;
}

static volatile sig_atomic_t signals;

static void count(int number) { signals += number > 0; }

// Does what a sampler could upset. What it prints is written only at the exit.
CALLED void *touchy(void *main_thread) {
    int interrupted = 0, moved = 0;
    // Its pthread_exit opens a library, whose descriptor must not be closed meanwhile.
    pthread_join((pthread_t)main_thread, NULL);
    for (int number = 1; number < NSIG; number++) sigaction(number, &(struct sigaction){.sa_handler = count}, NULL);
    for (int file = 3; file < 1024; file++) close(file);
    for (int round = 0; round < 2; round++) {
        spin();
        for (int i = 0; i < 2000; i++) {
            int file = open("/dev/null", O_RDONLY);
            moved += file != 3;
            close(file);
        }
        interrupted += nanosleep(&(struct timespec){0, 200000000}, NULL) != 0;
    }
    printf("%d signals, %d interrupted, %d moved\n", signals, interrupted, moved);
    return NULL;
}

int main(int count, char **arguments) {
    TAU_START("main");
    if (count > 1 && strcmp(arguments[1], "touchy") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, touchy, (void *)pthread_self());
        pthread_exit(NULL);
    }
    int status = family();
    TAU_STOP("main");
    return status;
}
#endif
