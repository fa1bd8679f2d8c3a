// The rank that the first argument names takes memory until it is killed. The others sleep.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEP = 1 << 20 };

static void *volatile kept;

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    while (rank == strtol(argv[1], NULL, 10))
        kept = memset(malloc(STEP), 1, STEP);
    for (;;)
        pause();
}
