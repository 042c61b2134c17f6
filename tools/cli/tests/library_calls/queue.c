/* A queue of two places that is first full and then empty. Then the producer waits for each item to be finished.
 * Last, a worker takes each job from a list whose changes are signalled, and then says so. */
#include <pthread.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define ITEMS 20

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t has_item, has_room, has_batch, is_done, has_job, has_changed;
int length, batches, jobs;

APART void push(void) {
    pthread_mutex_lock(&mutex);
    while (length == 2) pthread_cond_wait(&has_room, &mutex);
    length++;
    pthread_mutex_unlock(&mutex);
    pthread_cond_broadcast(&has_item);
}

APART void pop(void) {
    pthread_mutex_lock(&mutex);
    while (length == 0) pthread_cond_wait(&has_item, &mutex);
    length--;
    pthread_cond_broadcast(&has_room);
    pthread_mutex_unlock(&mutex);
}

APART void run_batch(void) {
    pthread_mutex_lock(&mutex);
    batches++;
    pthread_cond_signal(&has_batch);
    while (batches) pthread_cond_wait(&is_done, &mutex);
    pthread_mutex_unlock(&mutex);
}

APART void take_job(void) {
    pthread_mutex_lock(&mutex);
    while (!jobs) pthread_cond_wait(&has_job, &mutex);
    jobs--;
    pthread_cond_signal(&has_changed);
    pthread_mutex_unlock(&mutex);
}

APART void give_job(void) {
    pthread_mutex_lock(&mutex);
    jobs++;
    pthread_cond_signal(&has_changed);
    pthread_cond_signal(&has_job);
    pthread_mutex_unlock(&mutex);
}

static void *consume(void *unused) {
    for (int item = 0; item < 2 * ITEMS; item++) pop(), usleep(item < ITEMS ? 5000 : 0);
    pthread_mutex_lock(&mutex);
    for (int item = 0; item < ITEMS; item++) {
        while (!batches) pthread_cond_wait(&has_batch, &mutex);
        usleep(1000), batches--;
        pthread_cond_signal(&is_done);
    }
    pthread_mutex_unlock(&mutex);
    for (int item = 0; item < ITEMS; item++) take_job();
    return unused;
}

int main(void) {
    pthread_t consumer;
    pthread_create(&consumer, 0, consume, 0);
    for (int item = 0; item < 2 * ITEMS; item++) push(), usleep(item < ITEMS ? 0 : 5000);
    for (int item = 0; item < ITEMS; item++) run_batch();
    for (int item = 0; item < ITEMS; item++) usleep(2000), give_job();
    return pthread_join(consumer, 0);
}
