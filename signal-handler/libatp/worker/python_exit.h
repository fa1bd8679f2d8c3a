// Reports a worker's uncaught exception before Python shuts down. By the time of exit(), Python has
// forgotten the exception and closed the worker's connections, of which the other workers die.
//
// It adds one function to those of the module atexit, through CPython's stable ABI.
#pragma once

#include <stdbool.h>

// Whether this process has a Python interpreter.
bool python_exit_is_python(void);

// Does nothing unless Python is running in this process, and nothing the second time.
void python_exit_watch(void);
