// Ranks close every inherited descriptor and reuse the numbers for files that must stay intact.
// trigger: none
// status: 0
// output: damaged files 0
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FILES = 32 };
static const char record[] = "step 1 energy 0.5\n";

static int is_intact(int descriptor) {
    char contents[2 * sizeof record];
    return lseek(descriptor, 0, SEEK_CUR) == 0 &&
           read(descriptor, contents, sizeof contents) == sizeof record &&
           memcmp(contents, record, sizeof record) == 0;
}

int main(int argc, char **argv) {
    int rank, files[FILES], damaged = 0;
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        close(descriptor);
    for (int i = 0; i < FILES; i++) {
        files[i] = fileno(tmpfile());
        damaged += pwrite(files[i], record, sizeof record, 0) != sizeof record;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sleep(1);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    for (int i = 0; i < FILES; i++)
        damaged += !is_intact(files[i]);
    if (rank == 0)
        printf("damaged files %d\n", damaged);
    return damaged != 0;
}
