// The ELF relocations of x86-64.
#pragma once

#include <elf.h>
#include <stdbool.h>

// Whether the loader stores a symbol's address in the global offset table for this type.
static inline bool relocation_fills_got(uint32_t type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}
