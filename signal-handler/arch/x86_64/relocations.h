// The ELF relocations of x86-64, and what else its loader does.
#pragma once

#include <link.h>
#include <stdbool.h>

// Whether the loader stores a symbol's address for this type: in the global offset table, or in a
// pointer of the module's own.
static inline bool relocation_stores_address(uint32_t type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

// What the loader adds to the protection of a module's code.
static inline int extra_code_protection(const struct dl_phdr_info *module) {
    return 0;
}
