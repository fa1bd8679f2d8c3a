// Communication patterns with one injected fault.
//   patterns PATTERN STYLE WORDS FAULT RANK STEP
// PATTERN  ring, halo, tree, rows or farm
// STYLE    how messages go: sendrecv, waitall, waitany, persistent or poll
// WORDS    the length of a message
// FAULT    none, sleep, spin, stop, collective, skip, finalize or tag, on that rank at that step
// Each step ends in a collective. The rank with the fault prints "fault: " and who is involved.
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 12, MOST_PEERS = 4, WORD_LIMIT = 1 << 18, WRONG_TAG = 999 };

static int rank, size, words, fault_rank, fault_step, step;
static const char *style, *fault;
static int out[WORD_LIMIT], in[MOST_PEERS][WORD_LIMIT];
static volatile long turns;

static bool is(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static bool strikes(const char *kind, int partner) {
    bool now = rank == fault_rank && step == fault_step && is(fault, kind);
    if (now) {
        printf("fault: %d,%d\n", rank, partner);
        fflush(stdout);
        fault = "none";
    }
    return now;
}

static int tag_for(int world_rank) {
    return strikes("tag", world_rank) ? WRONG_TAG : step;
}

__attribute__((noinline)) static void compute(void) {
    if (strikes("sleep", rank))
        for (;;)
            sleep(100); // sleeps
    if (strikes("spin", rank))
        for (;;)
            turns++;
    if (strikes("stop", rank))
        raise(SIGSTOP);
    if (strikes("finalize", rank)) {
        MPI_Finalize();
        exit(0);
    }
}

static void complete(int count, MPI_Request *requests) {
    int done = 0;
    for (int i = 0; is(style, "waitany") && i < count; i++)
        MPI_Waitany(count, requests, &done, MPI_STATUS_IGNORE);
    while (is(style, "poll") && !done)
        MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE); // waitall
}

// `first` and `stride` give the communicator's ranks in the world.
static void exchange(MPI_Comm comm, int first, int stride, int count, const int *to,
                     const int *from) {
    MPI_Request requests[2 * MOST_PEERS];
    bool persistent = is(style, "persistent");
    for (int i = 0; i < count; i++) {
        int tag = to[i] == MPI_PROC_NULL ? step : tag_for(first + stride * to[i]);
        if (is(style, "sendrecv")) {
            MPI_Sendrecv(out, words, MPI_INT, to[i], tag, in[i], words, MPI_INT, from[i], step,
                         comm, MPI_STATUS_IGNORE);
            continue;
        }
        (persistent ? MPI_Recv_init : MPI_Irecv)(in[i], words, MPI_INT, from[i], step, comm,
                                                 &requests[2 * i]);
        (persistent ? MPI_Send_init : MPI_Isend)(out, words, MPI_INT, to[i], tag, comm,
                                                 &requests[2 * i + 1]);
    }
    if (persistent)
        MPI_Startall(2 * count, requests);
    if (!is(style, "sendrecv"))
        complete(2 * count, requests);
    for (int i = 0; persistent && i < 2 * count; i++)
        MPI_Request_free(&requests[i]);
}

static void ring(MPI_Comm comm, int first, int stride) {
    int own, members;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &members);
    exchange(comm, first, stride, 1, &(int){(own + 1) % members},
             &(int){(own + members - 1) % members});
}

static void halo(void) {
    int left = rank ? rank - 1 : MPI_PROC_NULL, right = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
    exchange(MPI_COMM_WORLD, 0, 1, 2, (int[]){left, right}, (int[]){right, left});
}

static void tree(void) {
    int parent = (rank - 1) / 2;
    for (int child = 2 * rank + 1; child < size && child <= 2 * rank + 2; child++)
        MPI_Recv(in, words, MPI_INT, child, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank) {
        MPI_Send(out, words, MPI_INT, parent, tag_for(parent), MPI_COMM_WORLD);
        MPI_Recv(in, words, MPI_INT, parent, step, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE); // from parent
    }
    for (int child = 2 * rank + 1; child < size && child <= 2 * rank + 2; child++)
        MPI_Send(out, words, MPI_INT, child, tag_for(child), MPI_COMM_WORLD);
}

static void farm(void) {
    MPI_Status status;
    if (rank) {
        MPI_Send(out, words, MPI_INT, 0, tag_for(0), MPI_COMM_WORLD);
        MPI_Recv(in, words, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int served = 1; !rank && served < size; served++) {
        MPI_Recv(in, words, MPI_INT, MPI_ANY_SOURCE, step, MPI_COMM_WORLD, &status);
        MPI_Send(out, words, MPI_INT, status.MPI_SOURCE, step, MPI_COMM_WORLD);
    }
}

static void agree(MPI_Comm comm) {
    if (strikes("collective", rank))
        MPI_Barrier(comm); // other collective
    else if (!strikes("skip", rank))
        MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, comm); // usual collective
}

int main(int argc, char **argv) {
    MPI_Comm row;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char *pattern = argv[1];
    style = argv[2];
    words = (int)strtol(argv[3], NULL, 10);
    fault = argv[4];
    fault_rank = (int)strtol(argv[5], NULL, 10);
    fault_step = (int)strtol(argv[6], NULL, 10);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &row);
    MPI_Comm_set_name(row, "rows");
    for (step = 0; step < STEPS; step++) {
        compute();
        if (is(pattern, "ring"))
            ring(MPI_COMM_WORLD, 0, 1);
        else if (is(pattern, "rows"))
            ring(row, rank % 2, 2);
        else if (is(pattern, "halo"))
            halo();
        else
            (is(pattern, "tree") ? tree : farm)();
        if (step % 4 == 3)
            agree(is(pattern, "rows") ? row : MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
