// Reading the dynamic section of an ELF object that the loader has mapped into this process.
// Unlike dlsym, nothing here takes the loader's lock, so all of it is async-signal-safe.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct loaded_elf {
    uintptr_t base;           // what the loader has added to the file's addresses
    const Elf64_Dyn *dynamic; // may be NULL
};

static inline struct loaded_elf loaded_elf_of(const struct link_map *map) {
    return (struct loaded_elf){map->l_addr, map->l_ld};
}

// The entry with this DT_ tag, as a number or as an address. 0 or NULL if there is none.
uint64_t loaded_elf_number(struct loaded_elf object, int64_t tag);
const void *loaded_elf_table(struct loaded_elf object, int64_t tag);

// The default version of a function or variable that the object itself exports, or NULL. Indirect
// functions and thread-local variables are not found.
void *loaded_elf_symbol(struct loaded_elf object, const char *name);
// Its entry in the symbol table.
const Elf64_Sym *loaded_elf_definition(struct loaded_elf object, const char *name);

// Whether the object uses a symbol of another whose name starts like this.
bool loaded_elf_imports_any(struct loaded_elf object, const char *prefix);

// Empty if it has none.
const char *loaded_elf_soname(struct loaded_elf object);

// The first definition in an object that was loaded after libatp, or else in one loaded before it.
// Objects loaded with RTLD_LOCAL count too.
void *loaded_elf_next_symbol(const char *name);

// Whether this is the library that the calling code is part of.
bool loaded_elf_is_own(const struct link_map *map);

// The object whose code holds this address, or NULL.
const struct link_map *loaded_elf_containing(void *code);
