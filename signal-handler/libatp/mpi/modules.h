// The loaded modules whose MPI functions ATP follows. A process may hold several MPI libraries.
// A stub of MPI, such as that of sequential MUMPS, is none of these and is left alone.
#pragma once

#include "signal-handler/libatp/loader/loaded_elf.h"

enum { MPI_MODULE_LIMIT = 32 };

enum mpi_role {
    MPI_ROLE_NONE,
    MPI_ROLE_LIBRARY, // implements MPI
    MPI_ROLE_LAYER,   // is built on MPI's profiling interface: a PMPI tool, or Fortran's bindings
    MPI_ROLE_PMIX,
};

struct mpi_module {
    struct loaded_elf elf;
    const char *witness; // the name of one of its definitions that has a trampoline
    enum mpi_role role;
    bool has_started; // its MPI_Init has succeeded as the rank started
};

enum mpi_role mpi_role_of(const struct link_map *map);

// Returns NULL if there is no room. Only one thread at a time may add or remove modules.
struct mpi_module *mpi_module_add(struct loaded_elf elf, enum mpi_role role);
void mpi_module_remove(struct mpi_module *module);
// Removes those that are no longer in the loader's list, or have been loaded anew.
void mpi_modules_prune(const struct link_map *first);

// The module that was added for this one of the loader's, or NULL.
struct mpi_module *mpi_module_find(struct loaded_elf elf);

int mpi_library_count(void);

// The library that this rank communicates through, from the end of MPI_Init on; otherwise NULL.
// If one library forwards to another, this is the one that does the work.
struct mpi_module *mpi_started_library(void);
void mpi_module_mark_started(struct mpi_module *library);

// Whether calls of the module's functions end up in the started library.
bool mpi_module_leads_to_started(const struct mpi_module *module);

// The module's own function of this name, to be called past ATP and any tool; or NULL.
// Async-signal-safe.
void *mpi_module_function(const struct mpi_module *module, const char *name);

// The variable that the module uses by this name, which may be the program's copy; or NULL.
void *mpi_module_variable(const struct mpi_module *module, const char *name);
