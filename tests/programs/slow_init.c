// A PMPI tool to preload after libatp. Its MPI_Init lasts until a file named "closed" exists.
#include <mpi.h>
#include <unistd.h>

int MPI_Init(int *argc, char ***argv) {
    int result = PMPI_Init(argc, argv);
    while (access("closed", F_OK) != 0)
        usleep(10000);
    return result;
}
