// For two ranks. Rank 1 takes a message with each call that polls, always after that call has
// failed a few times. Then both ranks receive, and nobody sends. With an argument it asks for
// MPI_THREAD_MULTIPLE.
#include <assert.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum way { TEST, TESTALL, TESTANY, TESTSOME, IPROBE, WAYS };

// The first request is done or never will be, so that the second is told from it.
static int poll_once(enum way way, int turn, MPI_Request requests[2], MPI_Status *statuses) {
    int done = 0, indices[2] = {1};
    if (way == TEST)
        MPI_Test(&requests[turn % 2], &done, statuses);
    else if (way == TESTALL)
        MPI_Testall(1, &requests[1], &done, statuses);
    else if (way == TESTANY)
        MPI_Testany(2, requests, indices, &done, statuses);
    else if (way == TESTSOME)
        MPI_Testsome(2, requests, &done, indices, statuses);
    else
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &done, statuses);
    assert(!done || indices[0] == 1);
    return done;
}

static void take(int tag, const char *signal, MPI_Request never) {
    enum way way = tag % WAYS;
    int value = -1;
    MPI_Request requests[2] = {never};
    MPI_Status own[2], *statuses = tag < WAYS ? own : MPI_STATUSES_IGNORE;
    if (way != IPROBE)
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[1]);
    for (int turn = 0; !poll_once(way, turn, requests, statuses); turn++)
        if (turn == 4)
            close(creat(signal, 0600));
    if (way == IPROBE)
        MPI_Recv(&value, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know that tests complete
    assert(value == tag && (tag >= WAYS || own[0].MPI_TAG == tag));
}

int main(int argc, char **argv) {
    int level, rank, value;
    MPI_Request never;
    MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Irecv(&value, 1, MPI_INT, 0, 99, MPI_COMM_SELF, &never);
    for (int tag = 0; tag < 2 * WAYS; tag++) {
        char signal[16];
        snprintf(signal, sizeof signal, "send%d", tag);
        if (rank == 1) {
            take(tag, signal, never);
            continue;
        }
        while (access(signal, F_OK) != 0)
            usleep(1000);
        MPI_Send(&tag, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
    }
    puts("ready"); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): `never` stays open
    fflush(stdout);
    MPI_Recv(&value, 1, MPI_INT, !rank, 50, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
