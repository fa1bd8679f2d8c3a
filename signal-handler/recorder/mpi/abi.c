#include "signal-handler/recorder/mpi/abi.h"

#include <string.h>

struct abi abi;

#define LOAD(name) &&(abi.name = host->find("PMPI_" #name))

bool abi_load(const struct recorder_host *host) {
    abi.world = ABI_CONSTANT(MPI_COMM_WORLD, ompi_mpi_comm_world);
    abi.self = ABI_CONSTANT(MPI_COMM_SELF, ompi_mpi_comm_self);
    abi.no_comm = ABI_CONSTANT(MPI_COMM_NULL, ompi_mpi_comm_null);
    abi.no_request = ABI_CONSTANT(MPI_REQUEST_NULL, ompi_request_null);
    abi.empty_request = ABI_CONSTANT(MPI_REQUEST_NULL, ompi_request_empty);
    abi.no_type = ABI_CONSTANT(MPI_DATATYPE_NULL, ompi_mpi_datatype_null);
    return abi.self && abi.no_comm && abi.no_request && abi.no_type ABI_FUNCTIONS(LOAD);
}

#ifdef OPEN_MPI

// The layout of a request differs between builds, but the status of the empty one is known.
static uint32_t find_status_offset(void) {
    enum { BYTES_SEARCHED = 128 };
    const struct library_status empty = {MPI_PROC_NULL, MPI_ANY_TAG, MPI_SUCCESS, .complete = 1};
    for (uint32_t at = 0; abi.empty_request && at < BYTES_SEARCHED; at += sizeof(uint64_t))
        if (memcmp((const char *)abi.empty_request + at, &empty, sizeof empty) == 0)
            return at;
    return 0;
}

#else

// MPICH's handles are indices in tables that it does not export.
static uint32_t find_status_offset(void) {
    return 0;
}

#endif

void abi_publish(const struct recorder_host *host) {
    uint64_t *handles = host->shm->predefined;
#define PREDEFINED(name, variable) \
    handles[PREDEFINED_##name] = KEY(ABI_CONSTANT(MPI_##name, variable));
#include "signal-handler/recorder/mpi/predefined.def"
    host->shm->status_offset = find_status_offset();
}
