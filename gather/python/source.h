// What a script's own text says about a frame.
#pragma once

#include <time.h>

#include "gather/python/line_table.h"

// If the expression at the position is a call, what it calls, with brackets emptied:
// "self.comm.allreduce", "files[].close". Interned, or NULL. Without columns, the line must hold
// one call and nothing else that could be running.
const char *python_callee_in(const char *source, struct python_position position);

// The same for a file, which must not have changed since `started`. Each is read once.
const char *python_callee(const char *file, struct python_position position, time_t started);
