// Kokkos's regions, kernels, fences, copies and allocations.
#include <Kokkos_Core.hpp>

namespace tools = Kokkos::Profiling;

int main(int count, char **words) {
    Kokkos::ScopeGuard guard(count, words);
    Kokkos::View<double *> x("x", 1000), y("y", 1000);
    uint32_t section;
    tools::createProfileSection("warm", &section);
    tools::startSection(section);
    for (int round = 0; round < 3; round++) {
        tools::pushRegion("solve");
        double sum = 0;
        Kokkos::parallel_for("fill", 1000, [=](int i) { x(i) = i; });
        Kokkos::parallel_reduce("dot", 1000, [=](int i, double &part) { part += x(i); }, sum);
        Kokkos::parallel_scan("offsets", 1000, [=](int i, double &part, bool) { part += x(i); });
        Kokkos::deep_copy(y, x);
        tools::popRegion();
    }
    tools::stopSection(section);
    tools::markEvent("converged");

    // A build for the host alone has no device, and names no fence. These are the calls that a build for CUDA makes.
    uint64_t fence;
    Kokkos::Tools::beginFence("before output", 0, &fence);
    Kokkos::Tools::endFence(fence);
    auto device = tools::make_space_handle("Cuda");
    tools::allocateData(device, "field", (void *)0x1000, 5000);
    tools::allocateData(device, "halo", (void *)0x9000, 300);
    tools::deallocateData(device, "field", (void *)0x1000, 5000);
}
