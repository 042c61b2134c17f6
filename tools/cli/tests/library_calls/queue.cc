// A queue that is nearly always full. With APART, its wait and its signal are in different functions.
#include <condition_variable>
#include <mutex>
#include <thread>

constexpr int items = 40;
std::mutex mutex;
std::condition_variable has_item, has_room;
int length;

#ifdef APART
__attribute__((noinline)) void make_room(std::unique_lock<std::mutex> &lock) {
    has_room.wait(lock, [] { return length < 2; });
}
#else
#define make_room(lock) has_room.wait(lock, [] { return length < 2; })
#endif

void push() {
    std::unique_lock<std::mutex> lock(mutex);
    make_room(lock);
    length++;
    has_item.notify_one();
}

void pop() {
    std::unique_lock<std::mutex> lock(mutex);
    has_item.wait(lock, [] { return length > 0; });
    length--;
    lock.unlock();
    has_room.notify_one();
}

int main() {
    std::thread consumer([] {
        for (int item = 0; item < items; item++) pop(), std::this_thread::sleep_for(std::chrono::milliseconds(5));
    });
    for (int item = 0; item < items; item++) push();
    consumer.join();
}
