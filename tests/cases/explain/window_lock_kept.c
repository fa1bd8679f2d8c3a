// One rank returns early with a window's exclusive lock and enters a barrier; the others need the
// lock.
// trigger: request
// suspects: 2
// says: rank 2[^.]*(holds|held|unlock)|(held|locked) by rank 2
// never: network|all on host
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) int take_task(MPI_Win queue, int is_idle) {
    int one = 1, task;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, queue);
    MPI_Fetch_and_op(&one, &task, MPI_INT, 0, 0, MPI_SUM, queue);
    MPI_Win_flush(0, queue);
    if (is_idle)
        return -1;
    MPI_Win_unlock(0, queue);
    return task;
}

int main(int argc, char **argv) {
    int rank, *next_task;
    MPI_Win queue;
    setenv("OMPI_MCA_osc", "pt2pt", 1); // Debian turns off the only component that works over TCP.
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &next_task, &queue);
    if (rank == 2)
        take_task(queue, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    puts("ready");
    fflush(stdout);
    if (rank > 3)
        take_task(queue, 0);     // at: 4-5
    MPI_Barrier(MPI_COMM_WORLD); // at: 0-3
    MPI_Win_free(&queue);
    MPI_Finalize();
    return 0;
}
