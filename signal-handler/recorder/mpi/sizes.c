#include "signal-handler/recorder/mpi/sizes.h"

#include "common/memory.h"

uint64_t size_ask(MPI_Datatype type) {
    MPI_Count size = 0;
    if (type && type != abi.no_type)
        abi.Type_size_x(type, &size);
    return size;
}

#ifdef OPEN_MPI

size_t size_word;

// The layout differs between builds, so the word is found by asking for some sizes. That of
// MPI_SHORT_INT differs from all its bounds, since it has a gap.
void sizes_start(const struct recorder_host *host) {
    enum { WORDS_SEARCHED = 16 };
    MPI_Datatype types[] = {host->find("ompi_mpi_short_int"), host->find("ompi_mpi_double"),
                            host->find("ompi_mpi_char")};
    for (size_t word = 1; word < WORDS_SEARCHED && !size_word; word++) {
        size_t agreed = 0;
        for (size_t i = 0; i < COUNT_OF(types); i++)
            agreed += types[i] && ((const uint64_t *)types[i])[word] == size_ask(types[i]);
        size_word = agreed == COUNT_OF(types) ? word : 0;
    }
}

#else

void sizes_start(const struct recorder_host *host) {
}

#endif
