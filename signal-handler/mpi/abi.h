// The application's MPI library, as the recorder uses it.
#pragma once

#include <mpi.h>

#include "signal-handler/mpi/recorder.h"

#define ABI_FUNCTIONS(X) \
    X(Abort) \
    X(Comm_create_errhandler) \
    X(Comm_get_errhandler) \
    X(Comm_group) \
    X(Comm_rank) \
    X(Comm_remote_group) \
    X(Comm_set_errhandler) \
    X(Comm_test_inter) \
    X(Errhandler_free) \
    X(Error_string) \
    X(Group_free) \
    X(Group_size) \
    X(Group_translate_ranks) \
    X(Query_thread) \
    X(Test_cancelled) \
    X(Type_size_x)
#define ABI_DECLARE(name) __typeof__(PMPI_##name) *(name);

#pragma GCC visibility push(hidden)

struct abi {
    struct records *records;
    bool recording;
    bool threaded; // several threads may be in MPI at once
    // In Open MPI these constants are addresses, which must be looked up.
    MPI_Comm world, self, no_comm;
    MPI_Request no_request;
    MPI_Datatype no_type;
    ABI_FUNCTIONS(ABI_DECLARE)
};
extern struct abi abi;

// A handle of any kind as a number.
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

// A type that MPI would refuse is left for the real call to complain of.
static inline uint64_t abi_bytes(MPI_Count count, MPI_Datatype type) {
    MPI_Count size = 0;
    if (abi.recording && count > 0 && type && type != abi.no_type)
        abi.Type_size_x(type, &size);
    return count * size;
}

// Gives the application MPI_ERRORS_ARE_FATAL in place of the handler that stands in for it.
void abi_hide_handler(MPI_Errhandler *handler);

#pragma GCC visibility pop
