// One rank writes through a null pointer three calls deep, inside an inlined function.
// trigger: crash
// signal: SIGSEGV
// suspects: 4
// status: 139
#include <mpi.h>
#include <unistd.h>

static double storage[8];
static double *volatile boundary = storage;
static volatile int faces_done, steps_done;

static inline void set_cell(double *cells, int index, double value) {
    cells[index] = value; // at: 4
}

__attribute__((noinline)) void apply_boundary(double value) {
    set_cell(boundary, 0, value); // at: 4
    faces_done++;
}

__attribute__((noinline)) void solve_step(double value) {
    apply_boundary(value); // at: 4
    steps_done++;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 4) {
        usleep(300000);
        boundary = NULL;
    }
    solve_step(rank);            // at: 4
    MPI_Barrier(MPI_COMM_WORLD); // at: 0-3,5
    MPI_Finalize();
    return 0;
}
