// C++ programs of one process, with one planted fault each.
#include <fcntl.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <mutex>
#include <thread>
#include <vector>

#include "planted.h"

WORKER(find_neighbours)
WORKER(relax)
WORKER(assemble)

OWN void build_rows(long rows, bool is_fixed) {
    char *volatile row = is_fixed ? new char[4096] : nullptr;
    for (long i = 0; i < rows; i++) {
        if (!is_fixed) row = new char[2048 + i % 64];
        row[0] = 1;
        if (!is_fixed) delete[] row;
    }
}

OWN void clear_scratch(long times, bool is_fixed) {
    const long size = 1 << 20;
    char *scratch = nullptr;
    for (long i = 0; i < times; i++) {
        if (!is_fixed || !scratch) scratch = (char *)mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (long at = 0; at < size; at += 4096) ((volatile char *)scratch)[at] = 0;
        if (!is_fixed) munmap(scratch, size);
    }
}

OWN void print_table(long lines, bool is_fixed) {
    std::ofstream out("table");
    for (long i = 0; i < lines; i++) {
        out.write("a row of the table\n", 19);
        if (!is_fixed) out.flush();
    }
}

OWN void load_settings(long times, bool is_fixed) {
    close(open("settings", O_CREAT | O_WRONLY, 0600));
    for (long i = 0; i < (is_fixed ? 1 : times); i++) close(open("settings", O_RDONLY));
}

OWN void save_snapshots(long megabytes) {
    static char block[1 << 20];
    int file = open("snapshot", O_CREAT | O_WRONLY, 0600);
    for (long i = 0; i < megabytes; i++) pwrite(file, block, sizeof block, 0);
}

// The other end is a shell that sleeps.
OWN void await_reply(double ms) {
    char command[64], reply;
    snprintf(command, sizeof command, "sleep %f; echo", ms / 1e3);
    FILE *pipe = popen(command, "r");
    read(fileno(pipe), &reply, 1);
    pclose(pipe);
}

std::mutex table_lock;

OWN void update_table(double ms, bool is_fixed) {
    if (is_fixed) WORK(ms);
    std::lock_guard<std::mutex> guard(table_lock);
    if (!is_fixed) WORK(ms);
}

OWN void accumulate(double ms, bool is_fixed) {
    if (is_fixed) WORK(ms);
#pragma omp critical
    if (!is_fixed) WORK(ms);
}

// It does a fixed amount of work, so it takes longer on a shared CPU.
OWN void integrate(long steps) {
    for (volatile long step = 0; step < steps; step = step + 1) {}
}

template <class Job> void on_two_threads(Job job) {
    std::thread other(job, 1);
    job(0);
    other.join();
}

// Returns whether the case has done its own background work.
bool run_parallel(const Case &it) {
    const double round = it.base / ROUNDS;
    if (it.is("lock")) {
        on_two_threads([&](int) {
            for (int i = 0; i < ROUNDS; i++) update_table(it.amount / ROUNDS, it.is_fixed), background(round / 4);
        });
    } else if (it.is("barrier")) {
        pthread_barrier_t barrier;
        pthread_barrier_init(&barrier, nullptr, 2);
        on_two_threads([&](int thread) {
            for (int i = 0; i < ROUNDS; i++) relax(it.uneven(thread)), background(round), pthread_barrier_wait(&barrier);
        });
    } else if (it.is("bound")) {
        std::thread first(integrate, it.amount), second(integrate, it.amount);
        first.join();
        second.join();
    } else if (!strncmp(it.name, "omp-", 4)) {
        for (int i = 0; i < ROUNDS; i++) {
            if (it.is("omp-serial")) assemble(2 * it.fault / ROUNDS);
#pragma omp parallel num_threads(2)
            {
                if (it.is("omp-serial")) assemble((it.amount - it.fault) / ROUNDS);
                if (it.is("omp-uneven")) relax(it.uneven(omp_get_thread_num()));
                if (it.is("omp-critical")) accumulate(it.amount / ROUNDS, it.is_fixed);
                background(it.is("omp-even") ? round + it.amount / ROUNDS : round);
            }
        }
    } else {
        return false;
    }
    return true;
}

int main(int, char **words) {
    const Case it(words);
    if (it.is("bound") && !it.is_fixed) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof one, &one);
    }
    if (it.is("hot")) find_neighbours(it.fault);
    if (it.is("churn")) build_rows(it.amount, it.is_fixed);
    if (it.is("new-pages")) clear_scratch(it.amount, it.is_fixed);
    if (it.is("tiny-writes")) print_table(it.amount, it.is_fixed);
    if (it.is("opens")) load_settings(it.amount, it.is_fixed);
    if (it.is("much-io")) save_snapshots(it.fault);
    if (it.is("slow-input")) await_reply(it.fault);
    if (!run_parallel(it)) background(it.base + (it.is("flat") ? it.amount : 0));
    it.print_time();
}
