#include "signal-handler/mpi_symbols.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>

#include "signal-handler/rank.h"

// The library, loaded with RTLD_LOCAL as Python does it, among whose dependencies MPI was found.
static void *private_scope;

static void *find_in(void *scope, const char *name) {
    void *symbol = scope ? dlsym(scope, name) : NULL;
    Dl_info found, self;
    dlerror();
    bool is_ours = symbol && dladdr(symbol, &found) && dladdr(&rank, &self) &&
                   found.dli_fbase == self.dli_fbase;
    return is_ours ? NULL : symbol;
}

static bool try_scope(const char *path) {
    void *scope = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (find_in(scope, "PMPI_Init"))
        private_scope = scope;
    else if (scope)
        dlclose(scope);
    return private_scope != NULL;
}

static void find_private_scope(const void *caller) {
    Dl_info module;
    if (caller && dladdr(caller, &module) && try_scope(module.dli_fname))
        return;
    for (struct link_map *map = _r_debug.r_map; map && !try_scope(map->l_name);)
        map = map->l_next;
}

void *mpi_symbol(const char *name, const void *caller) {
    void *symbol = rank_next_symbol(name);
    if (!symbol && !private_scope)
        find_private_scope(caller);
    return symbol ? symbol : find_in(private_scope, name);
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
