// The application's MPI library, as the recorder uses it.
#pragma once

#include "mpi_abi.h"
#include "signal-handler/recorder/state.h"

#pragma GCC visibility push(hidden)

struct abi {
    MPI_Comm world, self, no_comm;
    MPI_Request no_request, empty_request;
    uintptr_t layer_data, layer_data_size; // the static data of Open MPI's messaging layer
    MPI_Datatype no_type;
#define QUERY(name, ...) int (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
#include "signal-handler/recorder/mpi/queries.def"
#undef QUERY
};
extern struct abi abi;

// Looks up the constants and functions. False if one is missing.
bool abi_load(const struct recorder_host *host);
// Tells the agent how to read the library's handles.
void abi_publish(const struct recorder_host *host);

// Requests that are complete when they are made, as small sends are, share their handles. Those of
// MPICH have the bits of a built-in object. Open MPI's layer for UCX has a static one of its own.
static ALWAYS_INLINE bool abi_is_already_complete(MPI_Request request) {
#ifdef OPEN_MPI
    return request == abi.empty_request ||
           (uintptr_t)request - abi.layer_data < abi.layer_data_size;
#else
    return (uint32_t)request >> 30 == 1;
#endif
}

// What MPI_Get_count and MPI_Test_cancelled would read.
#ifdef OPEN_MPI
static ALWAYS_INLINE uint64_t status_bytes(const MPI_Status *status) {
    return status->bytes;
}

static ALWAYS_INLINE bool status_is_cancelled(const MPI_Status *status) {
    return status->cancelled;
}
#else
static ALWAYS_INLINE uint64_t status_bytes(const MPI_Status *status) {
    const int *halves = status->bytes_and_cancelled;
    return (uint64_t)((uint32_t)halves[1] >> 1) << 32 | (uint32_t)halves[0];
}

static ALWAYS_INLINE bool status_is_cancelled(const MPI_Status *status) {
    return status->bytes_and_cancelled[1] & 1;
}
#endif

#pragma GCC visibility pop
