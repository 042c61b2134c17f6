/* With LIBRARY, an MPI that nobody knows, whose handles are no addresses. Without, its user. */
#ifdef LIBRARY
#include <string.h>

int PMPI_Get_library_version(char *text, int *length) {
    *length = strlen(strcpy(text, "Homemade MPI 1.0"));
    return 0;
}
int PMPI_Init(void *argc, void *argv) { return 0; }
int PMPI_Wait(long request, long status) { return request + status; }
int MPI_Init(void *argc, void *argv) __attribute__((weak, alias("PMPI_Init")));
int MPI_Wait(long request, long status) __attribute__((weak, alias("PMPI_Wait")));
#else
int MPI_Init(void *argc, void *argv), MPI_Wait(long request, long status);

int main(void) { return MPI_Init(0, 0) || MPI_Wait(40, 2) != 42; }
#endif
