// A PMPI tool that counts the calls of MPI_Allreduce.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static int calls;

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
    int result = PMPI_Allreduce(in, out, count, type, op, comm);
    calls++;
    return result;
}

int MPI_Finalize(void) {
    dprintf(STDOUT_FILENO, "tool %d\n", calls);
    return PMPI_Finalize();
}
