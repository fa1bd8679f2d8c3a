// Tells from a core file which program it is of.
#pragma once

#include "common/error.h"

// The path that the program had when it ran. The caller frees it. Sets `*rebuilt` if the file that
// is there now has another build id, which gdb would not notice.
char *core_read_program(const char *core, bool *rebuilt, struct error *error);
