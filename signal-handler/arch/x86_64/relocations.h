// The ELF relocations of x86-64.
#pragma once

#include <elf.h>
#include <stdbool.h>

// Whether the loader stores a symbol's address for this type: in the global offset table, or in a
// pointer of the module's own.
static inline bool relocation_stores_address(uint32_t type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}
