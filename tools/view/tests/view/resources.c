/* A program without timers that holds memory, writes a file, contends for a lock and computes. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;
sem_t held;
void *volatile kept;
volatile double sum;

APART void *hold(void) { return kept = memset(malloc(24 << 20), 1, 24 << 20); }

APART void leak(void) { kept = malloc(3 << 20); }

APART void save(void) {
    int file = open("saved.bin", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 500; i++) sum += write(file, "0123456789abcdef", 16);
    close(file);
}

APART void compute(void) {
    while (clock() < CLOCKS_PER_SEC / 3)
        for (int i = 0; i < 1000000; i++) sum += i;
}

APART void *lookup(void *unused) {
    leak();
    sem_wait(&held);
    pthread_mutex_lock(&cache);
    pthread_mutex_unlock(&cache);
    return unused;
}

APART void refresh(void) {
    pthread_mutex_lock(&cache);
    sem_post(&held);
    compute();
    pthread_mutex_unlock(&cache);
}

int main(void) {
    pthread_t thread;
    sem_init(&held, 0, 0);
    pthread_create(&thread, 0, lookup, 0);
    void *block = hold();
    refresh();
    pthread_join(thread, 0);
    free(block);
    save();
    return 0;
}
