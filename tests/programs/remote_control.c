// An MPI job that the test steers. Each rank prints its pid and waits for the file that the first
// argument names. Then rank N does what the file says, "crash N", "exit N" or "abort N", or
// all finish. After "announce", each rank says that it is going on to finish.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int *volatile nowhere;

__attribute__((noinline)) static void await_order(const char *path, char *order, int size) {
    for (order[0] = '\0'; !strchr(order, '\n'); usleep(10000)) {
        FILE *file = fopen(path, "r");
        if (file && !fgets(order, size, file))
            order[0] = '\0';
        if (file)
            fclose(file);
    }
}

static int is_order(const char *order, const char *verb, int rank) {
    return strncmp(order, verb, strlen(verb)) == 0 &&
           strtol(order + strlen(verb), NULL, 10) == rank;
}

int main(int argc, char **argv) {
    int rank;
    char order[64];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d pid %d\n", rank, getpid());
    fflush(stdout);
    await_order(argv[1], order, sizeof order); // await
    volatile int step = 10 + rank / 4;
    if (is_order(order, "crash ", rank))
        *nowhere = step; // crash
    if (is_order(order, "exit ", rank))
        exit(0);
    if (is_order(order, "abort ", rank))
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (strcmp(order, "announce\n") == 0) {
        puts("going on");
        fflush(stdout);
    }
    MPI_Barrier(MPI_COMM_WORLD); // barrier
    MPI_Finalize();
    if (is_order(order, "late ", rank))
        *nowhere = step; // late crash
    return 0;
}
