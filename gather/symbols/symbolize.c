#include "gather/symbols/symbolize.h"

#include <dwarf.h>
#include <string.h>
#include <sys/stat.h>

#include "common/files.h"
#include "gather/symbols/demangle.h"
#include "gather/symbols/error_function.h"
#include "gather/symbols/function_table.h"
#include "tree-merge/model/intern.h"

enum { NESTING_LIMIT = 256 };

// The functions of a compilation unit that have code.
struct unit {
    const void *address; // of its DIE, which names it
    ARRAY(Dwarf_Die) functions;
};
static ARRAY(struct unit) units;

// Clang writes no .debug_aranges, so the units' own ranges are the fallback.
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit) {
    if (dwarf_addrdie(dwarf, address, unit) && dwarf_haspc(unit, address) != 0)
        return true;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, address) > 0)
            return true;
    return false;
}

// Functions lie in modules, namespaces and classes, and also inside other functions whose range
// does not hold them: Fortran's contained procedures, lambdas and OpenMP regions.
static void collect_functions(Dwarf_Die *parent, struct unit *unit, int depth) {
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)))
            *ARRAY_ADD(unit->functions) = die;
        if (depth < NESTING_LIMIT && (tag == DW_TAG_subprogram || tag == DW_TAG_namespace ||
                                      tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
                                      tag == DW_TAG_structure_type || tag == DW_TAG_class_type))
            collect_functions(&die, unit, depth + 1);
    }
}

static bool find_function(Dwarf_Die *unit_die, uint64_t address, Dwarf_Die *function) {
    struct unit *unit = NULL;
    ARRAY_EACH (known, units)
        if (known->address == unit_die->addr)
            unit = known;
    if (!unit) {
        unit = ARRAY_ADD(units);
        unit->address = unit_die->addr;
        Dwarf_Die split = {0}; // -gsplit-dwarf keeps the functions in another file
        dwarf_cu_info(unit_die->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
        collect_functions(split.addr ? &split : unit_die, unit, 0);
    }
    ARRAY_EACH (candidate, unit->functions)
        if (dwarf_haspc(candidate, address) > 0) {
            *function = *candidate;
            return true;
        }
    return false;
}

// Moves `scope` to the call that was inlined into it at the address.
static bool enter_inlined(Dwarf_Die *scope, uint64_t address) {
    Dwarf_Die die;
    for (int end = dwarf_child(scope, &die); !end;) {
        int tag = dwarf_tag(&die);
        if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
            dwarf_haspc(&die, address) <= 0) {
            end = dwarf_siblingof(&die, &die);
        } else if (tag == DW_TAG_lexical_block) {
            end = dwarf_child(&die, &die);
        } else {
            *scope = die;
            return true;
        }
    }
    return false;
}

static const char *string_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

// A mangled name says more than the plain one, which lacks the class or module.
static const char *name_of(Dwarf_Die *function, const char *symbol) {
    const char *linkage = string_of(function, DW_AT_linkage_name);
    const char *plain = string_of(function, DW_AT_name);
    linkage = linkage ? linkage : symbol;
    bool mangled = linkage && (text_starts(linkage, "_Z") || strstr(linkage, "_MOD_"));
    return demangle_symbol(mangled || !plain ? linkage : plain);
}

static const char *full_path(Dwarf_Die *unit, const char *file) {
    const char *directory = string_of(unit, DW_AT_comp_dir);
    if (!file || file[0] == '/' || !directory || directory[0] != '/')
        return intern(file);
    return intern_format("%s/%s", directory, text_starts(file, "./") ? file + 2 : file);
}

static void place_at_call(struct frame *frame, Dwarf_Die *unit, Dwarf_Die *call) {
    Dwarf_Files *files;
    frame->line = number_of(call, DW_AT_call_line);
    if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
        frame->file =
            full_path(unit, dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL));
}

static void place_at_address(struct frame *frame, Dwarf_Die *unit, uint64_t address) {
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    if (row && dwarf_lineno(row, &line) == 0) {
        frame->file = full_path(unit, dwarf_linesrc(row, NULL, NULL));
        frame->line = line;
    }
}

