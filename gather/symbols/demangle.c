#include "gather/symbols/demangle.h"

#include <string.h>

#include "common/hash_index.h"
#include "common/memory.h"
#include "common/text.h"
#include "tree-merge/model/intern.h"

// Of libiberty, whose header some distributions move and conda-forge leaves out.
enum { DMGL_PARAMS = 1, DMGL_ANSI = 2, DMGL_TYPES = 16, DMGL_RET_DROP = 64 };
char *cplus_demangle_v3(const char *mangled, int options);

static void cut_suffixes(char *name) {
    static const char *const suffixes[] = {"@",           ".cold",      ".part.",      ".isra.",
                                           ".constprop.", ".lto_priv.", ".localalias", ".llvm."};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *suffix = strstr(name + 1, suffixes[i]);
        if (suffix)
            *suffix = '\0';
    }
}

// The demangler would show the return type of a template, which hides the name.
static const char *demangle_cxx(const char *name) {
    AUTO_FREE char *plain = cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
    return intern(plain ? plain : name);
}

static const char *make_readable(const char *symbol) {
    AUTO_FREE char *name = text_copy(symbol);
    cut_suffixes(name);
    if (text_starts(name, "_Z"))
        return demangle_cxx(name);
    const char *module_end = text_starts(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
    if (module_end) // gfortran
        return intern_format("%.*s::%s", (int)(module_end - name - 2), name + 2, module_end + 5);
    module_end = text_ends(name, "_") ? strstr(name, "_mp_") : NULL;
    if (module_end && module_end > name && module_end[4]) // Intel Fortran
        return intern_format("%.*s::%.*s", (int)(module_end - name), name,
                             (int)strlen(module_end) - 5, module_end + 4);
    return intern(name + text_starts(name, "PMPI_"));
}

// A profile meets many addresses in few functions, and demangling is slow.
const char *demangle_symbol(const char *symbol) {
    static struct { const char *symbol, *readable; } recent[256];
    if (!symbol || !*symbol)
        return NULL;
    symbol = intern(symbol);
    __auto_type entry = &recent[hash_mix(0, (uintptr_t)symbol) % COUNT_OF(recent)];
    if (entry->symbol != symbol)
        entry->readable = make_readable(symbol);
    entry->symbol = symbol;
    return entry->readable;
}

const char *demangle_type(const char *mangled) {
    AUTO_FREE char *type = cplus_demangle_v3(mangled, DMGL_TYPES);
    return intern(type ? type : mangled);
}
