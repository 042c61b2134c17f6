/* Two threads work in short bursts. One sleeps in between, and the other waits for it. They print their CPU time. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>

#define BURSTS 1000

sem_t has_item;

static double cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void *work(void *sleeps) {
    for (int burst = 0; burst < BURSTS; burst++) {
        sleeps ? poll(0, 0, 1) : sem_wait(&has_item);
        for (double until = cpu_time() + 2e5; cpu_time() < until;)
            for (volatile int step = 0; step < 10000; step++) {}
        if (sleeps) sem_post(&has_item);
    }
    printf("%.0f\n", cpu_time());
    return 0;
}

int main(void) {
    pthread_t threads[2];
    sem_init(&has_item, 0, 0);
    for (long sleeps = 0; sleeps < 2; sleeps++) pthread_create(&threads[sleeps], 0, work, (void *)sleeps);
    return pthread_join(threads[0], 0) | pthread_join(threads[1], 0);
}
