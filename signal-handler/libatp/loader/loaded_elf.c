#include "signal-handler/libatp/loader/loaded_elf.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "common/text.h"

uint64_t loaded_elf_number(struct loaded_elf object, int64_t tag) {
    for (const Elf64_Dyn *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

// The loader has made these addresses absolute, except where the section is read-only.
const void *loaded_elf_table(struct loaded_elf object, int64_t tag) {
    uintptr_t address = loaded_elf_number(object, tag);
    return (const void *)(address && address < object.base ? object.base + address : address);
}

struct search {
    const char *name;
    const Elf64_Sym *symbols;
    const char *names;
    const Elf64_Versym *versions; // may be NULL
};

static bool is_match(const struct search *search, uint32_t index) {
    enum { VERSION_HIDDEN = 0x8000 };
    const Elf64_Sym *symbol = &search->symbols[index];
    int type = ELF64_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && type != STT_GNU_IFUNC && type != STT_TLS &&
           !(search->versions && search->versions[index] & VERSION_HIDDEN) &&
           strcmp(search->names + symbol->st_name, search->name) == 0;
}

// These two return a symbol's index, or STN_UNDEF.
static uint32_t search_gnu_hash(const struct search *search, const void *table) {
    const struct {
        uint32_t bucket_count, first_symbol, bloom_size, bloom_shift;
        Elf64_Addr bloom[];
    } *header = table;
    if (!header->bucket_count)
        return STN_UNDEF;
    const uint32_t *buckets = (const uint32_t *)(header->bloom + header->bloom_size);
    const uint32_t *chain = buckets + header->bucket_count;
    uint32_t hash = 5381;
    for (const char *letter = search->name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    for (uint32_t index = buckets[hash % header->bucket_count]; index != STN_UNDEF; index++) {
        uint32_t link = chain[index - header->first_symbol];
        if ((link | 1) == (hash | 1) && is_match(search, index))
            return index;
        if (link & 1) // the bucket's last
            break;
    }
    return STN_UNDEF;
}

// Few objects have only the old table, so it serves merely to count the symbols.
static uint32_t search_sysv_hash(const struct search *search, const uint32_t *table) {
    for (uint32_t index = 1, count = table[1]; index < count; index++)
        if (is_match(search, index))
            return index;
    return STN_UNDEF;
}

const Elf64_Sym *loaded_elf_definition(struct loaded_elf object, const char *name) {
    struct search search = {name, loaded_elf_table(object, DT_SYMTAB),
                            loaded_elf_table(object, DT_STRTAB),
                            loaded_elf_table(object, DT_VERSYM)};
    const void *gnu = loaded_elf_table(object, DT_GNU_HASH);
    const void *sysv = loaded_elf_table(object, DT_HASH);
    if (!search.symbols || !search.names || (!gnu && !sysv))
        return NULL;
    uint32_t index = gnu ? search_gnu_hash(&search, gnu) : search_sysv_hash(&search, sysv);
    return index == STN_UNDEF ? NULL : &search.symbols[index];
}

void *loaded_elf_symbol(struct loaded_elf object, const char *name) {
    const Elf64_Sym *symbol = loaded_elf_definition(object, name);
    return symbol ? (void *)(object.base + symbol->st_value) : NULL;
}

// The GNU table leaves out the undefined symbols, which therefore come before its first.
static uint32_t end_of_undefined_symbols(struct loaded_elf object) {
    const uint32_t *table = loaded_elf_table(object, DT_GNU_HASH);
    table = table ? table : loaded_elf_table(object, DT_HASH);
    return table ? table[1] : 0;
}

bool loaded_elf_imports_any(struct loaded_elf object, const char *prefix) {
    const Elf64_Sym *symbols = loaded_elf_table(object, DT_SYMTAB);
    const char *names = loaded_elf_table(object, DT_STRTAB);
    for (uint32_t index = 1, end = end_of_undefined_symbols(object); index < end; index++) {
        const char *name = names + symbols[index].st_name;
        if (*name == *prefix && symbols[index].st_shndx == SHN_UNDEF && text_starts(name, prefix))
            return true;
    }
    return false;
}

const char *loaded_elf_soname(struct loaded_elf object) {
    const char *names = loaded_elf_table(object, DT_STRTAB);
    return names ? names + loaded_elf_number(object, DT_SONAME) : "";
}

static void *search_objects(const struct link_map *first, const struct link_map *end,
                            const char *name) {
    void *symbol = NULL;
    for (const struct link_map *map = first; map && map != end && !symbol; map = map->l_next)
        symbol = loaded_elf_symbol(loaded_elf_of(map), name);
    return symbol;
}

// _DYNAMIC would not tell: patchelf, which package managers run, moves that section.
bool loaded_elf_is_own(const struct link_map *map) {
    // NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name for where a module starts
    extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
    return map->l_addr == (uintptr_t)&__ehdr_start;
}

void *loaded_elf_next_symbol(const char *name) {
    const struct link_map *self = _r_debug.r_map;
    while (self && !loaded_elf_is_own(self))
        self = self->l_next;
    void *symbol = self ? search_objects(self->l_next, NULL, name) : NULL;
    return symbol ? symbol : search_objects(_r_debug.r_map, self, name);
}

const struct link_map *loaded_elf_containing(void *code) {
#if __GLIBC_PREREQ(2, 35)
    struct dl_find_object found;
    return _dl_find_object(code, &found) == 0 ? found.dlfo_link_map : NULL;
#else
    // Linkers put a library's code between its start and its dynamic section.
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (map->l_addr <= (uintptr_t)code && (uintptr_t)code < (uintptr_t)map->l_ld)
            return map;
    return NULL;
#endif
}
