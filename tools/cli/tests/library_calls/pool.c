/* The main thread waits for a worker to finish in one function, and gives it the next task in another. */
#include <pthread.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define TASKS 20

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t has_task, is_done;
int tasks;

APART void finish(void) {
    pthread_mutex_lock(&mutex);
    while (tasks) pthread_cond_wait(&is_done, &mutex);
    pthread_mutex_unlock(&mutex);
}

APART void submit(void) {
    pthread_mutex_lock(&mutex);
    tasks++;
    pthread_cond_signal(&has_task);
    pthread_mutex_unlock(&mutex);
}

static void *work(void *unused) {
    pthread_mutex_lock(&mutex);
    for (int task = 0; task < TASKS; task++) {
        while (!tasks) pthread_cond_wait(&has_task, &mutex);
        pthread_mutex_unlock(&mutex), usleep(5000), pthread_mutex_lock(&mutex);
        tasks--;
        pthread_cond_signal(&is_done);
    }
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void) {
    pthread_t worker;
    pthread_create(&worker, 0, work, 0);
    for (int task = 0; task < TASKS; task++) finish(), submit();
    return pthread_join(worker, 0);
}
