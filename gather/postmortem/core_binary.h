// Finds the programs and libraries that a core's process had loaded. A core holds only their first
// page, which is enough to tell whether a file is still the same.
#pragma once

#include "gather/postmortem/core_file.h"

// Equal for the same build of the same file in any core. `first` is the file's lowest mapping.
uint64_t core_binary_identity(const struct core_file *core, const struct mapped_file *first);

enum binary_state {
    BINARY_SAME,
    BINARY_UNCHECKED, // the core cannot tell, and the file is newer than it
    BINARY_REBUILT,
    BINARY_GONE,
};
struct core_binary {
    struct elf_module *module; // nothing can be read from it if it is rebuilt or gone
    const char *file;          // where it was found, unless that was among debug files; interned
    enum binary_state state;
};

// Looks at the path that it had, beside the core, and in the directories for debug files.
struct core_binary core_binary_open(const struct core_file *core, const char *path);
// Of a module that has been opened so, by its interned path.
enum binary_state core_binary_state(const char *module);

// The path that the program had, or NULL. It points into the core.
const char *core_binary_program(const struct core_file *core);
