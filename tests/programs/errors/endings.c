// The last rank ends in the way that the argument names. Link it with a lazy absent().
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void absent(void);

int main(int argc, char **argv) {
    int rank, size;
    if (strcmp(argv[1], "before") == 0)
        MPI_Comm_rank(MPI_COMM_WORLD, &rank); // before
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    const char *way = rank == size - 1 ? argv[1] : "";
    if (strcmp(way, "symbol") == 0)
        absent(); // symbol
    if (strcmp(way, "system_call") == 0) {
        fputs("leaving\n", stderr);
        syscall(SYS_exit_group, 127);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    if (strcmp(way, "after") == 0)
        MPI_Barrier(MPI_COMM_WORLD); // after
    if (strcmp(way, "status") == 0) {
        fputs("finalized\n", stderr);
        while (argc > 2 && access(argv[2], F_OK) != 0)
            usleep(10000);
        puts("Error: no convergence");
        exit(3); // status
    }
    return 0;
}
