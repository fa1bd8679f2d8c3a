// Communicates in the way that its first argument names, for the tests of traces. Each rank writes
// what it sends, and its part in each collective, into the file expected.RANK.
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The MPI checker knows neither persistent requests nor lists of them.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

enum { ROOM = 4096, MANY = 600, THREADS = 3 };
static int rank, size, next, previous, turns, out[ROOM], in[ROOM];
static FILE *expected;

static int in_world(MPI_Comm comm, int member) {
    MPI_Group group, world;
    int is_inter, found;
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(group, 1, &member, world, &found);
    return found;
}

// Returns the count, so that it can stand in a call.
static int sends(int count, int to, int tag, MPI_Comm comm) {
    fprintf(expected, "message %d %d %zu\n", in_world(comm, to), tag, count * sizeof(int));
    return count;
}

#define INTS(count, to, tag, comm) out, sends(count, to, tag, comm), MPI_INT, to, tag, comm

// Every receive has more room than its message needs.
static void exchange(MPI_Comm comm, int to, int from) {
    MPI_Request requests[3];
    MPI_Message message;
    int index, done, indices[3];
    MPI_Irecv(in, ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[0]);
    MPI_Ssend(INTS(rank + 1, to, 1, comm));
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Isend(INTS(2, to, 2, comm), &requests[0]);
    MPI_Recv(in, ROOM, MPI_INT, MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE); // receive
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, sends(3, to, 3, comm), MPI_INT, to, 3, in, ROOM, MPI_INT, from, 3, comm,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in, sends(0, to, 4, comm), MPI_INT, to, 4, from, 4, comm,
                         MPI_STATUS_IGNORE);
    MPI_Issend(INTS(5, to, 5, comm), &requests[0]);
    requests[1] = MPI_REQUEST_NULL;
    MPI_Irecv(in, ROOM, MPI_INT, from, 5, comm, &requests[2]);
    for (int i = 0; i < 3; i++)
        MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
    MPI_Issend(INTS(6, to, 6, comm), &requests[1]);
    MPI_Irecv(in, ROOM, MPI_INT, from, MPI_ANY_TAG, comm, &requests[2]);
    for (int left = 2; left; left -= done)
        MPI_Testsome(3, requests, &done, indices, MPI_STATUSES_IGNORE);
    MPI_Isend(INTS(7, to, 7, comm), &requests[0]);
    MPI_Mprobe(from, 7, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, ROOM, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Recv_init(in, ROOM, MPI_INT, MPI_ANY_SOURCE, 8, comm, &requests[0]);
    MPI_Send_init(out, 8, MPI_INT, to, 8, comm, &requests[1]);
    for (int i = 0; i < 3; i++) {
        sends(8, to, 8, comm);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
#if MPI_VERSION >= 4
    MPI_Isendrecv(out, sends(9, to, 9, comm), MPI_INT, to, 9, in, 9, MPI_INT, from, 9, comm,
                  &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
#endif
    MPI_Barrier(comm);
}

static void send_nothing(void) {
    MPI_Request request;
    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1, MPI_INT, previous, 99, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Send(out, 1, MPI_INT, next, -7, MPI_COMM_WORLD) == MPI_SUCCESS)
        abort();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

// More than the recorder's own tables take.
static void wait_for_many(void) {
    static MPI_Request requests[2 * MANY];
    for (int i = 0; i < MANY; i++) {
        MPI_Irecv(&in[3 * i], 3, MPI_INT, previous, 10 + i % 2, MPI_COMM_WORLD, &requests[2 * i]);
        MPI_Issend(INTS(i % 3, next, 10 + i % 2, MPI_COMM_WORLD), &requests[2 * i + 1]);
    }
    MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE);
}

static void takes_part(const char *name, int root, int sent, int received) {
    fprintf(expected, "collective %s %d %zu %zu\n", name, root, sent * sizeof(int),
            received * sizeof(int));
}

static void collectives(MPI_Comm comm) {
    int own, members, counts[64], places[64], same[64], total = 0;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &members);
    for (int i = 0; i < members; i++) {
        places[i] = 64 * i;
        same[i] = own + 1;
        total += counts[i] = i + 1;
    }
    int root = in_world(comm, 1), is_root = own == 1;
    MPI_Request request;
    MPI_Bcast(in, 5, MPI_INT, 1, comm);
    takes_part("BCAST", root, is_root * 5, !is_root * 5);
    MPI_Reduce(out, in, 6, MPI_INT, MPI_SUM, 1, comm);
    takes_part("REDUCE", root, 6, is_root * 6);
    MPI_Iallreduce(MPI_IN_PLACE, in, 7, MPI_INT, MPI_MAX, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    takes_part("ALLREDUCE", -1, 7, 7);
    MPI_Gatherv(out, own + 1, MPI_INT, in, counts, places, MPI_INT, 1, comm);
    takes_part("GATHERV", root, own + 1, is_root * total);
    MPI_Scatter(out, 2, MPI_INT, in, 2, MPI_INT, 1, comm);
    takes_part("SCATTER", root, is_root * 2 * members, 2);
    MPI_Allgather(out, 3, MPI_INT, in, 3, MPI_INT, comm);
    takes_part("ALLGATHER", -1, 3, 3 * members);
    MPI_Alltoallv(out, same, places, MPI_INT, in, counts, places, MPI_INT, comm);
    takes_part("ALLTOALLV", -1, (own + 1) * members, total);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, comm);
    takes_part("REDUCE_SCATTER", -1, total, own + 1);
}

