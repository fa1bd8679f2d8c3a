// One rank writes to a mapped checkpoint file beyond the end of that file.
// trigger: crash
// signal: SIGBUS
// suspects: 5
// status: 135
#include <mpi.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHECKPOINT_BYTES = 1 << 20 };

__attribute__((noinline)) void write_checkpoint(off_t file_bytes) {
    FILE *file = tmpfile();
    if (!file || ftruncate(fileno(file), file_bytes) != 0)
        MPI_Abort(MPI_COMM_WORLD, 2);
    volatile char *image = mmap(NULL, CHECKPOINT_BYTES, PROT_WRITE, MAP_SHARED, fileno(file), 0);
    image[CHECKPOINT_BYTES - 1] = 1; // at: 5
    munmap((void *)image, CHECKPOINT_BYTES);
    fclose(file);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 5)
        usleep(300000);
    write_checkpoint(rank == 5 ? 4096 : CHECKPOINT_BYTES); // at: 5
    MPI_Barrier(MPI_COMM_WORLD);                           // at: 0-4
    MPI_Finalize();
    return 0;
}
