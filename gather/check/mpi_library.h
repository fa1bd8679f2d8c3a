// An MPI library that is found and called at run time, since ATP is built without linking to one.
#pragma once

#include <stdint.h>

#include "common/error.h"
#include "common/text.h"

// A communicator is a pointer or an int, and either is passed in one register.
struct mpi_library {
    const char *path;
    uintptr_t world;
    int (*Init)(int *argc, char ***argv);
    int (*Finalize)(void);
    int (*Comm_rank)(uintptr_t communicator, int *rank);
    int (*Comm_size)(uintptr_t communicator, int *size);
    int (*Barrier)(uintptr_t communicator);
    int (*Get_library_version)(char *text, int *length);
};

// Loads the library at `path`, which must have Open MPI's ABI or MPICH's.
bool mpi_library_load(struct mpi_library *mpi, const char *path, struct error *error);
// Loads one that suits the launcher of this process: from the first of the installations
// `prefixes` that has one, or else from where the loader looks. The list ends with NULL.
bool mpi_library_find(struct mpi_library *mpi, char *const *prefixes, struct error *error);

// "Open MPI v4.1.4 (/usr/lib/libmpi.so.40)". The caller frees it.
char *mpi_library_describe(const struct mpi_library *mpi);
