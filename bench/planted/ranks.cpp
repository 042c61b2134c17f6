// C++ programs of two ranks, with one planted fault each.
#define OMPI_SKIP_MPICXX
#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

#include "planted.h"

WORKER(move_particles)
WORKER(keep_books)
WORKER(refine_mesh)

OWN void write_results(int rank, long megabytes) {
    static char block[1 << 20];
    int file = open(rank ? "results-1" : "results-0", O_CREAT | O_WRONLY, 0600);
    for (long i = 0; i < megabytes; i++) pwrite(file, block, sizeof block, 0);
    close(file);
}

OWN void sum_residuals(long values, bool is_fixed) {
    static double all[1000];
    const int together = is_fixed ? 1000 : 1;
    for (long i = 0; i < values; i += together) MPI_Allreduce(MPI_IN_PLACE, all, together, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

// The receiver has as much more to do as the sender's bookkeeping takes, so the two could overlap.
OWN void exchange(const Case &it, int rank) {
    int value = 0, sender = it.who % 2;
    if (rank == sender) {
        if (!it.is_fixed) keep_books(it.amount / ROUNDS);
        MPI_Send(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
        if (it.is_fixed) keep_books(it.amount / ROUNDS);
    } else {
        MPI_Recv(&value, 1, MPI_INT, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        background(it.amount / ROUNDS);
    }
}

int main(int count, char **words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    const Case it(words);
    const double all_or_half = (it.is_fixed ? 1 : rank == 0 ? 2 : 0) * it.amount / ROUNDS;
    for (int i = 0; i < ROUNDS; i++) {
        if (it.is("uneven")) move_particles(it.uneven(rank));
        if (it.is("late-sender")) exchange(it, rank);
        if (it.is("serial")) refine_mesh(all_or_half);
        if (it.is("one-writer")) write_results(rank, all_or_half);
        if (it.is("tiny-messages")) sum_residuals(it.amount / ROUNDS, it.is_fixed);
        background((it.base + (it.is("even") ? it.amount : 0)) / ROUNDS);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0) it.print_time();
    MPI_Finalize();
}
