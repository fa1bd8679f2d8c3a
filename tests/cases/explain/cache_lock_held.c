// The rank that gets a kernel cache's file lock enters a barrier with it, and the rest wait for the
// lock.
// trigger: request
// suspects: 2
// says: kernels\.lock
// says: rank 2\b.{0,80}hold|held by rank 2
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

__attribute__((noinline)) int lock_cache(void) {
    int lock = open("kernels.lock", O_CREAT | O_RDWR, 0600);
    flock(lock, LOCK_EX); // at: 0-1,3-5
    return lock;
}

int main(int argc, char **argv) {
    int rank, lock = -1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 2)
        lock = lock_cache();
    MPI_Barrier(MPI_COMM_WORLD);
    puts("ready");
    fflush(stdout);
    if (rank != 2)
        lock = lock_cache();     // at: 0-1,3-5
    MPI_Barrier(MPI_COMM_WORLD); // at: 2
    close(lock);
    MPI_Finalize();
    return 0;
}
