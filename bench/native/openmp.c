/* Prints the nanoseconds that one OpenMP construct takes on two threads. Its argument says which. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 200 };

#define NOTHING __asm__ volatile("")

static void region(void) {
    for (int i = 0; i < BATCH; i++) {
#pragma omp parallel num_threads(2)
        NOTHING;
    }
}

static void barrier(void) {
#pragma omp parallel num_threads(2)
    for (int i = 0; i < BATCH; i++) {
#pragma omp barrier
    }
}

static void critical(void) {
    for (int i = 0; i < BATCH; i++) {
#pragma omp critical
        NOTHING;
    }
}

static int compare(const void *a, const void *b) { return *(double *)a < *(double *)b ? -1 : 1; }

int main(int count, char **words) {
#define CASE(name) !strcmp(words[1], #name) ? name:
    void (*batch)(void) = CASE(barrier) CASE(critical) region;
    int batches = count > 2 ? atoi(words[2]) : 1001;
    double *times = malloc(batches * sizeof *times);
    for (int i = 0; i < batches; i++) {
        double began = omp_get_wtime();
        batch();
        times[i] = (omp_get_wtime() - began) * 1e9 / BATCH;
    }
    qsort(times, batches, sizeof *times, compare);
    printf("%f\n", times[batches / 2]);
}
