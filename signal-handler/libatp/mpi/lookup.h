// Finding the MPI library that the application uses, without loading one.
#pragma once

// The function that our wrapper of this name hides: another PMPI tool's, or MPI's own. `caller`
// is an address in the code that called the wrapper; with NULL, only the libraries that have
// served before are searched. Returns NULL if there is none.
void *mpi_symbol(const char *name, const void *caller);

// The same, but ends the process as the loader would if there is none.
void *mpi_symbol_or_die(const char *name, const void *caller);

// As mpi_symbol_or_die, but it goes by the order of loading alone. Async-signal-safe.
void *mpi_symbol_without_lock(const char *name);
