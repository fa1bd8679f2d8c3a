// The places in a loaded module that hold the address of a named symbol: the slots of its global
// offset table, and the pointers in its data.
#pragma once

#include "signal-handler/libatp/loader/loaded_elf.h"

struct import {
    const char *name;
    void *const *slot; // until a lazy import is first called, this points into its own module
};

struct address_range {
    uintptr_t first, last;
};
#define ANY_ADDRESS ((struct address_range){0, UINTPTR_MAX})

// Visits those that point into `targets`.
void imports_visit(struct loaded_elf object, struct address_range targets,
                   void (*visit)(struct import import, void *context), void *context);

// The slot for this name, or NULL.
void *const *imports_find(struct loaded_elf object, const char *name);
// The same for a variable that the module itself defines. It is much quicker.
void *const *imports_find_variable(struct loaded_elf object, const Elf64_Sym *definition);
