// CUDA programs with one planted fault each, for a GPU or for the stand-in in tools/cli/tests/gpu.
#include <cuda.h>
#include <stdint.h>

#include "planted.h"

WORKER(prepare_batch)

// A kernel that spins for as many nanoseconds as its argument says.
static const char PTX[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry train(.param .u64 length) { .reg .u64 end, now; .reg .pred early;\n"
    "ld.param.u64 end, [length]; mov.u64 now, %globaltimer; add.u64 end, end, now;\n"
    "again: mov.u64 now, %globaltimer; setp.lt.u64 early, now, end; @early bra again; ret; }\n";

OWN void launch_training(CUfunction kernel, double ms) {
    uint64_t length = ms * 1e6;
    void *arguments[] = {&length};
    if (cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr)) exit(1);
}

int main(int, char **words) {
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context)) return 1;
    if (cuModuleLoadData(&module, PTX) || cuModuleGetFunction(&kernel, module, "train")) return 1;
    const Case it(words);
    const int steps = 3 * ROUNDS;
    for (int i = 0; i < steps; i++) {
        // The fix prepares the next batch while the kernel runs.
        if (it.is("idle") && !it.is_fixed) prepare_batch(it.amount / steps);
        launch_training(kernel, (it.is("idle") ? it.amount : it.fault + it.base) / steps);
        if (it.is("idle") && it.is_fixed) prepare_batch(it.amount / steps);
        if (it.is("long-kernel")) background(it.base / steps);
        cuCtxSynchronize();
    }
    it.print_time();
}
