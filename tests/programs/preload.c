// A user's own preloaded library, which is also a PMPI tool.
#include <mpi.h>
#include <stdio.h>

#pragma weak PMPI_Init
#pragma weak PMPI_Barrier

int MPI_Init(int *argc, char ***argv) {
    puts("tool saw MPI_Init");
    return PMPI_Init(argc, argv);
}

int MPI_Barrier(MPI_Comm comm) {
    puts("tool saw MPI_Barrier");
    fflush(stdout);
    return PMPI_Barrier(comm);
}
