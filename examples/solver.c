// A toy solver with a bug: rank 4 never gets its grid.
//
//   mpicc -g -O2 solver.c -o solver
//   atp-run mpirun -np 6 ./solver
#include <mpi.h>
#include <stdlib.h>

enum { CELLS = 1000 };

static double *volatile grid;

static inline void store_cell(double *cells, int i, double value) {
    cells[i] = value;
}

__attribute__((noinline)) static void update_grid(int step) {
    for (int i = 0; i < CELLS; i++)
        store_cell(grid, i, step * 0.5);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 4)
        grid = calloc(CELLS, sizeof *grid);
    for (int step = 0; step < 10; step++) {
        update_grid(step);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
