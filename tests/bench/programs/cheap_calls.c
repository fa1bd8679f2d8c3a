// Prints the nanoseconds per call of MPI's cheapest calls, in the best of many batches. With an
// argument it asks for MPI_THREAD_MULTIPLE.
#include <mpi.h>
#include <stdio.h>

enum { BATCHES = 200, TURNS = 500 };

static void message_to_self(void) {
    int sent = 1, received;
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&sent, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void probe(void) {
    int found;
    MPI_Iprobe(0, 7, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static MPI_Request pending;

static void test(void) {
    int done;
    MPI_Test(&pending, &done, MPI_STATUS_IGNORE);
}

static void reduce(void) {
    double own = 1, sum;
    MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static double best_time(void (*turn)(void), int calls) {
    double best = 1;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int i = 0; i < TURNS; i++)
            turn();
        double time = MPI_Wtime() - start;
        best = time < best ? time : best;
    }
    return best * 1e9 / TURNS / calls;
}

int main(int argc, char **argv) {
    int level;
    MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    printf("Irecv+Isend+Waitall %f\n", best_time(message_to_self, 3));
    printf("Iprobe %f\n", best_time(probe, 1));
    printf("Allreduce %f\n", best_time(reduce, 1));
    MPI_Irecv(&level, 1, MPI_INT, 0, 8, MPI_COMM_WORLD, &pending);
    printf("Test %f\n", best_time(test, 1));
    MPI_Cancel(&pending);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
