// The bytes in a message. Asking MPI for a type's size would be a quarter of a call's cost, and
// the answer cannot be remembered, since a handle may be freed and used again.
#pragma once

#include "signal-handler/recorder/mpi/abi.h"

#pragma GCC visibility push(hidden)

void sizes_start(const struct recorder_host *host);

// A type that MPI would refuse counts as empty, and is left for the real call to complain of.
uint64_t size_ask(MPI_Datatype type);

#ifdef OPEN_MPI

// The word of Open MPI's types that holds their size; 0 if it was not found.
extern size_t size_word;

static ALWAYS_INLINE uint64_t size_of_type(MPI_Datatype type) {
    return LIKELY(size_word && type) ? ((const uint64_t *)type)[size_word] : size_ask(type);
}

#else

// The handles of built-in types are fixed by the ABI, and hold their sizes.
static ALWAYS_INLINE uint64_t size_of_type(MPI_Datatype type) {
    return LIKELY((uint32_t)type >> 24 == 0x4c) ? (uint8_t)(type >> 8) : size_ask(type);
}

#endif

static ALWAYS_INLINE uint64_t size_find(MPI_Count count, MPI_Datatype type) {
    return LIKELY(count > 0) ? count * size_of_type(type) : 0;
}

// The same, where the recorder may be off.
static ALWAYS_INLINE uint64_t size_of(MPI_Count count, MPI_Datatype type) {
    return LIKELY(recorder.recording) ? size_find(count, type) : 0;
}

#pragma GCC visibility pop
