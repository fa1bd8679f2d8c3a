// Rank 0 collects a result from every worker before it answers. Ranks 1-4 want the answer first.
// Rank 5 has no part in this and is rightly in the barrier.
// trigger: request
// suspects: 0-4 | 0-5
// says: ranks 1-4
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        puts("ready");
        fflush(stdout);
        for (int i = 0; i < 4; i++)
            MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE); // at: 0
        for (int worker = 1; worker <= 4; worker++)
            MPI_Send(&value, 1, MPI_INT, worker, 2, MPI_COMM_WORLD);
    } else if (rank <= 4) {
        MPI_Recv(&value, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // at: 1-4
        MPI_Send(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD); // at: 5
    MPI_Finalize();
    return 0;
}
