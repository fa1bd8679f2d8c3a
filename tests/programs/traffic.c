// Sends messages round a ring in ways that strain the recorder's tables, and prints how many bytes
// it gave to MPI_Sendrecv.
//   traffic THREADS [hang]     with "hang", the last rank then sleeps, and rank 0 waits for it
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MESSAGES = 40, THREAD_LIMIT = 100 };
static int rank, size, next, previous, threads;
static pthread_barrier_t together;

static long exchange(MPI_Datatype type) {
    static char out[1024], in[1024];
    int bytes;
    MPI_Type_size(type, &bytes);
    MPI_Sendrecv(out, 3, type, next, 0, in, 3, type, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return 3L * bytes;
}

// Each derived type is likely to get the handle of the one before.
static long exchange_types(void) {
    long bytes = exchange(MPI_CHAR) + exchange(MPI_LONG_DOUBLE) + exchange(MPI_SHORT_INT) +
                 exchange(MPI_2INT) + exchange(MPI_DOUBLE_PRECISION);
    for (int blocks = 1; blocks < 6; blocks++) {
        MPI_Datatype gapped;
        MPI_Type_vector(blocks, 1, 2, MPI_DOUBLE, &gapped);
        MPI_Type_commit(&gapped);
        bytes += exchange(gapped);
        MPI_Type_free(&gapped);
    }
    return bytes;
}

// The MPI checker follows neither arrays of requests nor persistent ones.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
static void crowd(int tag) {
    int in[MESSAGES], done, indices[2 * MESSAGES];
    MPI_Request requests[2 * MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Irecv(&in[i], 1, MPI_INT, i % 2 ? previous : MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                  &requests[i]);
        (i % 3 ? MPI_Isend : MPI_Issend)(&rank, 1, MPI_INT, next, tag, MPI_COMM_WORLD,
                                         &requests[MESSAGES + i]);
    }
    for (done = 0; !done;)
        MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    MPI_Waitany(4, requests, &done, MPI_STATUS_IGNORE);
    MPI_Testsome(2 * MESSAGES, requests, &done, indices, MPI_STATUSES_IGNORE);
    MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
}

static void repeat(int tag) {
    int in;
    MPI_Request requests[2];
    MPI_Recv_init(&in, 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(&rank, 1, MPI_INT, next, tag, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); // which finds them inactive
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static void *work(void *tag) {
    int found;
    MPI_Iprobe(previous, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    pthread_barrier_wait(&together);
    if (*(int *)tag <= 3) {
        crowd(*(int *)tag);
        repeat(*(int *)tag);
    }
    return NULL;
}

int main(int argc, char **argv) {
    int level, tags[THREAD_LIMIT] = {1};
    pthread_t workers[THREAD_LIMIT];
    threads = (int)strtol(argv[1], NULL, 10);
    MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    printf("%ld bytes\n", exchange_types());
    pthread_barrier_init(&together, NULL, threads);
    for (int i = 1; i < threads; i++) {
        tags[i] = i + 1;
        pthread_create(&workers[i], NULL, work, &tags[i]);
    }
    work(tags);
    for (int i = 1; i < threads; i++)
        pthread_join(workers[i], NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("done\n");
    fflush(stdout);
    if (argc > 2 && rank == size - 1)
        pause();
    if (argc > 2 && rank == 0)
        MPI_Recv(&level, 1, MPI_INT, previous, 999, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
