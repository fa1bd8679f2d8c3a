// The symbols of an ELF file.
#pragma once

#include <libelf.h>

#include "common/memory.h"
#include "common/text.h"

struct symtab {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names;
    size_t names_size;
    unsigned searches;
    ARRAY(struct symbol_span {
        uint64_t start, end;
        const Elf64_Sym *symbol;
    })
    sorted; // made once the table has been searched often
};

// Reads the section of type SHT_SYMTAB or SHT_DYNSYM. False if `elf` is NULL or has none.
bool symtab_load(struct symtab *table, Elf *elf, uint32_t type);
// Of the symbols that cover the address, the one that users are likeliest to know. Or NULL.
const char *symtab_find(struct symtab *table, uint64_t address);
// The address of the variable of that name that the file defines, or 0.
uint64_t symtab_find_variable(const struct symtab *table, const char *name);
// The variable that starts at the address, or NULL.
const char *symtab_variable_at(const struct symtab *table, uint64_t address);
