/* Plants a delay behind each kind of MPI wait. Usage: late sleep|spin STEPS MILLISECONDS [KIND]

   In each step every rank computes, and rank 1 is then delayed in a routine that is named after the kind. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ROUTINE __attribute__((noinline, noclone))
#define INLINE static inline __attribute__((always_inline, no_instrument_function))
#define WORLD MPI_COMM_WORLD
#define LATE 1

static int rank, size, left, right, spins, out[2], in[2];
static double delay;
static MPI_Comm ring, between;
static MPI_Group of_left, of_right;
static MPI_Win window;
static MPI_File file;

INLINE double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

/* As a function, even an inlined one, this would get the blame. */
#define spend(milliseconds)                                                                              \
    if (!spins)                                                                                          \
        usleep(milliseconds * 1000);                                                                     \
    else                                                                                                 \
        for (double end = now(CLOCK_THREAD_CPUTIME_ID) + milliseconds; now(CLOCK_THREAD_CPUTIME_ID) < end;) \
            for (volatile int count = 0; count < 20000; count++)

ROUTINE void compute(void) { spend(10); }

#define KIND(name)                                   \
    ROUTINE void late_##name(void) { spend(delay); } \
    ROUTINE void name##_step(void (*late)(void))

INLINE void post_halo(MPI_Request requests[4]) {
    MPI_Irecv(in, 1, MPI_INT, left, 1, WORLD, requests);
    MPI_Irecv(in + 1, 1, MPI_INT, right, 2, WORLD, requests + 1);
    MPI_Isend(out, 1, MPI_INT, right, 1, WORLD, requests + 2);
    MPI_Isend(out, 1, MPI_INT, left, 2, WORLD, requests + 3);
}

KIND(waitall) {
    MPI_Request requests[4];
    late(), post_halo(requests), MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

KIND(test) {
    MPI_Request requests[4];
    late(), post_halo(requests);
    for (int is_done; MPI_Testall(4, requests, &is_done, MPI_STATUSES_IGNORE), !is_done;)
        usleep(200);
}

KIND(iprobe) {
    late(), MPI_Send(out, 1, MPI_INT, right, 3, WORLD);
    for (int has_come = 0; !has_come; usleep(200))
        MPI_Iprobe(left, 3, WORLD, &has_come, MPI_STATUS_IGNORE);
    MPI_Recv(in, 1, MPI_INT, left, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

KIND(iallreduce) {
    MPI_Request request;
    late(), MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
}

KIND(neighbours) { late(), MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring); }

KIND(interbcast) {
    late(), MPI_Bcast(out, 1, MPI_INT, rank == LATE ? MPI_ROOT : rank % 2 ? MPI_PROC_NULL : 0, between);
    MPI_Barrier(WORLD);
}

KIND(interreduce) { late(), MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, between), MPI_Barrier(WORLD); }

KIND(fence) {
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    late(), MPI_Put(out, 1, MPI_INT, right, 0, 1, MPI_INT, window), MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
}

KIND(epoch) {
    late(), MPI_Win_post(of_left, 0, window), MPI_Win_start(of_right, 0, window);
    MPI_Put(out, 1, MPI_INT, right, 0, 1, MPI_INT, window), MPI_Win_complete(window), MPI_Win_wait(window);
}

KIND(lock) {
    if (rank != LATE)
        MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Put(out, 1, MPI_INT, 0, 0, 1, MPI_INT, window), MPI_Win_flush(0, window);
    if (rank == LATE)
        MPI_Barrier(WORLD);
    late(), MPI_Win_unlock(0, window), MPI_Barrier(WORLD);
}

KIND(file) {
    late(), MPI_File_write_at_all(file, rank * sizeof out, out, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

/* The broadcast moves nothing, so the others wait only in the next call. */
KIND(empty) { late(), MPI_Bcast(out, 0, MPI_INT, LATE, WORLD), MPI_Barrier(WORLD); }

/* The tests only let MPI make progress during other work. */
KIND(overlap) {
    MPI_Request requests[4];
    late(), post_halo(requests);
    for (int part = 0, is_done; part < 4; part++)
        compute(), MPI_Testall(4, requests, &is_done, MPI_STATUSES_IGNORE);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* Rank 1 gets the first of its two messages, and never the second. */
KIND(hang) {
    MPI_Request requests[4];
    left = rank == LATE + 1 ? MPI_PROC_NULL : left;
    late(), post_halo(requests), MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

__attribute__((no_instrument_function)) static void nothing(void) {}

#define RUN(name)                                                                   \
    for (int step = 0; step < atoi(argv[2]) && (argc < 5 || !strcmp(argv[4], #name)); step++) \
        compute(), name##_step(rank == LATE ? late_##name : nothing);               \
    MPI_Barrier(WORLD)

int main(int argc, char **argv) {
    MPI_Comm half;
    MPI_Group all;
    void *base;
    spins = !strcmp(argv[1], "spin"), delay = atof(argv[3]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
    left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
    MPI_Comm_split(WORLD, rank % 2, 0, &half), MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 9, &between);
    MPI_Comm_group(WORLD, &all), MPI_Group_incl(all, 1, &left, &of_left), MPI_Group_incl(all, 1, &right, &of_right);
    MPI_Win_allocate(sizeof in, 1, MPI_INFO_NULL, WORLD, &base, &window);
    MPI_File_open(WORLD, "late.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_Barrier(WORLD);

    double began = now(CLOCK_MONOTONIC);
    RUN(waitall); RUN(test); RUN(iprobe); RUN(iallreduce); RUN(neighbours); RUN(interbcast);
    RUN(interreduce); RUN(fence); RUN(epoch); RUN(lock); RUN(file); RUN(empty);
    if (argc > 4) {
        RUN(overlap); RUN(hang);
    }
    if (rank == 0)
        printf("%f\n", now(CLOCK_MONOTONIC) - began);
    MPI_File_close(&file), MPI_Win_free(&window);
    return MPI_Finalize();
}
