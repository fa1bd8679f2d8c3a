// The application's MPI library, as the recorder uses it.
#pragma once

#include <mpi.h>

#include "signal-handler/recorder/state.h"

// A library with this ABI may be newer than these headers.
#if MPI_VERSION < 4
int MPI_Isendrecv(const void *, int, MPI_Datatype, int, int, void *, int, MPI_Datatype, int, int,
                  MPI_Comm, MPI_Request *);
int MPI_Isendrecv_replace(void *, int, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Request *);
__typeof__(MPI_Isendrecv) PMPI_Isendrecv;
__typeof__(MPI_Isendrecv_replace) PMPI_Isendrecv_replace;
#endif

#define ABI_FUNCTIONS(X) \
    X(Cart_shift) \
    X(Cartdim_get) \
    X(Comm_group) \
    X(Comm_rank) \
    X(Comm_remote_group) \
    X(Comm_test_inter) \
    X(Dist_graph_neighbors) \
    X(Dist_graph_neighbors_count) \
    X(Graph_neighbors) \
    X(Graph_neighbors_count) \
    X(Group_free) \
    X(Group_size) \
    X(Group_translate_ranks) \
    X(Query_thread) \
    X(Test_cancelled) \
    X(Topo_test) \
    X(Type_size_x)
#define ABI_DECLARE(name) __typeof__(PMPI_##name) *(name);

// In Open MPI constants are addresses, which must be looked up with the `host` in scope.
#ifdef OPEN_MPI
#define ABI_CONSTANT(name, symbol) host->find(#symbol)
#else
#define ABI_CONSTANT(name, symbol) name
#endif

#pragma GCC visibility push(hidden)

struct abi {
    MPI_Comm world, self, no_comm;
    MPI_Request no_request, empty_request;
    MPI_Datatype no_type;
    ABI_FUNCTIONS(ABI_DECLARE)
};
extern struct abi abi;

// Looks up the constants and functions. False if one is missing.
bool abi_load(const struct recorder_host *host);
// Tells the agent how to read the library's handles.
void abi_publish(const struct recorder_host *host);

// Requests that are complete when they are made, as small sends are, share their handles. Those of
// MPICH have the bits of a built-in object.
static ALWAYS_INLINE bool abi_is_already_complete(MPI_Request request) {
#ifdef OPEN_MPI
    return request == abi.empty_request;
#else
    return (uint32_t)request >> 30 == 1;
#endif
}

#pragma GCC visibility pop
