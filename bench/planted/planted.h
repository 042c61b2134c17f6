// What the C++ programs share. `cases.txt` lists them, and explains the arguments.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OWN extern "C" __attribute__((noipa))
const int ROUNDS = 10;

static inline double now_ms() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

// Works for so many milliseconds by the clock, however many cores there are.
#define WORK(ms) for (double end = now_ms() + (ms); now_ms() < end;) for (volatile int i = 0; i < 2000; i = i + 1)
#define WORKER(name) OWN void name(double ms) { WORK(ms); }

WORKER(a) WORKER(b) WORKER(c) WORKER(d) WORKER(e) WORKER(f) WORKER(g) WORKER(h) WORKER(j) WORKER(k) WORKER(l) WORKER(m)

// Work in which no function stands out.
OWN void background(double ms) {
    void (*const all[])(double) = {a, b, c, d, e, f, g, h, j, k, l, m};
    for (auto function : all) function(ms / 12);
}

struct Case {
    const char *name;
    double amount, base;
    int who;
    bool is_fixed;
    double fault = is_fixed ? 0 : amount, began = now_ms();

    Case(char **words) : name(words[1]), amount(atof(words[2])), base(atof(words[3])), who(atoi(words[4])), is_fixed(atoi(words[5])) {}
    bool is(const char *other) const { return !strcmp(name, other); }
    // The milliseconds of one round on one of two workers, of which one has more to do.
    double uneven(int worker) const { return (1.5 * amount + (worker == who % 2 ? fault : -fault)) / ROUNDS; }
    void print_time() const { printf("%f\n", (now_ms() - began) / 1e3); }
};
