#include "gather/symbols/symtab.h"

#include <gelf.h>
#include <string.h>

bool symtab_load(struct symtab *table, Elf *elf, uint32_t type) {
    if (!elf || gelf_getclass(elf) != ELFCLASS64)
        return false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        Elf_Data *symbols = elf_getdata(section, NULL);
        Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        if (!symbols || !symbols->d_buf || !names || !names->d_buf || !names->d_size ||
            ((char *)names->d_buf)[names->d_size - 1])
            return false;
        *table = (struct symtab){.symbols = symbols->d_buf,
                                 .count = symbols->d_size / sizeof(Elf64_Sym),
                                 .names = names->d_buf,
                                 .names_size = names->d_size};
        return true;
    }
    return false;
}

static bool is_function(const struct symtab *table, const Elf64_Sym *symbol) {
    int type = ELF64_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_size && symbol->st_name && symbol->st_name < table->names_size;
}

// Among aliases, exported names win, then those with fewer leading underscores, then shorter ones.
static size_t obscurity(const struct symtab *table, const Elf64_Sym *symbol) {
    const char *name = table->names + symbol->st_name;
    size_t local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
    return local << 24 | strspn(name, "_") << 16 | strcspn(name, "@");
}

// Of two functions that cover an address, the inner one wins.
static bool is_better(const struct symtab *table, const Elf64_Sym *symbol, const Elf64_Sym *best) {
    if (!best || symbol->st_value != best->st_value)
        return !best || symbol->st_value > best->st_value;
    return obscurity(table, symbol) < obscurity(table, best);
}

static void consider(const struct symtab *table, const Elf64_Sym *symbol, uint64_t address,
                     const Elf64_Sym **best) {
    if (address - symbol->st_value < symbol->st_size && is_function(table, symbol) &&
        is_better(table, symbol, *best))
        *best = symbol;
}

static int order_symbols(const void *left, const void *right) {
    const struct symbol_span *a = left, *b = right;
    return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->symbol, b->symbol);
}

static void search_sorted(const struct symtab *table, uint64_t address, const Elf64_Sym **best) {
    enum { NEIGHBOURS = 32 }; // aliases, and functions that lie inside others
    size_t low = 0;
    for (size_t high = table->sorted.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->sorted.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low - MIN(low, NEIGHBOURS); i < low; i++)
        if (address < table->sorted.items[i].end)
            consider(table, table->sorted.items[i].symbol, address, best);
}

const char *symtab_find(struct symtab *table, uint64_t address) {
    enum { SCANS_PER_SORT = 64 }; // most files are asked about only a few addresses
    if (++table->searches == SCANS_PER_SORT) {
        for (const Elf64_Sym *symbol = table->symbols; symbol < table->symbols + table->count;
             symbol++)
            if (is_function(table, symbol))
                *ARRAY_ADD(table->sorted) = (struct symbol_span){
                    symbol->st_value, symbol->st_value + symbol->st_size, symbol};
        ARRAY_SORT(table->sorted, order_symbols);
    }
    const Elf64_Sym *best = NULL;
    if (table->searches >= SCANS_PER_SORT)
        search_sorted(table, address, &best);
    else
        for (size_t i = 0; i < table->count; i++)
            consider(table, &table->symbols[i], address, &best);
    return best ? table->names + best->st_name : NULL;
}

uint64_t symtab_find_variable(const struct symtab *table, const char *name) {
    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym *symbol = &table->symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_name < table->names_size &&
            strcmp(table->names + symbol->st_name, name) == 0)
            return symbol->st_value;
    }
    return 0;
}

const char *symtab_variable_at(const struct symtab *table, uint64_t address) {
    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym *symbol = &table->symbols[i];
        if (symbol->st_value == address && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
            symbol->st_size && symbol->st_name < table->names_size)
            return table->names + symbol->st_name;
    }
    return NULL;
}
