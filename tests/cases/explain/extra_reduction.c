// Rank 0 alone logs a global size. That reduction pairs with the solver's, so the hang comes later.
// trigger: request
// suspects: 0
// says: global_size
#include <mpi.h>
#include <stdio.h>

__attribute__((noinline)) double global_size(void) {
    double cells = 100;
    MPI_Allreduce(MPI_IN_PLACE, &cells, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return cells;
}

__attribute__((noinline)) double residual_norm(void) {
    double norm = 1;
    MPI_Allreduce(MPI_IN_PLACE, &norm, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // at: 0
    return norm;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        printf("ready with %g cells\n", global_size());
    fflush(stdout);
    for (volatile int step = 0; step < 5; step++)
        residual_norm(); // at: 0
    MPI_Finalize();      // at: 1-5
    return 0;
}
