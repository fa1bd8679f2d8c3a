// What the kernel reads of a program in order to run it.
#pragma once

#include <stdbool.h>

// False unless the file is a 64-bit ELF program. `*loader` is then the path of its dynamic loader,
// which the caller frees, or NULL if it is linked statically.
bool program_file_read(int file, char **loader);
