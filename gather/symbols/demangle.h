// The names of symbols as people write them. The results are interned.
#pragma once

// Demangles C++ and Fortran, drops symbol versions and the suffixes of compilers' clones, and
// gives MPI functions their public names. NULL if `symbol` is NULL or empty.
const char *demangle_symbol(const char *symbol);

// The name of a C++ type, from that in its type_info.
const char *demangle_type(const char *mangled);
