// A library is given the solvers' communicator but synchronizes the world, while the writers wait
// for results.
// trigger: request
// suspects: 0-3 | 0-5 | 0-1,4-5
// says: MPI_Barrier
// says: COMM_WORLD|\bworld\b
// never: network|all on host
#include <mpi.h>
#include <stdio.h>

__attribute__((noinline)) double tune_transposes(MPI_Comm solvers) {
    double seconds = 1;
    MPI_Barrier(MPI_COMM_WORLD); // at: 0-3
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, solvers);
    return seconds;
}

int main(int argc, char **argv) {
    int rank;
    double field = 0;
    MPI_Comm team;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank < 4, rank, &team);
    puts("ready");
    fflush(stdout);
    if (rank < 4)
        field = tune_transposes(team); // at: 0-3
    if (rank < 2)
        MPI_Send(&field, 1, MPI_DOUBLE, rank + 4, 0, MPI_COMM_WORLD);
    if (rank >= 4)
        MPI_Recv(&field, 1, MPI_DOUBLE, rank - 4, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // at: 4-5
    MPI_Finalize();
    return 0;
}
