// Tells from its declaration whether a function may be one that reports errors for its callers.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

// Whether it never returns, or takes a message, a format's arguments, or a file and a line.
// `function` may be an inlined call.
bool error_function_is_declared(Dwarf_Die *function);
