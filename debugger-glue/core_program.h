// Tells from a core file which program it is of.
#pragma once

#include "common/error.h"

// The path that the program had when it ran. The caller frees it.
char *core_program(const char *core, struct error *error);
