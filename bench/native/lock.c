/* Prints the nanoseconds that a lock and its unlock take when no other thread wants the mutex. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *nothing(void *argument) { return argument; }

int main(int count, char **words) {
    long rounds = count > 1 ? atol(words[1]) : 20000000;
    struct timespec began, ended;
    /* The C library takes locks more cheaply until a process has had a second thread. */
    pthread_t thread;
    pthread_create(&thread, 0, nothing, 0);
    pthread_join(thread, 0);
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (long i = 0; i < rounds; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%f\n", ((ended.tv_sec - began.tv_sec) * 1e9 + (ended.tv_nsec - began.tv_nsec)) / rounds);
    return 0;
}
