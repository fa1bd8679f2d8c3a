// Uses many corners of MPI correctly, checks their results, and then deadlocks on request:
// rank 0 enters the collective that the argument names, on an object that it shares with the
// other ranks, while they wait in a barrier.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;

static void expect(int condition) {
    if (!condition)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

// The MPI checker knows neither persistent requests nor MPI_Waitsome.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
static void messages(MPI_Comm comm) {
    int own, got[3] = {0}, next, previous, count, indices[4];
    MPI_Comm_rank(comm, &own);
    next = (own + 1) % size;
    previous = (own + size - 1) % size;
    MPI_Request requests[4];
    MPI_Message message;
    MPI_Irecv(&got[0], 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[0]);
    MPI_Irecv(&got[1], 1, MPI_INT, previous, 77, comm, &requests[1]);
    MPI_Cancel(&requests[1]);
    MPI_Issend(&own, 1, MPI_INT, next, 1, comm, &requests[2]);
    MPI_Isend(&own, 1, MPI_INT, next, 2, comm, &requests[3]);
    MPI_Mprobe(previous, 2, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&got[2], 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    do
        MPI_Waitsome(4, requests, &count, indices, MPI_STATUSES_IGNORE);
    while (count != MPI_UNDEFINED);
    expect(got[0] == previous && got[1] == 0 && got[2] == previous);
    MPI_Sendrecv_replace(&own, 1, MPI_INT, next, 3, previous, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    expect(own == previous);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static void collectives(void) {
    int all[64] = {0};
    all[rank] = rank;
    MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Scatter(all, 1, rank ? MPI_DATATYPE_NULL : MPI_INT, rank ? all : MPI_IN_PLACE, 1, MPI_INT,
                0, MPI_COMM_WORLD);
    MPI_Gatherv(&rank, 0, MPI_INT, all, rank ? NULL : (int[64]){0}, rank ? NULL : (int[64]){0},
                MPI_INT, 0, MPI_COMM_WORLD);
    expect(all[0] == rank);
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    expect(handler == MPI_ERRORS_ARE_FATAL);
}

int main(int argc, char **argv) {
    MPI_Comm reversed, half, inter, merged, grouped;
    MPI_Group everyone;
    MPI_File file;
    MPI_Win window;
    MPI_Request request;
    void *base;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < 600; i++) { // more than the recorder has room for at once
        MPI_Comm_dup(MPI_COMM_WORLD, &reversed);
        MPI_Comm_free(&reversed);
    }
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !(rank % 2), 4, &inter);
    MPI_Intercomm_merge(inter, rank % 2, &merged);
    // MPICH 4.0 crashes in MPI_Comm_create_group unless the parent's group has been asked for.
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    MPI_Group_free(&everyone);
    MPI_Comm_group(reversed, &everyone);
    MPI_Comm_create_group(MPI_COMM_WORLD, everyone, 5, &grouped);
    MPI_Comm_set_name(merged, "merged");
    MPI_Comm_set_name(grouped, "grouped");
    MPI_File_open(reversed, "tour.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, merged, &base, &window);
    MPI_Win_set_name(window, "cells");
    messages(reversed);
    messages(merged);
    messages(grouped);
    collectives();
    puts("ready");
    fflush(stdout);
    const char *way = rank == 0 ? argv[1] : "";
    if (strcmp(way, "merged") == 0 || strcmp(way, "grouped") == 0) {
        MPI_Iallreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_MAX, way[0] == 'm' ? merged : grouped,
                       &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (strcmp(way, "tour.dat") == 0)
        MPI_File_set_size(file, 100);
    if (strcmp(way, "cells") == 0)
        MPI_Win_fence(0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&window);
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
