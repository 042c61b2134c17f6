/* OpenMP programs with known answers. In each, `culprit` keeps the other thread waiting. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
enum { ROUNDS = 3 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

/* A macro, so that the time is the caller's own. */
#define spin(ms) ({ for (double end = now() + ms; now() < end;) for (volatile int i = 0; i < 20000; i++) {} })

static double delay = 80;
APART void culprit(void) { spin(delay); }
APART void common(void) { spin(20); }

/* These make sure that the right thread comes first, however busy the machine is. */
static _Atomic int started;
static void start(void) { started++; }
static void await_start(int round) {
    while (started <= round) {}
}

APART void join(int round) {
#pragma omp parallel num_threads(2)
    {
        common();
        if (omp_get_thread_num() == 1) culprit();
    }
}

APART void culprit_asleep(void) { usleep(delay * 1000), started += 0; }

APART void asleep(int round) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) culprit_asleep();
}

APART void master(int round) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) culprit();
}

APART void barrier(int round) {
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1) culprit();
#pragma omp barrier
        common();
    }
}

APART void loop(int round) {
    omp_set_schedule(omp_sched_static, 1);
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(runtime)
        for (int i = 0; i < 2; i++)
            if (i == 0) culprit();
        common();
    }
}

APART void critical(int round) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp critical(table)
        start(), culprit();
    } else {
        await_start(round);
#pragma omp critical(table)
        started += 0;
    }
}

static omp_lock_t guard;
APART void culprit_with_lock(void) {
    omp_set_lock(&guard), start(), spin(delay), omp_unset_lock(&guard);
}

APART void lock(int round) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        culprit_with_lock(), started += 0;
    else
        await_start(round), omp_set_lock(&guard), omp_unset_lock(&guard);
}

APART void ordered(int round) {
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
    for (int i = 0; i < 2; i++) {
#pragma omp ordered
        if (i == 0) culprit();
    }
}

APART void taskwait(int round) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task
        start(), culprit();
        await_start(round);
#pragma omp taskwait
        started += 0;
    }
}

APART void taskgroup(int round) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp taskgroup
        {
#pragma omp task
            start(), culprit();
            await_start(round);
        }
    }
}

/* GCC's runtime creates new threads for each nested team. */
APART void nested(int round) {
    omp_set_max_active_levels(2);
    for (int i = 0; i < 20; i++) {
#pragma omp parallel num_threads(1)
#pragma omp parallel num_threads(2)
        spin(2);
    }
}

static long fibonacci(int n) {
    long a, b;
    if (n < 2) return n;
#pragma omp task shared(a)
    a = fibonacci(n - 1);
#pragma omp task shared(b)
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

/* Prints results that depend on every argument that the runtime is given. */
APART void results(void) {
    long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, sum = 0, last = 0, large[300];
    _Alignas(128) long aligned = 9;
    for (int i = 0; i < 300; i++) large[i] = i;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp single
    sum += a + 10 * b + 100 * c;
#pragma omp parallel num_threads(2)
#pragma omp single
    sum += a + 10 * b + 100 * c + 1000 * d;
#pragma omp parallel num_threads(2)
    {
        long copied;
#pragma omp single copyprivate(copied)
        copied = a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
#pragma omp critical
        sum += copied;
#pragma omp barrier
#pragma omp single
        {
            sum += fibonacci(10);
#pragma omp task firstprivate(large) depend(out : sum)
            sum += large[299];
#pragma omp task firstprivate(aligned) depend(inout : sum)
            sum = 2 * sum + aligned;
#pragma omp taskwait
#pragma omp taskloop num_tasks(4) lastprivate(last) reduction(+ : sum)
            for (int i = 0; i < 100; i++) sum += last = i;
        }
#pragma omp for schedule(guided) reduction(+ : sum)
        for (unsigned long i = 0; i < 1000; i++) sum += i;
#pragma omp sections
        {
#pragma omp section
            a++;
#pragma omp section
            b++;
        }
#pragma omp parallel num_threads(2)
#pragma omp atomic
        c++;
#pragma omp for ordered(1)
        for (int i = 1; i < 300; i++) {
#pragma omp ordered depend(sink : i - 1)
            large[i] += large[i - 1];
#pragma omp ordered depend(source)
        }
    }
#pragma omp parallel for schedule(dynamic, 7) num_threads(2)
    for (int i = 0; i < 300; i++) large[i] *= 2;
#pragma omp parallel num_threads(2) reduction(task, + : d)
#pragma omp task in_reduction(+ : d)
    d += 5;
    printf("%ld %ld %ld %ld %ld %ld %ld\n", sum, last, a, b, c, d, large[299]);
}

APART void iteration(int round) {
#pragma omp parallel for num_threads(2) ordered(1) schedule(static, 1)
    for (int i = 0; i < 2; i++) {
#pragma omp ordered depend(sink : i - 1)
        if (i == 0) culprit();
#pragma omp ordered depend(source)
    }
}

/* The second thread runs it while it waits at the region's end. */
APART void large_task(int round) {
    char data[300000] = {0};
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task firstprivate(data)
        start(), culprit(), started += data[round];
        await_start(round);
#pragma omp taskwait
    }
}

int main(int count, char **words) {
#define CASE(name) !strcmp(words[1], #name) ? name:
    void (*step)(int) = CASE(join) CASE(asleep) CASE(master) CASE(barrier) CASE(loop) CASE(critical) CASE(lock) CASE(ordered)
        CASE(nested) CASE(taskwait) CASE(taskgroup) CASE(iteration) CASE(large_task) NULL;
    omp_init_lock(&guard);
    if (!step) return results(), 0;
    if (count > 2) delay = atof(words[2]);
    for (int round = 0; round < ROUNDS; round++) step(round);
    if (count > 3) spin(400), fflush(stdout), kill(getpid(), 9);
}
