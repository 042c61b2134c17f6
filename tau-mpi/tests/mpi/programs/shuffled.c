/* A stand-in for a large job, with the standard ABI. Like Open MPI, it translates a rank by searching the
   other group. Rank r of its one derived communicator has the world rank r^7, modulo a prime. */
#include <stdio.h>
#include <stdlib.h>

#define RANKS 20011
#define WORLD 0x101
#define SHUFFLED 0x1000

#ifdef LIBRARY
typedef struct {
    int size, ranks[];
} Group;

static long compared;

static Group *group_of(long comm) {
    Group *group = malloc(sizeof(int) * (RANKS + 1));
    group->size = RANKS;
    for (long r = 0; r < RANKS; r++)
        group->ranks[r] = comm == WORLD ? r : r * r * r * r % RANKS * r * r * r % RANKS;
    return group;
}

static int search(Group *group, int rank) {
    for (int index = 0; index < group->size; index++, compared++)
        if (group->ranks[index] == rank)
            return index;
    return -32766;
}

int PMPI_Abi_get_version(int *major, int *minor) { return *major = 1, *minor = 0; }
int PMPI_Initialized(int *flag) { return *flag = 1, 0; }
int PMPI_Finalized(int *flag) { return *flag = 0; }
int PMPI_Comm_group(long comm, Group **group) { return *group = group_of(comm), 0; }
int PMPI_Group_free(Group **group) { return free(*group), 0; }
int PMPI_Group_size(Group *group, int *size) { return *size = group->size, 0; }
int PMPI_Group_rank(Group *group, int *rank) { return *rank = search(group, atoi(getenv("PMI_RANK"))), 0; }
int PMPI_Comm_rank(long comm, int *rank) { return PMPI_Group_rank(group_of(comm), rank); }
int PMPI_Comm_size(long comm, int *size) { return *size = RANKS, 0; }
int PMPI_Comm_split(long comm, int colour, int key, long *new) { return *new = SHUFFLED, 0; }
int PMPI_Send(void *data, int count, long type, int to, int tag, long comm) { return 0; }

int PMPI_Group_incl(Group *group, int count, int *ranks, Group **part) {
    *part = malloc(sizeof(int) * (count + 1));
    for ((*part)->size = count; count--;)
        (*part)->ranks[count] = group->ranks[ranks[count]];
    return 0;
}

int PMPI_Group_translate_ranks(Group *from, int count, int *ranks, Group *to, int *found) {
    while (count--)
        found[count] = search(to, from->ranks[ranks[count]]);
    return 0;
}

int MPI_Comm_split() __attribute__((alias("PMPI_Comm_split")));
int MPI_Send() __attribute__((alias("PMPI_Send")));
long comparisons(void) { return compared; }
#else
int MPI_Comm_split(long, int, int, long *), MPI_Send(void *, int, long, int, int, long), PMPI_Comm_rank(long, int *);
long comparisons(void);

int main(void) {
    long comm;
    int rank;
    MPI_Comm_split(WORLD, 0, 0, &comm);
    PMPI_Comm_rank(comm, &rank);
    for (int step = 0; step < 1000; step++)
        MPI_Send(0, 0, 0, rank + 1, 0, comm);
    printf("%ld\n", comparisons());
}
#endif
