// In an all-to-all, rank 1 expects rows from rank 4, whose own table says that it has none for it.
// trigger: request
// suspects: 1,4
// says: MPI_Ialltoallv
// says: ranks? (1 and )?4\b
// never: network|all on host
#include <mpi.h>
#include <stdio.h>

__attribute__((noinline)) double redistribute_rows(int rank) {
    static double outgoing[48], incoming[48];
    int sends[6], receives[6], offsets[6];
    for (int peer = 0; peer < 6; peer++) {
        sends[peer] = receives[peer] = 8;
        offsets[peer] = 8 * peer;
    }
    if (rank == 4)
        sends[1] = 0;
    MPI_Request request;
    MPI_Ialltoallv(outgoing, sends, offsets, MPI_DOUBLE, incoming, receives, offsets, MPI_DOUBLE,
                   MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // at: 1
    return incoming[0];
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    puts("ready");
    fflush(stdout);
    redistribute_rows(rank);     // at: 1
    MPI_Barrier(MPI_COMM_WORLD); // at: 0,2-5
    MPI_Finalize();
    return 0;
}
