/* Prints the nanoseconds that it takes two threads to wake each other once. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 100000 };
static sem_t there, back;

static void *echo(void *argument) {
    for (int i = 0; i < ROUNDS; i++) {
        sem_wait(&there);
        sem_post(&back);
    }
    return argument;
}

int main(void) {
    struct timespec began, ended;
    pthread_t thread;
    sem_init(&there, 0, 0);
    sem_init(&back, 0, 0);
    pthread_create(&thread, 0, echo, 0);
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (int i = 0; i < ROUNDS; i++) {
        sem_post(&there);
        sem_wait(&back);
    }
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%f\n", ((ended.tv_sec - began.tv_sec) * 1e9 + (ended.tv_nsec - began.tv_nsec)) / ROUNDS);
    return pthread_join(thread, 0);
}
