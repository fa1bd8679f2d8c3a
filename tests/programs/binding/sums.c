// Reaches MPI_Allreduce in several ways. It is a program, or a plugin for host.c.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

typedef __typeof__(MPI_Allreduce) allreduce;

static allreduce *volatile in_data = MPI_Allreduce;
static allreduce *const volatile in_constant = MPI_Allreduce;
static allreduce *volatile taken_early;

__attribute__((constructor)) static void take_address(void) {
    taken_early = MPI_Allreduce;
#ifdef START_WHEN_LOADED
    MPI_Init(NULL, NULL);
#endif
}

int start(void) {
    int started;
    MPI_Initialized(&started);
    return started ? 0 : MPI_Init(NULL, NULL);
}

// Makes four calls, and returns four times the number of ranks.
int sum(void) {
    int one = 1, parts[4];
    MPI_Allreduce(&one, &parts[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    in_data(&one, &parts[1], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    in_constant(&one, &parts[2], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    taken_early(&one, &parts[3], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return in_data == taken_early ? parts[0] + parts[1] + parts[2] + parts[3] : -1;
}

#if MPI_VERSION >= 4
int large_sum(void) {
    int one = 1, total;
    MPI_Allreduce_c(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return total;
}
#endif

int stop(void) {
    return MPI_Finalize();
}

int main(void) {
    start();
    dprintf(STDOUT_FILENO, "sum %d\n", sum());
    return stop();
}
