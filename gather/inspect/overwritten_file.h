// Tells whether a binary was overwritten in place after a live process had loaded it. That does not
// need to have seen the old contents. A file that was deleted or renamed over is not overwritten.
#pragma once

#include "gather/inspect/process_source.h"

// Whether anything was done to the file since the process started. That alone proves little: the
// job may have compiled the file and then loaded it.
bool mapped_file_is_newer(pid_t pid, const struct mapping *mapping);

// `binary` is the mapping's file.
bool mapped_file_is_overwritten(pid_t pid, const struct mapping *mapping,
                                struct elf_module *binary);
