// Pending requests, found by their handles.
#pragma once

#include "signal-handler/mpi/abi.h"

#pragma GCC visibility push(hidden)

// Keeps `operation` as what a new request stands for.
void request_add(MPI_Request request, const struct operation *operation, bool persistent);

// For MPI_Start. Returns the bytes of the messages.
uint64_t requests_start(int count, const MPI_Request *requests);

void request_cancel(MPI_Request request);
void request_forget(MPI_Request request);

// The arguments of a call of the Wait or Test families; NULL where it has none.
struct completion {
    int count;
    MPI_Request *requests;
    int *flag;    // 0 there means that a test has failed
    int *done;    // how many are in `indices`
    int *indices; // with no `done`, one
    MPI_Status *statuses;
    bool any_active;
};

// Before the call: notes what the lane waits for. Returns the statuses to pass to MPI, since a
// receive with a wildcard needs one even if the application does not.
MPI_Status *requests_await(struct lane *lane, struct completion *completion);
void requests_complete(struct lane *lane, const struct completion *completion, int result);

#pragma GCC visibility pop
