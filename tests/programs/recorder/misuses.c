// Two ranks that hang by the mistake that the first argument names. Rank 1 makes it.
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int rank, words[2];

static void say_ready(void) {
    printf("rank %d ready\n", rank);
    fflush(stdout);
}

static void receive_from(int peer, int tag) {
    int word;
    MPI_Recv(&word, 1, MPI_INT, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void null_buffer(void) {
    MPI_Win window;
    MPI_Win_create(words, sizeof words, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    say_ready();
    if (rank == 1)
        MPI_Get(NULL, 2, MPI_INT, 0, 0, 2, MPI_INT, window);
    MPI_Win_fence(0, window);
}

static void shared_request(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 1)
        MPI_Irecv(words, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    say_ready();
#pragma omp parallel num_threads(2)
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void lost_probe(void) {
    if (rank == 0) {
        MPI_Send(words, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        say_ready();
        return;
    }
#pragma omp parallel num_threads(2)
    {
        MPI_Probe(0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp barrier
#pragma omp single
        say_ready();
        receive_from(0, 0);
    }
}

// Rank 0's other thread idles at a barrier, and both of rank 1's are in MPI.
static void threads(void) {
    say_ready();
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0)
            receive_from(!rank, 0);
        else if (rank == 1)
            MPI_Ssend(words, 1, MPI_INT, 0, 9, MPI_COMM_WORLD);
#pragma omp barrier
        words[1]++;
    }
}

static void free_thread(void) {
    say_ready();
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0)
        receive_from(!rank, 0);
    else if (rank == 1)
        pause();
}

// Waiting for a request that is not active returns at once.
static void unstarted(void) {
    MPI_Request request;
    say_ready();
    if (rank == 0) {
        receive_from(1, 0);
        return;
    }
    MPI_Send_init(words, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void polls_one(void) {
    MPI_Request requests[2];
    say_ready();
    for (int tag = 0; rank == 1 && tag < 2; tag++)
        MPI_Irecv(&words[tag], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[tag]);
    for (int done = rank == 0; !done; usleep(1000))
        MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
#define WAY(name) \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {WAY(null_buffer), WAY(shared_request), WAY(lost_probe), WAY(threads),
                WAY(free_thread), WAY(unstarted),      WAY(polls_one)};
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].run();
    return MPI_Finalize();
}
