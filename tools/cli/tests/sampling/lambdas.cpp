// Lambdas and a functor that GCC inlines and gives no symbols, and a template.

template <int K> __attribute__((noinline)) double step(long n) {
    double x = 1;
    for (long i = 0; i < n; i++) x = K / (x + 2.5);
    return x;
}

namespace {
struct Functor {
    double operator()(long n) const { // functor
        double x = 1;
        for (long i = 0; i < n; i++) x = 7 / (x + 9);
        return x;
    }
};
}

static double first(long n) {
    auto work = [](long n) { // short
        double x = 1;
        for (long i = 0; i < n; i++) x = 2 / (x + 3);
        return x;
    };
    return work(n);
}

int main(int count, char **) {
    auto work = [](auto n) { // long
        double x = 1;
        for (long i = 0; i < n; i++) x = 5 / (x + 7);
        return x;
    };
    const long steps = 10000000L * count;
    return first(steps) + work(3 * steps) + Functor()(steps) + step<3>(steps) < 0;
}
