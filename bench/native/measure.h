// Helpers for the two C++ benchmarks. A "floor" is the time of two fenced reads of the cycle
// counter.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <vector>

inline uint64_t fenced_read() {
#if defined(__x86_64__)
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

inline void two_fenced_reads() {
    uint64_t start = fenced_read();
    asm volatile("" : : "r"(fenced_read() - start));
}

template <class Work> double nanoseconds(Work work) {
    const int calls = 1000;
    auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; i++) work();
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - began;
    return taken.count() / calls;
}

struct Added {
    double ns, floors;
};

// How much longer `with` takes than `without`. They run alternately, so that drift in the machine's
// speed cancels out.
template <class With, class Without> Added added(int batches, With with, Without without) {
    std::vector<double> more, floors;
    for (int i = 0; i < batches; i++) {
        more.push_back(nanoseconds(with) - nanoseconds(without));
        floors.push_back(nanoseconds([] { two_fenced_reads(); }));
    }
    std::sort(more.begin(), more.end());
    std::sort(floors.begin(), floors.end());
    return {more[batches / 2], more[batches / 2] / floors[batches / 2]};
}

inline void report(const char *name, double measured, const char *unit, double target) {
    const char *verdict = measured <= target ? "met" : "MISSED";
    std::printf("%-58s %9.2f %-16s target %-6g %s\n", name, measured, unit, target, verdict);
}
