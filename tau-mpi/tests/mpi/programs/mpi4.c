/* What MPI 4 added, on two ranks. It has a session, and never calls MPI_Init. */
#include <mpi.h>

int main(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Request request, both[2];
    int rank, out[12] = {0}, in[12];
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    int other = 1 - rank;

#ifndef OPEN_MPI
    if (rank == 0)
        MPI_Send_c(out, 3, MPI_INT, 1, 1, comm);
    else
        MPI_Recv_c(in, 12, MPI_INT, 0, 1, comm, MPI_STATUS_IGNORE);
    MPI_Count counts[2] = {2, 5};
    MPI_Aint offsets[2] = {0, 2};
    MPI_Allgatherv_c(out, counts[rank], MPI_INT, in, counts, offsets, MPI_INT, comm);
#endif

    MPI_Isendrecv(out, 2, MPI_INT, other, 2, in, 5, MPI_INT, other, 2, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Isendrecv_replace(out, 1, MPI_INT, other, 3, other, 3, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    if (rank == 0)
        MPI_Psend_init(out, 4, 3, MPI_INT, 1, 4, comm, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(in, 4, 3, MPI_INT, 0, 4, comm, MPI_INFO_NULL, &request);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&request);
        if (rank == 0) {
            MPI_Pready(3, request);
            MPI_Pready_range(0, 1, request);
            MPI_Pready_list(1, (int[]){2}, request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);

    /* The ranks start these in different orders. */
    MPI_Allreduce_init(out, in, 2, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &both[0]);
    MPI_Bcast_init(out + 4, 3, MPI_INT, 0, comm, MPI_INFO_NULL, &both[1]);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&both[rank]);
        MPI_Start(&both[other]);
        MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);

    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}
