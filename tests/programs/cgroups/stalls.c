// Makes progress at little cost until the file that the first argument names is there, and then
// stands still for good.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    puts("moving");
    fflush(stdout);
    while (access(argv[1], F_OK) != 0) {
        MPI_Barrier(MPI_COMM_SELF);
        usleep(20000);
    }
    for (;;)
        pause(); // stall
}
