// The ELF relocations of aarch64, and what else its loader does.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <sys/auxv.h>

// Whether the loader stores a symbol's address for this type: in the global offset table, or in a
// pointer of the module's own.
static inline bool relocation_stores_address(uint32_t type) {
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

// What the loader adds to the protection of a module's code: PROT_BTI, if its note of properties
// asks for that. Linkers sort the properties, and none comes before this one.
static inline int extra_code_protection(const struct dl_phdr_info *module) {
    enum { PROPERTY_SEGMENT = 0x6474e553, HAS_BTI = 1 << 17, GUARDED_PAGES = 0x10 };
    const uint32_t features = 0xc0000000, bti = 1;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const struct {
            Elf64_Nhdr header;
            uint32_t owner, type, size, bits;
        } *note = (const void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
        if (module->dlpi_phdr[i].p_type == PROPERTY_SEGMENT &&
            module->dlpi_phdr[i].p_memsz >= sizeof *note && note->type == features &&
            note->bits & bti && getauxval(AT_HWCAP2) & HAS_BTI)
            return GUARDED_PAGES;
    }
    return 0;
}
