// Prints the nanoseconds per call of cheap MPI calls, in the median of many batches, so that a
// tracer's page faults and writing count. cheap_calls.c would make gigabytes of trace, and has
// calls that EZTrace 2.0 crashes in.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 41, TURNS = 2000 };

static int sent = 1, received;

static void send_and_receive(void) {
    MPI_Send(&sent, 1, MPI_INT, 0, 7, MPI_COMM_WORLD);
    MPI_Recv(&received, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void exchange(void) {
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&sent, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void reduce(void) {
    MPI_Allreduce(&sent, &received, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static struct kind {
    const char *name;
    void (*turn)(void);
    int calls;
    double times[BATCHES];
} kinds[] = {{"Send+Recv", send_and_receive, 2, {0}},
             {"Irecv+Isend+Waitall", exchange, 3, {0}},
             {"Allreduce", reduce, 1, {0}}};
enum { KINDS = sizeof kinds / sizeof *kinds };

static int order(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int batch = 0; batch < BATCHES; batch++)
        for (struct kind *kind = kinds; kind < kinds + KINDS; kind++) {
            double start = MPI_Wtime();
            for (int i = 0; i < TURNS; i++)
                kind->turn();
            kind->times[batch] = (MPI_Wtime() - start) / TURNS / kind->calls;
        }
    for (struct kind *kind = kinds; kind < kinds + KINDS; kind++) {
        qsort(kind->times, BATCHES, sizeof *kind->times, order);
        printf("%s %f\n", kind->name, kind->times[BATCHES / 2] * 1e9);
    }
    MPI_Finalize();
    return 0;
}
