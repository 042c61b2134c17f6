/* A CUDA program whose device waits for `prepare`, while other threads are busier.
 *
 * With -DLIBRARY it is a library of the driver's that starts a busy thread of its own. */
#include <cuda.h>
#include <pthread.h>
#include <stdint.h>

#define SPIN(steps) for (volatile uint64_t step = 0; step < steps; step++) {}

static void *bystander(void *unused) {
    for (;;) SPIN(1000)
}

#ifdef LIBRARY
void start_service(void) { pthread_create(&(pthread_t){0}, NULL, bystander, NULL); }
#else
void start_service(void);

static void prepare(void) { SPIN(200000000) }

int main(void) {
    CUcontext context;
    CUfunction kernel;
    cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
    cuModuleGetFunction(&kernel, NULL, "light");
    start_service();
    for (int thread = 0; thread < 2; thread++) pthread_create(&(pthread_t){0}, NULL, bystander, NULL);
    for (int round = 0; round < 2; round++) {
        if (round) prepare();
        cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&(uint64_t){1000}}, NULL);
    }
    return cuCtxSynchronize();
}
#endif
