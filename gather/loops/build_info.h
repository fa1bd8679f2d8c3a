// What a binary tells of how it was built. Strings are interned, and results hold for good.
#pragma once

#include "gather/symbols/elf_module.h"
#include "tree-merge/model/report.h"

// When a file was last written, or 0 if there is no such regular file.
nanos file_written(const char *path);

struct built_binary {
    const char *path;
    struct elf_module *module; // NULL if the file is gone, or is no longer the one that ran
    nanos written;
};
const struct built_binary *built_binary_open(const struct report *report, const char *path);

// What the profile calls the function with this symbol, in any of the binaries that were opened.
const char *built_function_name(const char *symbol);

struct built_unit {
    const char *directory; // in which the compiler ran, or NULL
    enum { COMPILER_UNKNOWN, COMPILER_GCC, COMPILER_CLANG, COMPILER_OTHER } compiler;
    enum { FLAG_UNKNOWN, FLAG_GIVEN, FLAG_ABSENT } record_flag;
};
struct built_unit built_unit_find(const struct built_binary *binary, const char *source);

// Whether `name`, as the unit's compiler has it, is the file at `path`.
bool built_unit_names(const struct built_unit *unit, const char *name, const char *path);
