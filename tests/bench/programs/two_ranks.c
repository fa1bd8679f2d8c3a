// Prints the nanoseconds per message of 8 bytes between two ranks, in the median of many batches:
// one way of a ping-pong, and in a stream with many messages under way.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 501, TURNS = 640, WINDOW = 64 };

static int rank;
static double data[WINDOW];

static void ping_pong(void) {
    for (int turn = 0; turn < TURNS; turn++)
        if (turn % 2 == rank)
            MPI_Send(data, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(data, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void stream(void) {
    MPI_Request requests[WINDOW];
    for (int turn = 0; turn < TURNS; turn += WINDOW) {
        for (int i = 0; i < WINDOW; i++)
            if (rank == 0)
                MPI_Isend(&data[i], 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &requests[i]);
            else
                MPI_Irecv(&data[i], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static int order(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *name, void (*batch)(void)) {
    double times[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        double start = MPI_Wtime();
        batch();
        times[i] = (MPI_Wtime() - start) / TURNS;
    }
    qsort(times, BATCHES, sizeof *times, order);
    if (rank == 0)
        printf("%s %f\n", name, times[BATCHES / 2] * 1e9);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    measure("ping-pong", ping_pong);
    measure("stream", stream);
    MPI_Finalize();
    return 0;
}
