// Newton's method has no root to find on one rank, which spins while the others reduce.
// trigger: request
// suspects: 4
#include <math.h>
#include <mpi.h>
#include <stdio.h>

__attribute__((noinline)) double solve_pressure(double energy) {
    volatile double pressure = 1.0;
    while (!(fabs(pressure * pressure - energy) < 1e-9))
        pressure = (pressure + energy / pressure) / 2;
    return pressure;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 4) {
        puts("ready");
        fflush(stdout);
    }
    double peak = solve_pressure(rank == 4 ? -2.0 : 2.0);                       // at: 4
    MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD); // at: 0-3,5
    MPI_Finalize();
    return 0;
}