// Each half has its ranks in falling order. The size must be even, and at least 4.
static void tour(void) {
    MPI_Comm half, both;
    int own;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Comm_set_name(half, rank % 2 ? "odd" : "even");
    MPI_Comm_rank(half, &own);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, size - 1 - rank % 2, 50, &both);
    exchange(MPI_COMM_WORLD, next, previous);
    exchange(half, (own + 1) % (size / 2), (own + size / 2 - 1) % (size / 2));
    exchange(both, own, own);
    exchange(MPI_COMM_SELF, 0, 0);
    // This is collective 3 on the world. Its id must not be that of rank 3's MPI_COMM_SELF.
    MPI_Comm copy;
    MPI_Request request;
#if MPI_VERSION >= 4
    MPI_Comm_idup_with_info(MPI_COMM_WORLD, MPI_INFO_NULL, &copy, &request);
#else
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
#endif
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    exchange(copy, next, previous);
    send_nothing();
    wait_for_many();
    collectives(MPI_COMM_WORLD);
    collectives(half);
}

static void pass(int to, int from) {
    MPI_Sendrecv(out, sends(1, to, 0, MPI_COMM_WORLD), MPI_INT, to, 0, in, 1, MPI_INT, from, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void ring(void) {
    for (int turn = 0; turn < turns; turn++) {
        pass(next, previous);
        pass(previous, next);
        usleep(1000);
    }
}

static void burst(void) {
    enum { SENDS = 3 };
    MPI_Request requests[SENDS];
    for (int turn = 0; turn < turns; turn++) {
        for (int tag = 0; tag < SENDS; tag++)
            MPI_Isend(INTS(1, next, tag, MPI_COMM_WORLD), &requests[tag]);
        for (int tag = 0; tag < SENDS; tag++)
            MPI_Recv(in, ROOM, MPI_INT, previous, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Waitall(SENDS, requests, MPI_STATUSES_IGNORE);
    }
}

static void say_ready(void) {
    printf("rank %d pid %d is ready\n", rank, getpid());
    fflush(stdout);
}

static void await_go(void) {
    say_ready();
    while (access("go", F_OK) != 0)
        usleep(10000);
}

static void wait_in_vain(void) {
    MPI_Recv(in, 1, MPI_INT, next, 77, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // vain
}

static void crash(void) {
    ring();
    if (rank != 1) {
        MPI_Send(INTS(1, 1, 76, MPI_COMM_WORLD));
        wait_in_vain();
    }
    for (int i = 1; i < size; i++)
        MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 76, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    raise(SIGSEGV);
}

static void hang(void) {
    ring();
    say_ready();
    for (int found; rank == 0;)
        MPI_Iprobe(next, 77, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    wait_in_vain();
}

static void poll(void) {
    int found;
    for (int turn = 0; turn < turns; turn++)
        MPI_Iprobe(next, 77, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    pass(next, previous);
}

static void flood(void) {
    for (int turn = 0; turn < turns; turn++)
        MPI_Sendrecv(out, 1, MPI_INT, next, 0, in, 1, MPI_INT, previous, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
}

// The test holds up the writer during the flood, and lets it go on afterwards.
static void flood_between_pauses(void) {
    await_go();
    flood();
    say_ready();
    while (access("go", F_OK) == 0)
        usleep(10000);
    MPI_Barrier(MPI_COMM_WORLD);
}

// Overwrites the start of the trace's memory, where its tables and first chunks are.
static void scribble(void) {
    ring();
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned dice = rank + 1;
    for (char line[512]; fgets(line, sizeof line, maps);)
        for (size_t i = 0; strstr(line, "atp-trace") && i < 200000; i++)
            ((unsigned char *)strtoull(line, NULL, 16))[i] = rand_r(&dice) >> 8;
    fclose(maps);
    ring();
}

static MPI_Request handed[THREADS];
static pthread_barrier_t all_there;

static void *talk(void *argument) {
    int thread = (int)((MPI_Request *)argument - handed), tag = 20 + thread, got[8];
    MPI_Request requests[2];
    MPI_Wait(&handed[thread], MPI_STATUS_IGNORE);
    pthread_barrier_wait(&all_there);
    for (int turn = 0; turn < turns; turn++) {
        MPI_Irecv(got, 8, MPI_INT, previous, tag, MPI_COMM_WORLD, &requests[0]);
        MPI_Issend(INTS(turn % 8, next, tag, MPI_COMM_WORLD), &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void threads(void) {
    pthread_t started[THREADS];
    pthread_barrier_init(&all_there, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        MPI_Irecv(&in[i], 1, MPI_INT, previous, 30 + i, MPI_COMM_WORLD, &handed[i]);
        MPI_Send(INTS(1, next, 30 + i, MPI_COMM_WORLD));
        pthread_create(&started[i], NULL, talk, &handed[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"tour", tour},         {"ring", ring},
                {"burst", burst},       {"crash", crash},
                {"hang", hang},         {"poll", poll},
                {"flood", flood},       {"paused", flood_between_pauses},
                {"scribble", scribble}, {"threads", threads}};
    int level = strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    turns = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    char name[32];
    snprintf(name, sizeof name, "expected.%d", rank);
    expected = fopen(name, "w");
    setlinebuf(expected);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].run();
    MPI_Finalize(); // finalize
    return 0;
}
