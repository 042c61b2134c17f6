/* A CUDA program with known answers, for a GPU or for the stand-in. It needs no CUDA compiler.
 *
 * Usage: planted                 the steps that scripts/gpu checks
 *        planted launches N      N empty kernels; prints the nanoseconds that each took
 *        planted endless         kernels of 20 ms without end; prints how many have ended
 *        planted slowing N       20,000 empty kernels, then N of 100 ms at once; prints a line as the 20th ends
 *        planted flood           4,000 kernels of 0.2 ms, which fill the queue
 *        planted polling         a kernel of 400 ms, and queries until it has ended
 *        planted unfinished      exits while a kernel runs */
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MS 1000000ull
#define MB (1 << 20)
#define CHECK(call) do { CUresult result = call; if (result) fprintf(stderr, "%s: %d\n", #call, result), exit(1); } while (0)

/* A kernel that spins for as many nanoseconds as its argument says. */
#define SPIN(name) ".visible .entry " name "(.param .u64 length) { .reg .u64 end, now; .reg .pred early;\n" \
    "ld.param.u64 end, [length]; mov.u64 now, %globaltimer; add.u64 end, end, now;\n" \
    "again: mov.u64 now, %globaltimer; setp.lt.u64 early, now, end; @early bra again; ret; }\n"
#define HEAVY "_ZN6solver5heavyIfEEvm"
static const char PTX[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
    SPIN(HEAVY) SPIN("side") SPIN("light") SPIN("first_node") SPIN("second_node") SPIN("elsewhere");

static CUmodule module;
static CUstream a, b;
static CUevent heavy_done;
static CUdeviceptr field;
static void *pinned;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static CUfunction kernel(const char *name) {
    CUfunction function;
    CHECK(cuModuleGetFunction(&function, module, name));
    return function;
}

#define LAUNCH(function, grid, block, stream, length) \
    cuLaunchKernel(function, grid, 1, 1, block, 1, 1, 0, stream, (void *[]){&(uint64_t){length}}, NULL)

static CUcontext use_device(int device) {
    CUcontext context;
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, PTX));
    return context;
}

/* The device has nothing to do meanwhile, only because the step before has waited for it. */
static void prepare(void) {
    nvtxRangePushA("prepare");
    for (uint64_t end = now() + 20 * MS; now() < end;) {}
    nvtxRangePop();
}

static void step(void) {
    nvtxRangePushA("step");
    CHECK(cuMemcpyHtoDAsync(field, pinned, MB, a));
    CHECK(LAUNCH(kernel(HEAVY), 4, 32, a, 40 * MS));
    CHECK(cuEventRecord(heavy_done, a));
    CHECK(LAUNCH(kernel("side"), 1, 32, b, 5 * MS));
    CHECK(cuStreamWaitEvent(b, heavy_done, 0));
    CHECK(LAUNCH(kernel("light"), 1, 32, b, 5 * MS));
    CHECK(cuCtxSynchronize());
    nvtxRangePop();
}

void replay_graph(void) {
    CUgraph graph;
    CUgraphExec executable;
    CUfunction first = kernel("first_node"), second = kernel("second_node");
    CHECK(cuStreamBeginCapture(a, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(LAUNCH(first, 1, 1, a, 3 * MS));
    CHECK(LAUNCH(second, 1, 1, a, 3 * MS));
    CHECK(cuStreamEndCapture(a, &graph));
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    for (int round = 0; round < 3; round++) CHECK(cuGraphLaunch(executable, a));
    CHECK(cuStreamSynchronize(a));
}

void use_scratch(void) {
    CUdeviceptr scratch;
    CHECK(cuMemAlloc(&scratch, 4 * MB));
    CHECK(cuMemsetD8Async(scratch, 0, 4 * MB, NULL));
    CHECK(cuMemcpyDtoH(pinned, scratch, MB / 2));
    CHECK(cuMemFree(scratch));
}

void use_second_device(CUcontext first) {
    CUcontext second = use_device(1);
    CUdeviceptr block;
    CHECK(cuMemAlloc(&block, 2 * MB));
    CHECK(LAUNCH(kernel("elsewhere"), 1, 32, NULL, 5 * MS));
    CHECK(cuMemcpyPeer(field, first, block, second, MB));
    CHECK(cuCtxSynchronize());
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    int devices;
    CHECK(cuInit(0));
    CHECK(cuDeviceGetCount(&devices));
    CUcontext first = use_device(0);
    CUfunction light = kernel("light");
    CHECK(cuStreamCreate(&a, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamCreate(&b, CU_STREAM_NON_BLOCKING));
    if (!strcmp(mode, "launches")) {
        uint64_t launches = atoi(words[2]), began = now();
        for (uint64_t launch = 0; launch < launches; launch++) CHECK(LAUNCH(light, 1, 32, a, 0));
        CHECK(cuStreamSynchronize(a));
        return printf("%lu\n", (now() - began) / launches) < 0;
    }
    /* One stream always has work, so the newest record is never complete. */
    for (int ended = -1; !strcmp(mode, "endless"); ended++) {
        CHECK(LAUNCH(light, 1, 32, ended % 2 ? a : b, 20 * MS));
        CHECK(cuStreamSynchronize(ended % 2 ? b : a));
        printf("%d\n", ended + 1), fflush(stdout);
    }
    if (!strcmp(mode, "slowing")) {
        for (int at = 0; at < 20000; at++) CHECK(LAUNCH(light, 1, 32, a, 0));
        CHECK(cuStreamSynchronize(a));
        for (int at = 0; at < atoi(words[2]); at++) CHECK(LAUNCH(light, 1, 32, a, 100 * MS));
        nanosleep(&(struct timespec){2, 0}, NULL);
        puts("20"), fflush(stdout);
        return cuStreamSynchronize(a);
    }
    if (!strcmp(mode, "flood")) {
        for (int at = 0; at < 4000; at++) CHECK(LAUNCH(light, 1, 32, a, MS / 5));
        return cuStreamSynchronize(a);
    }
    if (!strcmp(mode, "unfinished")) return LAUNCH(light, 1, 32, a, 60000 * MS);

    CHECK(cuEventCreate(&heavy_done, CU_EVENT_DISABLE_TIMING));
    if (!strcmp(mode, "polling")) {
        CHECK(LAUNCH(light, 1, 32, a, 400 * MS));
        CHECK(cuEventRecord(heavy_done, a));
        while (cuEventQuery(heavy_done) == CUDA_ERROR_NOT_READY) nanosleep(&(struct timespec){0, MS / 10}, NULL);
        return 0;
    }
    CHECK(cuMemAlloc(&field, 8 * MB));
    CHECK(cuMemAllocHost(&pinned, MB));
    if (!LAUNCH(light, 1, 4096, a, 0)) return puts("a block that is too large was accepted");
    for (int round = 0; round < 10; round++) prepare(), step();
    replay_graph();
    use_scratch();
    if (devices > 1) use_second_device(first);
    printf("%d devices\n", devices);
}
