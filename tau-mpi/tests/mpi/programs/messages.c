/* Four ranks send to their right in every way that there is. A message with tag T holds T ints,
 * and each holds the sender's world rank. */
#include <assert.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
#define ROOM 64
#define OUT(tag) out, tag, MPI_INT, right, tag, WORLD
#define IN(tag) in[tag], ROOM, MPI_INT, left, tag, WORLD

static int rank, left, right, out[ROOM], in[ROOM][ROOM];

static void blocking(void) {
    static char space[4096];
    MPI_Request request;
    MPI_Status status;
    MPI_Buffer_attach(space, sizeof space);
    MPI_Bsend(OUT(1));
    MPI_Recv(in[1], ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Irecv(IN(2), &request);
    MPI_Ssend(OUT(2));
    MPI_Wait(&request, &status);
    assert(status.MPI_SOURCE == left && status.MPI_TAG == 2 && request == MPI_REQUEST_NULL);
    MPI_Sendrecv(out, 3, MPI_INT, right, 3, IN(3), MPI_STATUS_IGNORE);
    in[4][0] = rank;
    MPI_Sendrecv_replace(in[4], 4, MPI_INT, right, 4, MPI_ANY_SOURCE, 4, WORLD, &status);
}

/* Begins three messages from `tag` on, among some null requests. */
static void begin(int tag, MPI_Request *requests) {
    requests[0] = requests[7] = MPI_REQUEST_NULL;
    for (int i = 0; i < 3; i++) MPI_Irecv(IN(tag + i), &requests[1 + 2 * i]);
    for (int i = 0; i < 3; i++) MPI_Isend(OUT(tag + i), &requests[2 + 2 * i]);
}

static void waits_and_tests(void) {
    MPI_Request requests[8];
    MPI_Status statuses[8];
    int flag, index, count, indices[8];
    begin(5, requests);
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
    begin(8, requests);
    do MPI_Waitany(8, requests, &index, MPI_STATUS_IGNORE); while (index != MPI_UNDEFINED);
    begin(11, requests);
    do MPI_Waitsome(8, requests, &count, indices, statuses); while (count != MPI_UNDEFINED);
    begin(14, requests);
    do MPI_Testall(8, requests, &flag, statuses); while (!flag);
    begin(17, requests);
    do MPI_Testany(8, requests, &index, &flag, statuses); while (!flag || index != MPI_UNDEFINED);
    begin(20, requests);
    do MPI_Testsome(8, requests, &count, indices, MPI_STATUSES_IGNORE);
    while (count != MPI_UNDEFINED);
    begin(23, requests);
    for (int i = 0; i < 8; i++)
        do MPI_Test(&requests[i], &flag, MPI_STATUS_IGNORE); while (!flag);
}

/* The one tag that is used three times. */
static void persistent(void) {
    MPI_Request requests[2];
    MPI_Recv_init(IN(26), &requests[0]);
    MPI_Send_init(OUT(26), &requests[1]);
    for (int i = 0; i < 3; i++) {
        if (i) MPI_Startall(2, requests);
        else MPI_Start(&requests[0]), MPI_Start(&requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE); /* It is inactive. */
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void probes(void) {
    MPI_Request request;
    MPI_Message message;
    int flag;
    for (int tag = 27; tag <= 29; tag++) {
        MPI_Isend(OUT(tag), &request);
        MPI_Request_free(&request);
    }
    MPI_Mprobe(MPI_ANY_SOURCE, 27, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in[27], ROOM, MPI_INT, &message, MPI_STATUS_IGNORE);
    do MPI_Improbe(left, 28, WORLD, &flag, &message, MPI_STATUS_IGNORE); while (!flag);
    MPI_Imrecv(in[28], ROOM, MPI_INT, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Probe(left, 29, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(IN(29), MPI_STATUS_IGNORE);
}

static void *threaded(void *tag_address) {
    int tag = *(int *)tag_address;
    MPI_Request requests[2];
    MPI_Irecv(IN(tag), &requests[0]);
    MPI_Isend(OUT(tag), &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return NULL;
}

static void threads(void) {
    pthread_t threads[3];
    int tags[3] = {30, 31, 32};
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, threaded, &tags[i]);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

/* These go to other peers: 40 to the rank two away, and 41 to the other of each pair. */
static void communicators(void) {
    MPI_Comm half, copy, between, none;
    MPI_Request requests[2];
    MPI_Datatype spaced;
    int own, spread[80] = {rank};
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    MPI_Comm_split(WORLD, rank ? MPI_UNDEFINED : 0, 0, &none);
    MPI_Comm_idup(half, &copy, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Comm_set_name(copy, "copy of a half");
    MPI_Comm_rank(copy, &own);
    MPI_Type_vector(40, 1, 2, MPI_INT, &spaced);
    MPI_Type_commit(&spaced);
    MPI_Irecv(in[40], ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &requests[0]);
    MPI_Isend(spread, 1, spaced, 1 - own, 40, copy, &requests[1]);
    MPI_Comm_free(&copy); /* The requests outlive it. */
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&spaced);
    MPI_Intercomm_create(half, 0, WORLD, 3 - rank % 2, 99, &between);
    MPI_Sendrecv(out, 41, MPI_INT, own, 41, in[41], ROOM, MPI_INT, MPI_ANY_SOURCE, 41, between,
                 MPI_STATUS_IGNORE);
    assert(in[40][0] == (rank ^ 2) && in[41][0] == (rank ^ 1));
}

static int class_of(int code) {
    MPI_Error_class(code, &code);
    return code;
}

/* None of this is a message. */
static void nothing(void) {
    MPI_Request request;
    MPI_Status status;
    MPI_Comm lenient;
    int flag;
    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 50, WORLD);
    MPI_Recv(in[50], 1, MPI_INT, MPI_PROC_NULL, 50, WORLD, &status);
    assert(status.MPI_SOURCE == MPI_PROC_NULL);
    MPI_Irecv(IN(51), &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    assert(flag);
    /* Errors on the world stay fatal, so a question about a bad argument would end the job. */
    MPI_Comm_dup(WORLD, &lenient);
    MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
    assert(class_of(MPI_Send(out, 1, MPI_INT, 99, 52, lenient)) == MPI_ERR_RANK);
    assert(class_of(MPI_Send(out, 1, MPI_DATATYPE_NULL, right, 52, lenient)) == MPI_ERR_TYPE);
    assert(class_of(MPI_Bcast(out, 1, MPI_INT, 99, lenient)) == MPI_ERR_ROOT);
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    assert(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(WORLD, &rank);
    left = (rank + 3) % 4, right = (rank + 1) % 4;
    for (int i = 0; i < ROOM; i++) out[i] = rank;
    blocking(), waits_and_tests(), persistent(), probes(), threads(), communicators(), nothing();
    for (int tag = 1; tag <= 32; tag++) assert(in[tag][0] == left);
    return MPI_Finalize();
}
