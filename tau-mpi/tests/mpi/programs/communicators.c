/* Makes, uses and frees communicators in a loop: copies of the world, halves of those, a chain of
 * copies, and ones that only their members make. Ranks free them at different times. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, got;
    MPI_Comm copy, half, chain, next, group, late = MPI_COMM_NULL;
    MPI_Group all;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Comm_dup(MPI_COMM_WORLD, &chain);
    for (int round = 0; round < atoi(argv[1]); round++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        MPI_Comm_split(copy, rank ? MPI_UNDEFINED : 0, 0, &half);
        MPI_Comm_dup(chain, &next);
        MPI_Comm_create_group(MPI_COMM_WORLD, all, 0, &group);
        if (late != MPI_COMM_NULL) MPI_Comm_free(&late);
        int peer = argc > 2 ? 1 - rank : 0;
        MPI_Sendrecv(&rank, 1, MPI_INT, peer, 0, &got, 1, MPI_INT, peer, 0, copy, MPI_STATUS_IGNORE);
        MPI_Barrier(group);
        if (half != MPI_COMM_NULL) MPI_Barrier(half), MPI_Comm_free(&half);
        MPI_Comm_free(&chain), MPI_Comm_free(&group);
        chain = next;
        if (rank) late = copy;
        else MPI_Comm_free(&copy);
    }
    return MPI_Finalize();
}
