/* Planted waits on the locks of POSIX threads. The argument picks the case. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER, quiet = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
pthread_barrier_t both;
sem_t held;
volatile int job, sum;

static pthread_t start(void *(*body)(void *), void *argument) {
    pthread_t thread;
    assert(pthread_create(&thread, 0, body, argument) == 0);
    return thread;
}

/* Its unlock is a tail call. */
APART void refresh(void) {
    pthread_mutex_lock(&cache);
    sem_post(&held);
    sem_post(&held);
    usleep(400000);
    pthread_mutex_unlock(&cache);
}

APART void *lookup(void *unused) {
    sem_wait(&held);
    pthread_mutex_lock(&quiet);
    pthread_mutex_unlock(&quiet);
    pthread_mutex_lock(&cache);
    sum++;
    pthread_mutex_unlock(&cache);
    return unused;
}

APART void *reader(void *unused) {
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_unlock(&table);
    return unused;
}

APART void rebuild(void) {
    pthread_rwlock_wrlock(&table);
    pthread_t thread = start(reader, 0);
    usleep(200000);
    pthread_rwlock_unlock(&table);
    pthread_join(thread, 0);
    sum++;
}

APART void *worker(void *unused) {
    static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&queue);
    while (!job) pthread_cond_wait(&has_job, &queue);
    pthread_mutex_unlock(&queue);
    pthread_barrier_wait(&both);
    return unused;
}

APART void submit(void) {
    job = 1;
    pthread_cond_signal(&has_job);
    usleep(200000);
    pthread_barrier_wait(&both);
    sum++;
}

APART void *forward(void *unused) {
    pthread_mutex_lock(&first);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&second);
    return unused;
}

APART void *backward(void *unused) {
    pthread_mutex_lock(&second);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&first);
    return unused;
}

static void *dies_holding(void *mutex) {
    pthread_mutex_lock(mutex);
    sem_post(&held);
    usleep(50000);
    return 0;
}

static void *holds_briefly(void *mutex) {
    dies_holding(mutex);
    pthread_mutex_unlock(mutex);
    return 0;
}

static void clean_up(void *mutex) { job = pthread_mutex_unlock(mutex) == 0; }

static void *is_cancelled(void *mutex) {
    pthread_mutex_lock(mutex);
    pthread_cleanup_push(clean_up, mutex);
    sem_post(&held);
    for (;;) pthread_cond_wait(&has_job, mutex);
    pthread_cleanup_pop(0);
}

static pthread_mutex_t *mutex_with(int (*set)(pthread_mutexattr_t *, int), int value) {
    pthread_mutexattr_t attributes;
    pthread_mutex_t *mutex = malloc(sizeof *mutex);
    assert(!pthread_mutexattr_init(&attributes) && !set(&attributes, value));
    assert(!pthread_mutex_init(mutex, &attributes));
    return mutex;
}

