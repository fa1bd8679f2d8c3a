// One rank finds a bad value and ends the job through an error routine that calls MPI_Abort.
// trigger: abort
// suspects: 3
// status: 42
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static volatile int errors, checks;

__attribute__((noinline)) void fatal_error(const char *message) {
    fprintf(stderr, "error: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 42); // at: 3
    errors++;
}

__attribute__((noinline)) void check_density(double density) {
    if (density < 0)
        fatal_error("negative density"); // at: 3
    checks++;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 3)
        usleep(300000);
    check_density(rank == 3 ? -1.0 : 1.0); // at: 3
    MPI_Barrier(MPI_COMM_WORLD);           // at: 0-2,4-5
    MPI_Finalize();
    return 0;
}
