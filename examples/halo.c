// A toy ring exchange with a bug: in step 3, rank 2 sends with the wrong tag.
//
//   mpicc -g -O2 halo.c -o halo
//   atp-run mpirun -np 6 ./halo &
//   atp-dump --hang
#include <mpi.h>

enum { CELLS = 100 };

static double edge[CELLS], halo[CELLS];

__attribute__((noinline)) static void exchange(int rank, int size, int step) {
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    int tag = rank == 2 && step == 3 ? step + 1 : step;
    MPI_Request request;
    MPI_Isend(edge, CELLS, MPI_DOUBLE, right, tag, MPI_COMM_WORLD, &request);
    MPI_Recv(halo, CELLS, MPI_DOUBLE, left, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < 10; step++) {
        exchange(rank, size, step);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
