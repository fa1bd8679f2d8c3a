#include "signal-handler/libatp/loader/imports.h"

#include <string.h>

#include "common/memory.h"
#include "relocations.h"

struct relocations {
    const Elf64_Rela *next, *end;
};

static struct relocations relocations_of(struct loaded_elf object, int table_tag, int size_tag) {
    const Elf64_Rela *table = loaded_elf_table(object, table_tag);
    if (!table)
        return (struct relocations){0};
    // Most relocations name no symbol, and the linker has put those first.
    size_t nameless = table_tag == DT_RELA ? loaded_elf_number(object, DT_RELACOUNT) : 0;
    return (struct relocations){table + nameless,
                                table + loaded_elf_number(object, size_tag) / sizeof *table};
}

// A pointer in a packed structure cannot be changed in one step.
static bool is_import(const Elf64_Rela *relocation) {
    return relocation_stores_address(ELF64_R_TYPE(relocation->r_info)) && !relocation->r_addend &&
           relocation->r_offset % sizeof(void *) == 0;
}

void imports_visit(struct loaded_elf object, struct address_range targets,
                   void (*visit)(struct import import, void *context), void *context) {
    const Elf64_Sym *symbols = loaded_elf_table(object, DT_SYMTAB);
    const char *names = loaded_elf_table(object, DT_STRTAB);
    struct relocations tables[] = {relocations_of(object, DT_RELA, DT_RELASZ),
                                   relocations_of(object, DT_JMPREL, DT_PLTRELSZ)};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Elf64_Rela *at = tables[i].next; at < tables[i].end; at++) {
            void *const *slot = (void *const *)(object.base + at->r_offset);
            if (is_import(at) && (uintptr_t)*slot - targets.first <= targets.last - targets.first)
                visit((struct import){names + symbols[ELF64_R_SYM(at->r_info)].st_name, slot},
                      context);
        }
}

static void keep_if_wanted(struct import import, void *context) {
    struct import *wanted = context;
    if (!wanted->slot && strcmp(import.name, wanted->name) == 0)
        wanted->slot = import.slot;
}

void *const *imports_find(struct loaded_elf object, const char *name) {
    struct import wanted = {.name = name};
    imports_visit(object, ANY_ADDRESS, keep_if_wanted, &wanted);
    return wanted.slot;
}

void *const *imports_find_variable(struct loaded_elf object, const Elf64_Sym *definition) {
    size_t index = definition - (const Elf64_Sym *)loaded_elf_table(object, DT_SYMTAB);
    struct relocations table = relocations_of(object, DT_RELA, DT_RELASZ);
    for (const Elf64_Rela *at = table.next; at < table.end; at++)
        if (ELF64_R_SYM(at->r_info) == index && is_import(at))
            return (void *const *)(object.base + at->r_offset);
    return NULL;
}