static const char *symbol_of(struct elf_module *binary, uint64_t address) {
    const char *symbol = elf_module_symbol(binary, address);
    bool is_wanted = !symbol && binary->kind == KIND_USER;
    uint64_t hot_start = is_wanted ? function_table_hot_start(binary, address) : 0;
    return hot_start ? elf_module_symbol(binary, hot_start) : symbol;
}

static void look_up(struct elf_module *binary, uint64_t address, frame_list *frames) {
    const char *symbol = symbol_of(binary, address);
    struct frame frame = {
        .function = demangle_symbol(symbol), .module = binary->path, .offset = address};
    Dwarf *dwarf = elf_module_dwarf(binary);
    Dwarf_Die unit, scope;
    if (dwarf && find_unit(dwarf, address, &unit)) {
        bool found = find_function(&unit, address, &scope);
        if (found && name_of(&scope, symbol))
            frame.function = name_of(&scope, symbol);
        frame.wrapper_like = found && error_function_is_declared(&scope);
        for (int depth = 0; found && depth < NESTING_LIMIT && enter_inlined(&scope, address);
             depth++) {
            place_at_call(&frame, &unit, &scope);
            *ARRAY_ADD(*frames) = frame;
            frame = (struct frame){.function = name_of(&scope, NULL),
                                   .module = binary->path,
                                   .offset = address,
                                   .inlined = true,
                                   .wrapper_like = error_function_is_declared(&scope)};
        }
        place_at_address(&frame, &unit, address);
    }
    if (!frame.function)
        frame.start = function_table_start(binary, address);
    *ARRAY_ADD(*frames) = frame;
}

void symbolize(struct elf_module *binary, uint64_t address, frame_list *frames) {
    size_t before = frames->count;
    look_up(binary, address, frames);
    if (elf_module_is_readable(binary))
        return;
    frames->count = before;
    *ARRAY_ADD(*frames) = (struct frame){.module = binary->path, .offset = address};
}

void symbolize_scopes(struct elf_module *binary, uint64_t address, die_list *scopes) {
    Dwarf *dwarf = elf_module_dwarf(binary);
    Dwarf_Die unit, scope;
    if (!dwarf || !find_unit(dwarf, address, &unit) || !find_function(&unit, address, &scope))
        return;
    *ARRAY_ADD(*scopes) = scope;
    for (int depth = 0; depth < NESTING_LIMIT && enter_inlined(&scope, address); depth++)
        *ARRAY_ADD(*scopes) = scope;
}

bool symbolize_has_source(struct elf_module *binary, const char *name) {
    Dwarf *dwarf = elf_module_dwarf(binary);
    Dwarf_Die unit, split;
    for (Dwarf_CU *at = NULL;
         dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, &split) == 0;) {
        const char *path = dwarf_diename(split.addr ? &split : &unit);
        if (path && strcmp(text_basename(path), name) == 0)
            return true;
    }
    return false;
}

const char *source_line_text(const char *file, uint32_t line, time_t built) {
    enum { FILE_LIMIT = 16 << 20, SHOWN = 76 };
    AUTO(buffer_release) struct buffer source = {0};
    struct stat status;
    // Installing or copying a tree may touch the source just after the binary.
    if (!file || !line || stat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_mtime > built + 1 || !file_read(file, FILE_LIMIT, &source, NULL))
        return NULL;
    char *text = source.data;
    for (; line > 1 && text; line--)
        text = strchr(text, '\n') ? strchr(text, '\n') + 1 : NULL;
    if (!text)
        return NULL;
    text += strspn(text, " \t");
    size_t length = strcspn(text, "\r\n"), shown = MIN(length, SHOWN);
    while (shown < length && shown && (text[shown] & 0xc0) == 0x80)
        shown--;
    for (char *tab = text; (tab = memchr(tab, '\t', text + shown - tab));)
        *tab = ' ';
    return intern_format("%.*s%s", (int)shown, text, shown < length ? "..." : "");
}
