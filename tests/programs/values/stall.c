// Rank 1 never reaches the barrier: it sleeps, or with an argument it computes for ever.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __aarch64__
#define IN_VECTOR_REGISTER "+w"
#else
#define IN_VECTOR_REGISTER "+x"
#endif

static volatile int converged;

__attribute__((noinline)) static double iterate(double residual, int limit) {
    long sweeps = 0;
    while (!converged && residual > limit)
        __asm__ volatile("" : IN_VECTOR_REGISTER(residual), "+r"(sweeps));
    return residual + (double)sweeps;
}

__attribute__((noinline)) static int await_input(int block, const char *path) {
    while (access(path, F_OK) != 0)
        sleep(1000 + block); // SLEEPS
    return block;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    volatile int cells = 100 + rank;
    MPI_Barrier(MPI_COMM_WORLD);
    printf("ready\n");
    fflush(stdout);
    if (rank == 1)
        cells = argc > 1 ? (int)iterate(cells + 0.5, argc) : await_input(cells, argv[0] + 1);
    MPI_Barrier(MPI_COMM_WORLD); // WAITS
    MPI_Finalize();
    return 0;
}
