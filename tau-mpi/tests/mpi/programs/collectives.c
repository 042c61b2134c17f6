/* Three ranks make each collective on a communicator that reverses them, first blocking and then
 * not, and go on to one-sided calls and MPI-IO. Arguments that MPI ignores are rubbish. */
#include <assert.h>
#include <mpi.h>

#define INT MPI_INT
#define NO_TYPE MPI_DATATYPE_NULL
#define BOTH(blocking, begin, ...)                 \
    blocking(__VA_ARGS__);                         \
    begin(__VA_ARGS__, &request);                  \
    MPI_Wait(&request, MPI_STATUS_IGNORE)

static int a[64], b[64], rank;

static void collectives(MPI_Comm comm) {
    MPI_Request request;
    int counts[] = {1, 2, 3}, offsets[] = {0, 8, 16}, byte_offsets[] = {0, 32, 64};
    int own = rank + 1, owns[] = {own, own, own}, is_root = rank == 0;
    MPI_Datatype types[] = {INT, INT, INT};
    BOTH(MPI_Barrier, MPI_Ibarrier, comm);
    BOTH(MPI_Bcast, MPI_Ibcast, a, 5, INT, 0, comm);
    BOTH(MPI_Reduce, MPI_Ireduce, is_root ? MPI_IN_PLACE : a, b, 2, INT, MPI_SUM, 0, comm);
    b[0] = 1;
    BOTH(MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, b, 3, INT, MPI_SUM, comm);
    assert(b[0] == 9);
    BOTH(MPI_Scan, MPI_Iscan, a, b, 1, INT, MPI_SUM, comm);
    BOTH(MPI_Exscan, MPI_Iexscan, a, b, 1, INT, MPI_SUM, comm);
    BOTH(MPI_Reduce_scatter, MPI_Ireduce_scatter, a, b, counts, INT, MPI_SUM, comm);
    BOTH(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, a, b, 2, INT, MPI_SUM, comm);
    if (is_root) {
        BOTH(MPI_Gather, MPI_Igather, MPI_IN_PLACE, 99, NO_TYPE, b, 2, INT, 0, comm);
        BOTH(MPI_Gatherv, MPI_Igatherv, a, own, INT, b, counts, offsets, INT, 0, comm);
        BOTH(MPI_Scatter, MPI_Iscatter, a, 2, INT, MPI_IN_PLACE, 99, NO_TYPE, 0, comm);
        BOTH(MPI_Scatterv, MPI_Iscatterv, a, counts, offsets, INT, b, own, INT, 0, comm);
    } else {
        BOTH(MPI_Gather, MPI_Igather, a, 2, INT, 0, 99, NO_TYPE, 0, comm);
        BOTH(MPI_Gatherv, MPI_Igatherv, a, own, INT, 0, 0, 0, NO_TYPE, 0, comm);
        BOTH(MPI_Scatter, MPI_Iscatter, 0, 99, NO_TYPE, b, 2, INT, 0, comm);
        BOTH(MPI_Scatterv, MPI_Iscatterv, 0, 0, 0, NO_TYPE, b, own, INT, 0, comm);
    }
    BOTH(MPI_Allgather, MPI_Iallgather, MPI_IN_PLACE, 0, NO_TYPE, b, 2, INT, comm);
    BOTH(MPI_Allgatherv, MPI_Iallgatherv, a, own, INT, b, counts, offsets, INT, comm);
    BOTH(MPI_Alltoall, MPI_Ialltoall, MPI_IN_PLACE, 0, NO_TYPE, b, 2, INT, comm);
    BOTH(MPI_Alltoallv, MPI_Ialltoallv, a, counts, offsets, INT, b, owns, offsets, INT, comm);
    BOTH(MPI_Alltoallw, MPI_Ialltoallw, a, counts, byte_offsets, types, b, owns, byte_offsets,
         types, comm);
}

static void one_sided(MPI_Comm comm) {
    MPI_Win window;
    int *memory, next = (rank + 1) % 3;
    MPI_Win_allocate(256, 4, MPI_INFO_NULL, comm, &memory, &window);
    MPI_Win_fence(0, window);
    a[0] = 7;
    MPI_Put(a, 3, INT, next, 0, 3, INT, window);
    MPI_Put(a, 3, INT, MPI_PROC_NULL, 0, 3, INT, window);
    MPI_Get(b, 5, INT, next, 8, 5, INT, window);
    MPI_Accumulate(a, 7, INT, next, 16, 7, INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    assert(memory[0] == 7);
    MPI_Win_free(&window);
}

/* Each rank has a file of 40 bytes, and tries to read past its end. */
static void files(void) {
    MPI_File file;
    char name[] = {'f', '0' + rank, 0};
    MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write(file, a, 10, INT, MPI_STATUS_IGNORE);
    b[0] = 0;
    MPI_File_read_at(file, 0, b, 64, INT, MPI_STATUS_IGNORE);
    assert(b[0] == 7);
    MPI_File_close(&file);
}

int main(int argc, char **argv) {
    MPI_Comm reversed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_rank(reversed, &rank);
    collectives(reversed), one_sided(reversed), files();
    return MPI_Finalize();
}
