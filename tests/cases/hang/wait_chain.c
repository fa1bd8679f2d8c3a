// One rank stalls in a halo exchange, and the wait spreads until all others have one stack.
// trigger: request
// suspects: 3
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((noinline)) void exchange_halos(int left, int right) {
    double edge = 1.0, halo[2];
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(&halo[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&halo[1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&edge, 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&edge, 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses); // at: 0-2,4-5
}

__attribute__((noinline)) void wait_for_device(void) {
    puts("ready");
    fflush(stdout);
    for (;;)
        sleep(1000); // at: 3
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    for (volatile int step = 0; step < 100; step++) {
        if (rank == 3 && step == 10)
            wait_for_device();       // at: 3
        exchange_halos(left, right); // at: 0-2,4-5
    }
    MPI_Finalize();
    return 0;
}
