// The solver of src/main.rs in C++, instrumented as programs for TAU are.
//
//     mpicxx halo.cpp -o halo $(tau config --cflags --libs)
//     mpirun -np 4 tau run -- ./halo [STEPS [SIZE]]
#include <TAU.h>
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

template <class T> class Strip {
public:
    Strip(int width, bool is_top) : width_(width), cells_((width + 2) * width) {
        std::fill_n(cells_.begin(), width, is_top ? 1 : 0);
        next_ = cells_;
    }

    void exchange(int above, int below) {
        TAU_TYPE_STRING(type, CT(*this) + " void (int, int)");
        TAU_PROFILE("Strip::exchange()", type, TAU_FIELD);
        shift(1, above, width_ + 1, below, 1);
        shift(width_, below, 0, above, 2);
    }

    double stencil() {
        TAU_PROFILE("Strip::stencil()", CT(*this), TAU_FIELD);
        double change = 0;
        for (int row = 1; row <= width_; row++) {
            for (int at = row * width_ + 1; at < (row + 1) * width_ - 1; at++) {
                const T *cell = &cells_[at];
                next_[at] = (cell[-1] + cell[1] + cell[-width_] + cell[width_]) / 4;
                change += (next_[at] - *cell) * (next_[at] - *cell);
            }
        }
        cells_.swap(next_);
        return change;
    }

private:
    void shift(int edge, int to, int halo, int from, int tag) {
        int bytes = width_ * sizeof(T);
        MPI_Sendrecv(&cells_[edge * width_], bytes, MPI_BYTE, to, tag, &cells_[halo * width_],
                     bytes, MPI_BYTE, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }

    int width_;
    std::vector<T> cells_, next_;
};

int main(int argc, char **argv) {
    TAU_PROFILE("main()", "int (int, char **)", TAU_DEFAULT);
    TAU_INIT(&argc, &argv);
    int steps = argc > 1 ? std::atoi(argv[1]) : 50, width = argc > 2 ? std::atoi(argv[2]) : 128;
    if (steps < 0 || width < 3 || width > 30000) {
        std::fprintf(stderr, "usage: halo [STEPS [SIZE]], with a size from 3 to 30000\n");
        return 2;
    }
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    Strip<double> strip(width, rank == 0);
    double residual = 0;
    for (int step = 0; step < steps; step++) {
        strip.exchange(rank > 0 ? rank - 1 : MPI_PROC_NULL,
                       rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL);
        residual = strip.stencil();
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) std::printf("residual after %d steps: %.6f\n", steps, residual);
    return MPI_Finalize();
}
