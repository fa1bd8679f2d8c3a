// What a command line tells a Python interpreter to run. Nothing here allocates.
#pragma once

#include <stddef.h>

// `line` has `length` bytes of words that each end with a zero byte, as in /proc/PID/cmdline.
// Returns the script's path or the module's name, within `line`. NULL if the program is not Python,
// or runs neither.
const char *python_command_target(const char *line, size_t length);
