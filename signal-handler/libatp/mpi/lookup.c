#include "signal-handler/libatp/mpi/lookup.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

#include "signal-handler/libatp/link/warning.h"
#include "signal-handler/libatp/loader/loaded_elf.h"
#include "signal-handler/libatp/state.h"

// The library, loaded with RTLD_LOCAL as Python does it, among whose dependencies the last
// symbol was found.
static void *_Atomic private_scope;

static void *find_in(void *scope, const char *name) {
    void *symbol = scope ? dlsym(scope, name) : NULL;
    Dl_info found, self;
    dlerror();
    bool is_ours = symbol && dladdr(symbol, &found) && dladdr(&rank, &self) &&
                   found.dli_fbase == self.dli_fbase;
    return is_ours ? NULL : symbol;
}

static void *find_in_library(const char *path, const char *name) {
    void *scope = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *symbol = find_in(scope, name);
    if (symbol)
        private_scope = scope;
    else if (scope)
        dlclose(scope);
    return symbol;
}

void *mpi_symbol(const char *name, const void *caller) {
    void *symbol = rank_next_symbol(name);
    Dl_info module;
    if (!symbol && caller && dladdr(caller, &module))
        symbol = find_in_library(module.dli_fname, name);
    symbol = symbol ? symbol : find_in(private_scope, name);
    for (struct link_map *map = _r_debug.r_map; map && caller && !symbol; map = map->l_next)
        symbol = find_in_library(map->l_name, name);
    return symbol;
}

static void *require(void *symbol, const char *name) {
    enum { EXIT_UNDEFINED_SYMBOL = 127 };
    if (symbol)
        return symbol;
    warn(program_invocation_name, ": undefined symbol ", name, ": no MPI library is loaded", NULL);
    _exit(EXIT_UNDEFINED_SYMBOL);
}

void *mpi_symbol_or_die(const char *name, const void *caller) {
    return require(mpi_symbol(name, caller), name);
}

void *mpi_symbol_without_lock(const char *name) {
    return require(loaded_elf_next_symbol(name), name);
}
