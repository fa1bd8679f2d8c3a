// Copies an exception into the rank's shared memory, where it outlives the interpreter.
#pragma once

#include "signal-handler/libatp/python/stable_abi.h"

void exception_copy(py_object *exception, py_object *traceback);
