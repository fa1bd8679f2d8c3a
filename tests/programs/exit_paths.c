// The ways in which rank 1 may leave, by the first argument.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void finalize(void) {
    MPI_Finalize();
}

int main(int argc, char **argv) {
    int rank;
    const char *way = argv[1];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(way, "at_exit") == 0)
        return atexit(finalize);
    if (rank == 1)
        printf("cannot open input.dat\n");
    if (rank == 1 && strcmp(way, "_exit") == 0)
        _exit(5); // bare exit
    if (rank == 1 && strcmp(way, "exit") == 0)
        exit(4); // exit
    if (rank == 1 && strcmp(way, "return") == 0)
        return 6;
    if (strcmp(way, "all_abort") == 0 || (rank == 1 && strcmp(way, "abort") == 0))
        MPI_Abort(MPI_COMM_WORLD, 3); // abort
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 1;
}
