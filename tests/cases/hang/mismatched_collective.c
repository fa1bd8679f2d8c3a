// One rank takes a branch that broadcasts a large table, while the others enter a reduction.
// trigger: request
// suspects: 0
#include <mpi.h>
#include <stdio.h>

enum { ENTRIES = 1 << 19 };
static double table[ENTRIES];

__attribute__((noinline)) double finish_step(int table_is_stale) {
    double norm = 1.0;
    if (table_is_stale)
        MPI_Bcast(table, ENTRIES, MPI_DOUBLE, 0, MPI_COMM_WORLD);               // at: 0
    MPI_Allreduce(MPI_IN_PLACE, &norm, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // at: 1-5
    return norm;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        puts("ready");
        fflush(stdout);
    }
    finish_step(rank == 0); // at: 0-5
    MPI_Finalize();
    return 0;
}
