#include "gather/loops/build_info.h"

#include <dwarf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "gather/symbols/demangle.h"
#include "gather/symbols/symbolize.h"
#include "tree-merge/model/intern.h"

static ARRAY(struct built_binary *) binaries;

static ARRAY(struct function_symbol {
    const char *symbol, *name;
    struct elf_module *module;
    uint64_t address;
}) symbols;
static struct hash_index by_symbol;

nanos file_written(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    return MAX(status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec, 1);
}

static void index_table(struct elf_module *module, Elf_Data *table, size_t names) {
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(table, i, &entry); i++) {
        const char *symbol = elf_strptr(module->elf, names, entry.st_name);
        if (symbol && entry.st_value && GELF_ST_TYPE(entry.st_info) == STT_FUNC) {
            hash_index_add(&by_symbol, text_hash(symbol, strlen(symbol)), symbols.count);
            *ARRAY_ADD(symbols) = (struct function_symbol){symbol, NULL, module, entry.st_value};
        }
    }
}

static void index_symbols(struct elf_module *module) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            index_table(module, elf_getdata(section, NULL), header.sh_link);
}

const struct built_binary *built_binary_open(const struct report *report, const char *path) {
    ARRAY_EACH (known, binaries)
        if ((*known)->path == path)
            return *known;
    struct built_binary *binary = *ARRAY_ADD(binaries) = NEW(struct built_binary, 1);
    *binary = (struct built_binary){path, .written = file_written(path)};
    if (!binary->written)
        return binary;
    binary->module = elf_module_open(path, open(path, O_RDONLY | O_CLOEXEC));
    const char *build_id = report_build_id(report, path);
    if (!binary->module->elf ||
        (build_id ? binary->module->build_id != build_id : binary->written > report->time))
        elf_module_discard(TAKE(binary->module));
    else
        index_symbols(binary->module);
    return binary;
}

// A profile has the names of the debug information, which the symbol of a Fortran program lacks.
const char *built_function_name(const char *symbol) {
    for (size_t cursor = 0, at;
         symbols.count &&
         hash_index_next(&by_symbol, text_hash(symbol, strlen(symbol)), &cursor, &at);) {
        struct function_symbol *entry = &symbols.items[at];
        if (strcmp(entry->symbol, symbol) != 0)
            continue;
        if (!entry->name) {
            frame_list frames = {0};
            symbolize(entry->module, entry->address, &frames);
            entry->name = frames.items[0].function;
            free(frames.items);
        }
        return entry->name;
    }
    return demangle_symbol(symbol);
}

static const char *string_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

// gcc lists its options after its name, unless it is told not to. clang does if it is told to.
static struct built_unit describe_unit(Dwarf_Die *die, Dwarf_Die *skeleton) {
    const char *producer = string_of(die, DW_AT_producer) ?: "";
    struct built_unit unit = {.directory = intern(string_of(skeleton, DW_AT_comp_dir))};
    if (*producer)
        unit.compiler = text_starts(producer, "GNU ")                            ? COMPILER_GCC
                        : strstr(producer, "clang") || strstr(producer, "flang") ? COMPILER_CLANG
                                                                                 : COMPILER_OTHER;
    if (strstr(producer, " -fsave-optimization-record"))
        unit.record_flag = FLAG_GIVEN;
    else if (unit.compiler == COMPILER_GCC && strstr(producer, " -"))
        unit.record_flag = FLAG_ABSENT;
    return unit;
}

struct built_unit built_unit_find(const struct built_binary *binary, const char *source) {
    Dwarf *dwarf = binary->module ? elf_module_dwarf(binary->module) : NULL;
    Dwarf_Die die, split;
    for (Dwarf_CU *at = NULL;
         dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &die, &split) == 0;) {
        Dwarf_Die *whole = split.addr ? &split : &die;
        const char *name = dwarf_diename(whole);
        if (!name || strcmp(text_basename(name), text_basename(source)) != 0)
            continue;
        struct built_unit unit = describe_unit(whole, &die);
        if (built_unit_names(&unit, name, source))
            return unit;
    }
    return (struct built_unit){0};
}

static bool is_same_file(const char *a, const char *b) {
    struct stat one, other;
    return strcmp(a, b) == 0 || (stat(a, &one) == 0 && stat(b, &other) == 0 &&
                                 one.st_dev == other.st_dev && one.st_ino == other.st_ino);
}

// Of an absolute path, clang leaves out the folders that it has in common with the working one.
static bool is_under_ancestor(const struct built_unit *unit, const char *name, const char *path) {
    if (unit->compiler != COMPILER_CLANG || !text_ends(path, name))
        return false;
    size_t common = strlen(path) - strlen(name);
    return common && path[common - 1] == '/' && strncmp(path, unit->directory, common) == 0;
}

bool built_unit_names(const struct built_unit *unit, const char *name, const char *path) {
    if (strcmp(text_basename(name), text_basename(path)) != 0)
        return false;
    if (name[0] == '/')
        return is_same_file(name, path);
    if (unit->directory && unit->directory[0] == '/') {
        AUTO_FREE char *whole = text_format("%s/%s", unit->directory, name);
        return is_same_file(whole, path) || is_under_ancestor(unit, name, path);
    }
    while (text_starts(name, "./") || text_starts(name, "../"))
        name = strchr(name, '/') + 1;
    return text_ends(path, name);
}
