// A threaded rank overruns a heap block, so free() aborts while it holds the arena lock.
// trigger: crash
// signal: SIGABRT
// suspects: 2
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { CELLS = 8192 };
static volatile int meshes_built;

static void *idle_logger(void *unused) {
    for (;;)
        pause();
    return unused;
}

__attribute__((noinline)) void rebuild_mesh(int ghost_cells) {
    volatile double *weights = malloc(CELLS * sizeof *weights);
    for (int i = 0; i < CELLS + ghost_cells; i++)
        weights[i] = 1.0;
    free((void *)weights); // at: 2
    meshes_built++;
}

int main(int argc, char **argv) {
    int rank, provided;
    pthread_t logger;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pthread_create(&logger, NULL, idle_logger, NULL);
    if (rank == 2)
        usleep(300000);
    rebuild_mesh(rank == 2 ? 4 : 0); // at: 2
    MPI_Barrier(MPI_COMM_WORLD);     // at: 0-1,3-5
    MPI_Finalize();
    return 0;
}
