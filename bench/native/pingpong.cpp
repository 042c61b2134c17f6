// What the wrapper adds to the send of a zero-byte ping-pong. Usage: pingpong BATCHES CASE
//
// The rank sends to itself, because the latency between two cores varies by more than the cost that
// is being measured.
#include <mpi.h>

#include <cstdlib>
#include <cstring>

#include "measure.h"

#define ROUND(send)                                                           \
    [] {                                                                      \
        MPI_Request request;                                                  \
        PMPI_Irecv(nullptr, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &request);     \
        send(nullptr, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);                     \
        PMPI_Wait(&request, MPI_STATUS_IGNORE);                               \
    }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    Added send = added(std::atoi(argv[1]), ROUND(MPI_Send), ROUND(PMPI_Send));
    if (std::strcmp(std::getenv("TAU_GROUPS"), "message") == 0) {
        report(argv[2], send.floors, "x fenced floor", 2);
    } else {
        report(argv[2], send.ns, "ns", 3);
    }
    return MPI_Finalize();
}
