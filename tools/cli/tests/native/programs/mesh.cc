// Has accessors to inline, a function that is both inlined and called, and an exception.
#include <vector>

#define APART __attribute__((noinline))

struct Mesh {
    std::vector<double> cells;
    double &at(int i) { return cells[i]; }
    APART double sum() {
        double sum = 0;
        for (int i = 0; i < 8; i++) sum += at(i);
        return sum;
    }
};

volatile int sink;
inline int both(int n) { return sink + n; }
int (*volatile pointer)(int) = both;

APART void parse() { throw 1; }
template <class T> APART void solve(T n) { sink = n; }

int main() {
    Mesh mesh{std::vector<double>(8)};
    for (int i = 0; i < 20000000; i++) {
        mesh.at(i % 8) = i;
        sink = mesh.sum() > 0;
    }
    for (int i = 0; i < 3; i++) {
        try {
            parse();
        } catch (int) {
        }
        solve(both(i) + pointer(i));
    }
}
