/* The solver of src/main.rs in C.
 *
 *     mpicc halo.c -o halo $(tau config --cflags --libs)
 *     mpirun -np 4 tau run -- ./halo [STEPS [SIZE]]
 */
#include <TAU.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { UPWARDS = 1, DOWNWARDS = 2 };

static void exchange(double *cells, int width, int rank, int ranks) {
    TAU_PROFILE("exchange", "", TAU_FIELD);
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    double *last = cells + width * width;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(cells, width, MPI_DOUBLE, above, DOWNWARDS, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(last + width, width, MPI_DOUBLE, below, UPWARDS, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(cells + width, width, MPI_DOUBLE, above, UPWARDS, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(last, width, MPI_DOUBLE, below, DOWNWARDS, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

static double stencil(const double *cells, double *next, int width) {
    TAU_PROFILE("stencil", "", TAU_FIELD);
    double change = 0;
    for (int row = 1; row <= width; row++) {
        for (int at = row * width + 1; at < (row + 1) * width - 1; at++) {
            next[at] = (cells[at - 1] + cells[at + 1] + cells[at - width] + cells[at + width]) / 4;
            change += (next[at] - cells[at]) * (next[at] - cells[at]);
        }
    }
    return change;
}

int main(int argc, char **argv) {
    TAU_PROFILE("main", "", TAU_DEFAULT);
    TAU_INIT(&argc, &argv);
    int steps = argc > 1 ? atoi(argv[1]) : 50, width = argc > 2 ? atoi(argv[2]) : 128;
    if (steps < 0 || width < 3 || width > 30000) {
        fprintf(stderr, "usage: halo [STEPS [SIZE]], with a size from 3 to 30000\n");
        return 2;
    }
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    size_t length = (size_t)(width + 2) * width;
    double *memory = calloc(2 * length, sizeof(double)), residual = 0;
    if (!memory) return MPI_Abort(MPI_COMM_WORLD, 1);
    double *strips[2] = {memory, memory + length};
    for (int at = 0; rank == 0 && at < width; at++) strips[0][at] = strips[1][at] = 1;

    for (int step = 0; step < steps; step++) {
        exchange(strips[step % 2], width, rank, ranks);
        residual = stencil(strips[step % 2], strips[1 - step % 2], width);
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) printf("residual after %d steps: %.6f\n", steps, residual);
    free(memory);
    return MPI_Finalize();
}
