// One odd rank never reaches the odd ranks' reduction, and the even ranks wait in a world barrier.
// trigger: request
// suspects: 3
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((noinline)) void wait_for_forcing_data(void) {
    puts("ready");
    fflush(stdout);
    while (access("no-such-directory/forcing.dat", R_OK) != 0)
        sleep(1);
}

__attribute__((noinline)) double sum_energy(MPI_Comm component) {
    double energy = 1.0;
    MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, component); // at: 1,5
    return energy;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Comm component;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &component);
    if (rank == 3)
        wait_for_forcing_data(); // at: 3
    sum_energy(component);       // at: 1,5
    MPI_Barrier(MPI_COMM_WORLD); // at: 0,2,4
    MPI_Finalize();
    return 0;
}
