/* Jumps out of signal handlers: one that interrupts a loop at any point, and one on a stack above the thread's. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#define APART __attribute__((noinline))
#define ROUNDS 1000

static sigjmp_buf place;
static volatile int sink;

APART void leaf(void) { sink++; }
APART void after(void) { sink--; }
APART void loop(void) { for (;;) leaf(); }
APART void raiser(void) { raise(SIGUSR1), sink = 1; }
APART void handler(int signal) { siglongjmp(place, 1); }
static __attribute__((no_instrument_function)) void on_alarm(int signal) { siglongjmp(place, 1); }

APART void timed_out(void) {
    for (volatile int round = 0; round < ROUNDS; round++) {
        if (!sigsetjmp(place, 1)) setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 200}}, 0), loop();
        after();
    }
}

APART void *raised(void *stack) {
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 1 << 18}, 0);
    for (volatile int round = 0; round < ROUNDS; round++) {
        if (!sigsetjmp(place, 1)) raiser();
        after();
    }
    return 0;
}

int main(void) {
    char stack[1 << 18];
    pthread_t thread;
    signal(SIGALRM, on_alarm);
    timed_out();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
    pthread_create(&thread, 0, raised, stack);
    return pthread_join(thread, 0);
}
