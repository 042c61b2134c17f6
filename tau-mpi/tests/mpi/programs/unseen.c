/* A communicator is freed and made anew past the wrappers, as Open MPI's Fortran bindings do. The
 * new one gets the old handle, with the ranks reversed. */
#include <mpi.h>

int main(int argc, char **argv) {
    int rank, all[2];
    MPI_Comm comm;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &comm);
    PMPI_Comm_free(&comm);
    PMPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    MPI_Gather(&rank, 1, MPI_INT, all, 1, rank == 1 ? MPI_INT : MPI_DATATYPE_NULL, 0, comm);
    return MPI_Finalize();
}