static void keeps_meanings(void) {
    pthread_mutex_t *mutex = mutex_with(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    pthread_t thread = start(dies_holding, mutex);
    sem_wait(&held);
    errno = 1234;
    assert(pthread_mutex_lock(mutex) == EOWNERDEAD && errno == 1234);
    assert(!pthread_mutex_unlock(mutex) && pthread_mutex_lock(mutex) == ENOTRECOVERABLE);
    assert(!pthread_join(thread, 0) && errno == 1234);

    mutex = mutex_with(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    start(holds_briefly, mutex);
    sem_wait(&held);
    assert(!pthread_mutex_lock(mutex) && !pthread_mutex_unlock(mutex));

    mutex = mutex_with(pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    assert(!pthread_mutex_lock(mutex) && !pthread_mutex_lock(mutex));
    assert(!pthread_mutex_unlock(mutex) && !pthread_mutex_unlock(mutex) && pthread_mutex_unlock(mutex) == EPERM);

    mutex = mutex_with(pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    assert(!pthread_mutex_lock(mutex) && pthread_mutex_lock(mutex) == EDEADLK && !pthread_mutex_unlock(mutex));
    void *result;
    thread = start(is_cancelled, mutex);
    sem_wait(&held);
    assert(!pthread_cancel(thread) && !pthread_join(thread, &result) && result == PTHREAD_CANCELED && job);

    struct timespec past = {1, 0}, invalid = {0, -1};
    assert(!pthread_mutex_lock(&cache) && pthread_mutex_timedlock(&cache, &past) == ETIMEDOUT);
    assert(pthread_rwlock_timedrdlock(&table, &invalid) == EINVAL);
    assert(!pthread_rwlock_wrlock(&table) && pthread_rwlock_rdlock(&table) == EDEADLK);
    assert(sem_timedwait(&held, &past) == -1 && errno == ETIMEDOUT);
    assert(syscall(SYS_futex, 8, 0, 1, 0) == -1 && errno == EFAULT);
    assert(syscall(SYS_getpid) == getpid());
    int status;
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) syscall(SYS_exit_group, 7);
    assert(wait(&status) > 0 && WEXITSTATUS(status) == 7);
    puts("kept");
}

APART void times_out(pthread_mutex_t *mutex) {
    struct timespec invalid = {0, -1};
    pthread_mutex_lock(mutex);
    assert(pthread_mutex_timedlock(mutex, &invalid) == EINVAL);
}

APART void *crunch(void *unused) {
    pthread_setname_np(pthread_self(), "cruncher");
    usleep(300000);
    return unused;
}

/* Registered before any constructor has run, so that it runs after TAU's handler, as an allocator's does. */
static void before_fork(void) { pthread_mutex_lock(&quiet); }
static void after_fork(void) { pthread_mutex_unlock(&quiet); }
static void add_handlers(void) { pthread_atfork(before_fork, after_fork, after_fork); }
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = add_handlers;

/* No signal would end a thread that hangs inside a fork. */
static void *gives_up(void *unused) {
    sleep(30);
    syscall(SYS_exit_group, 1);
    return unused;
}

static void *holds_during_fork(void *unused) {
    holds_briefly(&quiet);
    return unused;
}

APART void *reads_briefly(void *unused) {
    for (int i = 0; i < 20; i++) usleep(10000), pthread_rwlock_rdlock(&table), pthread_rwlock_unlock(&table), sum++;
    return unused;
}

APART void *writes(void *unused) {
    pthread_rwlock_wrlock(&table);
    pthread_rwlock_unlock(&table);
    return unused;
}

APART void reads_long(void) {
    pthread_rwlock_rdlock(&table);
    pthread_t writer = start(writes, 0);
    pthread_join(start(reads_briefly, 0), 0);
    pthread_rwlock_unlock(&table);
    pthread_join(writer, 0), sum++;
}

int main(int count, char **words) {
    sem_init(&held, 0, 0);
    pthread_barrier_init(&both, 0, 2);
    if (!strcmp(words[1], "contend")) {
        pthread_t threads[] = {start(worker, 0), start(lookup, 0), start(lookup, 0)};
        refresh();
        rebuild();
        submit();
        for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
    } else if (!strcmp(words[1], "deadlock")) {
        start(forward, 0);
        printf("%d\n", getpid());
        fflush(stdout);
        pthread_join(start(backward, 0), 0);
    } else if (!strcmp(words[1], "readers")) {
        reads_long();
    } else if (!strcmp(words[1], "join")) {
        pthread_join(start(crunch, 0), 0);
    } else if (!strcmp(words[1], "fork")) {
        start(gives_up, 0);
        start(holds_during_fork, 0);
        sem_wait(&held);
        start(holds_during_fork, 0);
        usleep(10000);
        if (fork() == 0) _exit(0);
        wait(0);
    } else if (!strcmp(words[1], "many")) {
        pthread_mutex_t *mutexes = calloc(100000, sizeof *mutexes);
        for (int i = 0; i < 100000; i++) times_out(&mutexes[i]);
    } else {
        keeps_meanings();
    }
    return 0;
}
