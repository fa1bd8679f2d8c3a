// A binary, that is an executable or library: its symbols, unwind tables and debug information,
// each read only when it is first needed. Addresses are as the file was linked.
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "common/hash_index.h"
#include "common/memory.h"
#include "tree-merge/model/frame.h"
#include "tree-merge/model/frame_kind.h"

struct elf_module {
    const char *path, *build_id; // interned
    enum frame_kind kind;
    bool is_atp;
    time_t modified;
    Elf *elf; // NULL if the file could not be read
    ARRAY(GElf_Phdr) segments;
    struct elf_module_parts *parts;
};

// Takes over `descriptor`, which may be -1. A binary lives until the process ends.
struct elf_module *elf_module_open(const char *path, int descriptor);
// Frees one in which nothing has been looked up, since it turned out to be the wrong file.
void elf_module_discard(struct elf_module *binary);
// The kernel's vDSO, which is the same in every process.
struct elf_module *elf_module_open_vdso(void);

// Declares that the file is not the one that was loaded, so that nothing is taken from it.
void elf_module_disown(struct elf_module *binary);
// Whether it is disowned, or has been overwritten since it was opened.
bool elf_module_has_changed(const struct elf_module *binary);
// False once it or its debug file has changed. The lookups below then find nothing, and what one
// has found just before may be wrong.
bool elf_module_is_readable(const struct elf_module *binary);

// From now on no symbol table or DWARF is read, in case one of them is what crashed a reader.
void elf_module_ignore_symbols(void);

// Separate debug files are looked for here, and then in /usr/lib/debug.
void elf_module_add_debug_dir(const char *directory);
// Opens a file with this build id from those directories. Returns a descriptor or -1.
int elf_module_find_by_build_id(const char *build_id, const char *path);

// The first of this type, or NULL.
const GElf_Phdr *elf_module_segment(const struct elf_module *binary, uint32_t type);
uint64_t elf_module_address_of(const struct elf_module *binary, uint64_t file_offset);
// The bytes at an address, or NULL.
const uint8_t *elf_module_bytes(const struct elf_module *binary, uint64_t address, size_t size);

// The raw name of the function symbol that covers an address, or NULL.
const char *elf_module_symbol(struct elf_module *binary, uint64_t address);
// The same for the variable that starts there.
const char *elf_module_variable_at(struct elf_module *binary, uint64_t address);
// The address of a variable that the binary itself defines and names, or 0.
uint64_t elf_module_variable(struct elf_module *binary, const char *name);
// How to get from an address to its caller, or NULL. The caller frees it.
Dwarf_Frame *elf_module_unwind_rules(struct elf_module *binary, uint64_t address);
// NULL if there is none.
Dwarf *elf_module_dwarf(struct elf_module *binary);
