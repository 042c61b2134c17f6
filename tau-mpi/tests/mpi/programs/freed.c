/* Frees receives before their messages come, and cancels a send. */
#include <assert.h>
#include <mpi.h>

static int in[8][8], out[8];

/* Neither Open MPI nor MPICH cancels sends. So a request of our own marks the status before its own. */
static int query(void *before, MPI_Status *status) { return MPI_Status_set_cancelled(before, 1); }
static int release(void *unused) { return MPI_SUCCESS; }
static int cancel(void *unused, int is_complete) { return MPI_SUCCESS; }

int main(int count, char **words) {
    int rank;
    MPI_Request request;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 1; round <= 5; round++) {
        if (rank == 0) {
            MPI_Irecv(in[round], 8, MPI_INT, MPI_ANY_SOURCE, round, MPI_COMM_WORLD, &request);
            MPI_Request_free(&request);
            assert(request == MPI_REQUEST_NULL);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 1) MPI_Ssend(out, round, MPI_INT, 0, round, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }

    if (rank == 0) MPI_Recv(in[7], 8, MPI_INT, 1, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) {
        MPI_Request both[2];
        MPI_Status statuses[2];
        MPI_Issend(out, 7, MPI_INT, 0, 7, MPI_COMM_WORLD, &both[0]);
        MPI_Grequest_start(query, release, cancel, statuses, &both[1]);
        MPI_Grequest_complete(both[1]);
        MPI_Waitall(2, both, statuses);
    }

    MPI_Irecv(in[0], 8, MPI_INT, MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
    return MPI_Finalize();
}
