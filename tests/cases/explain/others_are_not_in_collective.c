// Rank 5 leaves without the barrier. Ranks 3 and 4 have not reached it either: they wait for each
// other.
// trigger: request
// suspects: 3-5
// says: MPI_Recv
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int rank, flux = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    puts("ready");
    fflush(stdout);
    if (rank == 3 || rank == 4) {
        MPI_Recv(&flux, 1, MPI_INT, 7 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // at: 3-4
        MPI_Send(&flux, 1, MPI_INT, 7 - rank, 0, MPI_COMM_WORLD);
    }
    if (rank != 5)
        MPI_Barrier(MPI_COMM_WORLD); // at: 0-2
    MPI_Finalize();
    return 0;
}
