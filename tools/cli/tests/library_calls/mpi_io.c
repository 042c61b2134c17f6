/* Two ranks share a file through MPI-IO. Rank 0 also writes one by itself. */
#include <mpi.h>
#include <stdio.h>

#define OWN __attribute__((noinline)) static void
static char data[8 << 20];

OWN share(int rank) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * 4000, data, 1000, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_read_at(file, 7900, data, 500, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

OWN log_rank(int rank) {
    FILE *file = fopen(rank ? "log.1" : "log.0", "w");
    fputs("done\n", file);
    fclose(file);
}

OWN write_alone(void) {
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, "alone.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (int i = 0; i < 100; i++) MPI_File_write_at(file, 0, data, sizeof data, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int count, char **words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    share(rank);
    log_rank(rank);
    if (rank == 0) write_alone();
    MPI_Finalize();
}
