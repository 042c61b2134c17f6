// Planted waits on the locks of the C++ library.
#include <chrono>
#include <future>
#include <mutex>
#include <thread>

namespace shop {
std::mutex stock;
int items;

__attribute__((noinline)) void sell() { std::lock_guard<std::mutex> guard(stock); items--; }

__attribute__((noinline)) std::future<void> count() {
    std::lock_guard<std::mutex> guard(stock);
    auto sale = std::async(std::launch::async, sell);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    return sale;
}
}

int main() { shop::count().get(); }
