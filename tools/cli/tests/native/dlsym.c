/* Loads MPI as Julia does. It fails if MPI seems to be there before that, or if dlsym gets another caller. */
#define _GNU_SOURCE
#include <dlfcn.h>

int main(void) {
    if (dlsym(RTLD_DEFAULT, "MPI_Init") || !dlerror() || dlsym(RTLD_NEXT, "dlopen") != dlopen)
        return 1;
    void *mpi = dlopen("libmpi.so.40", RTLD_NOW | RTLD_LOCAL);
    ((int (*)(void *, void *))dlsym(mpi, "MPI_Init"))(0, 0);
    ((int (*)(void *))dlsym(mpi, "MPI_Barrier"))(dlsym(mpi, "ompi_mpi_comm_world"));
    return ((int (*)(void))dlsym(mpi, "MPI_Finalize"))();
}
