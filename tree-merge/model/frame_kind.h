// Classifies frames by whose code they are: the user's, MPI's or the system's.
#pragma once

#include "tree-merge/model/frame.h"

enum frame_kind {
    KIND_USER,
    KIND_HEADER,      // inline code of the standard library
    KIND_MPI,         // MPI and the libraries under it
    KIND_SYSTEM,      // libc and language runtimes
    KIND_STARTUP,     // what runs before main or a thread's function
    KIND_INTERPRETER, // Python's own native code
    KIND_PACKAGE,     // Python code of the standard library or an installed package
    KIND_EXTENSION,   // native code of such a package
    KIND_MARKER,      // FRAME_RECURSION and its like
};
// For text_among().
#define OPENMP_LIBRARIES "libgomp* libomp.* libomp-* libiomp*"

enum frame_kind frame_kind(const struct frame *frame);
enum frame_kind frame_module_kind(const char *module);
// Whether it is named like a function of the MPI standard.
bool frame_is_mpi_call(const struct frame *frame);

// Whether the binary lies where the system's package manager puts its files.
bool module_is_packaged(const char *module);
// Whether a binary is someone else's library to the program that uses it: it is installed under a
// prefix, as in PREFIX/lib, that does not hold the program. False if either is NULL.
bool module_is_foreign(const char *module, const char *program);
