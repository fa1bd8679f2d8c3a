// One rank calls a callback that was never set, so the program counter itself is zero.
// trigger: crash
// signal: SIGSEGV
// suspects: 5
// status: 139
#include <mpi.h>
#include <unistd.h>

static double (*volatile source_term)(double);

static double uniform_heating(double time) {
    return 2 * time;
}

__attribute__((noinline)) double advance_heat(double heat, double time) {
    double source = source_term(time); // at: 5
    return heat + source;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 5)
        usleep(300000);
    else
        source_term = uniform_heating;
    double heat = advance_heat(rank, 0.5);                                      // at: 5
    MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // at: 0-4
    MPI_Finalize();
    return 0;
}
