// Loops in a template, a macro and an OpenMP region. Each runs for the same CPU time.
#include <ctime>
#include <vector>

#define APART __attribute__((noinline))
#define FOR_ALL(i, cells) for (size_t i = 0; (i) < (cells).size(); (i)++)

template <class Cell> struct Grid {
    std::vector<Cell> cells = std::vector<Cell>(40000, 1);

    APART void divide(Cell divisor) {
        for (Cell &cell : cells) // divide
            cell = cell / divisor + 1;
    }
};

APART static double damp(double x) {
    return x / 3 + 1 / (x + 2);
}

APART static void damp_all(std::vector<double> &cells) {
    for (int turn = 0; turn < 20; turn++) {
        FOR_ALL(i, cells) { // macro
            cells[i] = damp(cells[i]);
        }
    }
}

APART static void share(double *cells, int count) {
#pragma omp parallel for num_threads(1) firstprivate(cells)
    for (int i = 0; i < count; i++) { // parallel
        double third = cells[i] / 3;
        cells[i] = third / (cells[i] + 1) + 1;
    }
}

template <class Kernel> static void run(Kernel kernel) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 6; clock() < end;)
        kernel();
}

int main(int argc, char **) {
    Grid<double> reals;
    Grid<long> integers;
    run([&] { reals.divide(argc + 2); });
    run([&] { integers.divide(argc + 2); });
    run([&] { damp_all(reals.cells); });
    run([&] { share(reals.cells.data(), (int)reals.cells.size()); });
}
