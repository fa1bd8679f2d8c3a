// The application's MPI library, as the recorder uses it.
#pragma once

#include <mpi.h>

#include "signal-handler/recorder/recorder.h"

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

// In Open MPI constants are addresses, which must be looked up with the `host` in scope.
#ifdef OPEN_MPI
#define ABI_CONSTANT(name, symbol) host->find(#symbol)
#else
#define ABI_CONSTANT(name, symbol) name
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define RARE __attribute__((cold, noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), true)

#pragma GCC visibility push(hidden)

struct abi {
    struct recorder_shm *recorder;
    bool recording;
    bool threaded; // several threads may be in MPI at once

    MPI_Comm world, self, no_comm;
    MPI_Request no_request, empty_request;
    MPI_Datatype no_type;
    ABI_FUNCTIONS(ABI_DECLARE)
};
extern struct abi abi;

// A handle of any kind as a number.
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

// A key's place in a table of 2^bits.
static ALWAYS_INLINE uint32_t key_place(uint64_t key, int bits) {
    return (uint32_t)key * 0x9e3779b1U >> (32 - bits);
}

// Requests that are complete when they are made, as small sends are, share their handles. Those of
// MPICH have the bits of a built-in object.
static ALWAYS_INLINE bool abi_is_born_complete(MPI_Request request) {
#ifdef OPEN_MPI
    return request == abi.empty_request;
#else
    return (uint32_t)request >> 30 == 1;
#endif
}

// Gives the application MPI_ERRORS_ARE_FATAL in place of the handler that stands in for it.
void abi_hide_handler(MPI_Errhandler *handler);

#pragma GCC visibility pop
