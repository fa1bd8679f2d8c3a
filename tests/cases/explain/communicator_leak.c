// Each step makes a communicator and never frees it, until the library has no more and reports an
// internal error.
// trigger: abort
// suspects: 0
// says: \b6\d,?\d{3} communicators|\bleak|never freed|not freed
#include <mpi.h>

__attribute__((noinline)) int compute_forces(void) {
    int size;
    MPI_Comm private;
    MPI_Comm_dup(MPI_COMM_SELF, &private); // at: 0
    MPI_Comm_size(private, &size);
    return size;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (volatile int step = 0; rank == 0 && step < 70000; step++)
        compute_forces();        // at: 0
    MPI_Barrier(MPI_COMM_WORLD); // at: 1-5
    MPI_Finalize();
    return 0;
}
