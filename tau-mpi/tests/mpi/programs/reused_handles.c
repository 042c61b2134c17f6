/* Threads send to their own rank, so that one often gets the handle of a receive that another is just completing. */
#include <mpi.h>
#include <pthread.h>

static void *exchange(void *tag) {
    for (int i = 0, in, out = 0; i < 10000; i++) {
        MPI_Request requests[2];
        MPI_Irecv(&in, 1, MPI_INT, 0, *(int *)tag, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_INT, 0, *(int *)tag, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[3];
    int provided, tags[3] = {1, 2, 3};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, exchange, &tags[i]);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    return MPI_Finalize();
}
