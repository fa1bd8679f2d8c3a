// From an address to functions, files and lines, with DWARF.
#pragma once

#include "gather/symbols/elf_module.h"

typedef ARRAY(struct frame) frame_list;

// Appends the frames at an address of the binary: the function, then what was inlined into it.
// There is always at least one. Only the compilation unit around the address is read.
void symbolize(struct elf_module *binary, uint64_t address, frame_list *frames);

// Appends the DIE of each of those frames, or none if DWARF does not describe the function.
typedef ARRAY(Dwarf_Die) die_list;
void symbolize_scopes(struct elf_module *binary, uint64_t address, die_list *scopes);

// Whether a file of this name, in any directory, was compiled into the binary with -g.
bool symbolize_has_source(struct elf_module *binary, const char *name);

// The text of a line, trimmed and interned. NULL if the file cannot be read, or has changed
// since `built`.
const char *source_line_text(const char *file, uint32_t line, time_t built);
