// Makes the mistake that its argument names, on 4 ranks. Each rank prints "ready" before it does.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { LARGE = 100000 };
static int rank, size;
static double given[4 * LARGE], taken[4 * LARGE];

static void wrong_leader(void) {
    MPI_Comm half, bridge;
    MPI_Comm_split(WORLD, rank / 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 3 : 0, 5, &bridge); // bridges
}

static void neighbour_counts(void) {
    MPI_Comm ring;
    MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
    int counts[] = {4, rank == 1 ? 6 : 4}, expected[] = {4, 4}, places[] = {0, 4};
    MPI_Neighbor_alltoallv(given, counts, places, MPI_DOUBLE, taken, expected, places, MPI_DOUBLE,
                           ring);
}

static void wrong_root(void) {
    MPI_Scatter(given, 1, MPI_DOUBLE, taken, 1, MPI_DOUBLE, rank == 0 ? 1 : 0, WORLD); // scatters
}

static void never_started(void) {
    MPI_Request request;
    if (rank == 0)
        MPI_Send_init(given, 1, MPI_DOUBLE, 1, 8, WORLD, &request); // prepares
    if (rank == 1)
        MPI_Recv(taken, 1, MPI_DOUBLE, 0, 8, WORLD, MPI_STATUS_IGNORE);
}

static void skipped_ibarrier(void) {
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_name(copy, "solver");
    if (rank == 3)
        pause();
    MPI_Ibarrier(copy, &request); // starts a barrier
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void *reduce(void *unused) {
    MPI_Allreduce(given, taken, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    return NULL;
}

// The other ranks stay away, so that both threads are sure to be in their calls at once.
static void two_threads(void) {
    pthread_t thread;
    if (rank != 0)
        pause();
    pthread_create(&thread, NULL, reduce, NULL);
    MPI_Barrier(WORLD);
}

// More messages than the record holds, each with a tag of its own.
static void flood(void) {
    enum { MESSAGES = 3000 };
    for (int tag = 0; tag < MESSAGES && rank == 0; tag++) {
        MPI_Request request;
        MPI_Isend(given, 0, MPI_DOUBLE, 1, 3 * tag, WORLD, &request);
        MPI_Request_free(&request);
    }
    if (rank == 1)
        MPI_Recv(taken, 1, MPI_DOUBLE, 0, 1, WORLD, MPI_STATUS_IGNORE);
}

// Rank 0 has something in each of its queues.
static void queues(void) {
    MPI_Request requests[3];
    if (rank == 0) {
        MPI_Irecv(taken, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1, WORLD, requests);
        MPI_Irecv(taken + 1, 2, MPI_DOUBLE, 2, 2, WORLD, requests + 1); // stays open
        MPI_Isend(given, LARGE, MPI_DOUBLE, 3, 3, WORLD, requests + 2); // stays unsent
        MPI_Waitall(3, requests, (MPI_Status[3]){0});
    }
    if (rank == 1) {
        MPI_Send(given, 1, MPI_DOUBLE, 0, 1, WORLD);
        MPI_Send(given, 3, MPI_DOUBLE, 0, 9, WORLD); // is never asked for
    }
}

static void request_leak(void) {
    for (int i = 0; rank == 2 && i < 60000; i++) {
        MPI_Request request;
        MPI_Recv_init(taken, 1, MPI_DOUBLE, 0, 0, WORLD, &request); // leaks
    }
    if (rank == 2) // in place of a library that has no more
        MPI_Comm_call_errhandler(WORLD, MPI_ERR_INTERN);
}

static const struct {
    const char *name;
    void (*make)(void);
} mistakes[] = {{"leader", wrong_leader},
                {"neighbours", neighbour_counts},
                {"root", wrong_root},
                {"unstarted", never_started},
                {"ibarrier", skipped_ibarrier},
                {"threads", two_threads},
                {"flood", flood},
                {"queues", queues},
                {"requests", request_leak}};

int main(int argc, char **argv) {
    int level;
    MPI_Init_thread(&argc, &argv,
                    strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    puts("ready");
    fflush(stdout);
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
        if (strcmp(argv[1], mistakes[i].name) == 0)
            mistakes[i].make();
    MPI_Barrier(WORLD);
    MPI_Finalize();
}
