#include "signal-handler/libatp/mpi/lookup.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>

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

void *mpi_symbol_or_die(const char *name, const void *caller) {
    void *symbol = mpi_symbol(name, caller);
    if (!symbol) {
        dprintf(STDERR_FILENO, "%s: undefined symbol %s: no MPI library is loaded\n",
                program_invocation_name, name);
        _exit(127);
    }
    return symbol;
}
