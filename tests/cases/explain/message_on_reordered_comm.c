// Rank 1 sends on the world. Rank 4 receives on a communicator that numbers the ranks backwards, in
// which source 1 is rank 4 itself.
// trigger: request
// suspects: 1,4 | 4
// says: rank 1\b
// says: COMM_WORLD|(another|different|other) communicator
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int rank, seed = 7;
    MPI_Comm backwards;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
    if (rank == 1) {
        MPI_Send(&seed, 1, MPI_INT, 4, 9, MPI_COMM_WORLD);
        puts("ready");
        fflush(stdout);
    }
    if (rank == 4)
        MPI_Recv(&seed, 1, MPI_INT, 1, 9, backwards, MPI_STATUS_IGNORE); // at: 4
    MPI_Barrier(MPI_COMM_WORLD);                                         // at: 0-3,5
    MPI_Finalize();
    return 0;
}
