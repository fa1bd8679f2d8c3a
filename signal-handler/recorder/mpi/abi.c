#include "signal-handler/recorder/mpi/abi.h"

#include <link.h>
#include <string.h>

struct abi abi;

// In Open MPI constants are addresses.
#ifdef OPEN_MPI
#define CONSTANT(variable, value) host->find(#variable)
#else
#define CONSTANT(variable, value) (value)
#endif

// Takes the writable segment of the library that has this code.
static int find_layer_data(struct dl_phdr_info *library, size_t size, void *code) {
    bool has_code = false;
    for (const ElfW(Phdr) *segment = library->dlpi_phdr;
         segment < library->dlpi_phdr + library->dlpi_phnum; segment++) {
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        has_code |= (uintptr_t)code - start < segment->p_memsz;
        if (has_code && segment->p_flags & PF_W) {
            abi.layer_data = start;
            abi.layer_data_size = segment->p_memsz;
        }
    }
    return has_code;
}

bool abi_load(const struct recorder_host *host) {
    bool is_whole = true;
#define HANDLE(member, name, variable, value) \
    is_whole &= (abi.member = CONSTANT(variable, value)) != 0;
#include "signal-handler/recorder/mpi/handles.def"
#define QUERY(name, ...) is_whole &= (abi.name = host->find("PMPI_" #name)) != NULL;
#include "signal-handler/recorder/mpi/queries.def"
    abi.empty_request = CONSTANT(ompi_request_empty, abi.no_request);
    void *const *layer = CONSTANT(mca_pml, NULL); // it begins with a function
    if (layer)
        dl_iterate_phdr(find_layer_data, *layer);
    return is_whole;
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
#define PREDEFINED(name, variable, value) \
    handles[PREDEFINED_##name] = KEY(CONSTANT(variable, value));
#include "signal-handler/recorder/mpi/predefined.def"
    host->shm->status_offset = find_status_offset();
}
