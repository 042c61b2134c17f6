/* With LIBRARY, a layer with handles of its own over another MPI, as Open MPI's library for the
 * standard ABI is. Its statuses have eight ints, and it says ABI as its version of that ABI. The MPI
 * below it exports the symbols of Open MPI's own ABI, and a function that the layer lacks, which must
 * not get the layer's handles. Without LIBRARY, its user. */
#if defined BELOW
char ompi_mpi_comm_world[512], ompi_mpi_comm_null[512], ompi_mpi_byte[512];
int PMPI_Get_count(void *status, char *type, int *count) { return *count = *type; }
#elif defined LIBRARY
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#define WORLD(comm) if (comm != 0x101) abort()

__attribute__((constructor)) static void load(void) { dlopen("./below.so", RTLD_NOW | RTLD_GLOBAL); }
#ifdef ABI
int PMPI_Abi_get_version(int *major, int *minor) { return *major = ABI, *minor = 0; }
#endif
int PMPI_Get_library_version(char *text, int *length) { return *length = strlen(strcpy(text, NAME)), 0; }
int PMPI_Init(void *argc, void *argv) { return 0; }
int PMPI_Initialized(int *flag) { return *flag = 1, 0; }
int PMPI_Finalized(int *flag) { return *flag = 0; }
int PMPI_Comm_rank(long comm, int *rank) { WORLD(comm); return *rank = 0; }
int PMPI_Comm_size(long comm, int *size) { WORLD(comm); return *size = 1, 0; }
int PMPI_Irecv(void *data, int count, long type, int from, int tag, long comm, long *request) {
    return *request = 0x1000 + tag, 0;
}
int PMPI_Waitall(int count, long *requests, int (*statuses)[8]) {
    for (int i = 0; i < count; i++) {
        if (statuses) memset(statuses[i], 0, sizeof *statuses), statuses[i][1] = requests[i] - 0x1000;
        requests[i] = 0x180;
    }
    return 0;
}
int MPI_Init() __attribute__((weak, alias("PMPI_Init")));
int MPI_Irecv() __attribute__((weak, alias("PMPI_Irecv")));
int MPI_Waitall() __attribute__((weak, alias("PMPI_Waitall")));
#else
int MPI_Init(void *, void *), MPI_Irecv(void *, int, long, int, int, long, long *);
int MPI_Waitall(int, long *, void *);

int main(void) {
    long requests[40];
    MPI_Init(0, 0);
    for (int tag = 0; tag < 40; tag++) MPI_Irecv(0, 0, 0x247, 0, tag, 0x101, requests + tag);
    return MPI_Waitall(40, requests, 0);
}
#endif
