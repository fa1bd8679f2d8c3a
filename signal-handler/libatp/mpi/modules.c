#include "signal-handler/libatp/mpi/modules.h"

#include "common/memory.h"
#include "signal-handler/libatp/loader/imports.h"
#include "signal-handler/libatp/mpi/trampolines.h"

static struct mpi_module modules[MPI_MODULE_LIMIT];
static int library_count;
static struct mpi_module *started;

// A stub has no profiling interface, or else not the functions that make no sense for one rank.
static bool implements_mpi(struct loaded_elf elf) {
    static const char *const names[] = {"PMPI_Init", "PMPI_Finalize", "PMPI_Error_string",
                                        "PMPI_Intercomm_merge", "PMPI_Comm_remote_group"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!loaded_elf_definition(elf, names[i]))
            return false;
    return true;
}

// That one is built on Open MPI's other Fortran bindings.
static bool is_open_mpi_f08(struct loaded_elf elf) {
    return loaded_elf_definition(elf, "mpi_init_f08_") && loaded_elf_imports_any(elf, "ompi_");
}

enum mpi_role mpi_role_of(const struct link_map *map) {
    struct loaded_elf elf = loaded_elf_of(map);
    if (!map->l_prev) // the program calls its own functions directly
        return MPI_ROLE_NONE;
    if (implements_mpi(elf))
        return MPI_ROLE_LIBRARY;
    if (!library_count)
        return MPI_ROLE_NONE;
    if (loaded_elf_imports_any(elf, "PMPI_") || is_open_mpi_f08(elf))
        return MPI_ROLE_LAYER;
    return loaded_elf_definition(elf, "PMIx_Abort") ? MPI_ROLE_PMIX : MPI_ROLE_NONE;
}

struct mpi_module *mpi_module_add(struct loaded_elf elf, enum mpi_role role) {
    for (struct mpi_module *module = modules; module < modules + MPI_MODULE_LIMIT; module++)
        if (module->role == MPI_ROLE_NONE) {
            *module = (struct mpi_module){.role = role, .elf = elf};
            library_count += role == MPI_ROLE_LIBRARY;
            return module;
        }
    return NULL;
}

void mpi_module_remove(struct mpi_module *module) {
    trampolines_destroy(module);
    library_count -= module->role == MPI_ROLE_LIBRARY;
    if (module == started)
        started = NULL;
    *module = (struct mpi_module){0};
}

static bool is_same(struct loaded_elf one, struct loaded_elf other) {
    return one.base == other.base && one.dynamic == other.dynamic;
}

static bool is_still_loaded(const struct mpi_module *module, const struct link_map *first) {
    for (const struct link_map *map = first; map; map = map->l_next)
        if (is_same(loaded_elf_of(map), module->elf))
            return trampoline_at(loaded_elf_symbol(module->elf, module->witness)) != NULL;
    return false;
}

void mpi_modules_prune(const struct link_map *first) {
    for (struct mpi_module *module = modules; module < modules + MPI_MODULE_LIMIT; module++)
        if (module->role != MPI_ROLE_NONE && !is_still_loaded(module, first))
            mpi_module_remove(module);
}

struct mpi_module *mpi_module_find(struct loaded_elf elf) {
    for (struct mpi_module *module = modules; module < modules + MPI_MODULE_LIMIT; module++)
        if (module->role != MPI_ROLE_NONE && is_same(module->elf, elf))
            return module;
    return NULL;
}

int mpi_library_count(void) {
    return library_count;
}

struct mpi_module *mpi_started_library(void) {
    return started;
}

// The innermost MPI_Init returns first.
void mpi_module_mark_started(struct mpi_module *library) {
    library->has_started = true;
    started = started ? started : library;
}

// Among several libraries, there is no telling which one a layer is built on.
bool mpi_module_leads_to_started(const struct mpi_module *module) {
    return module->role == MPI_ROLE_LAYER ? started && library_count == 1 : module->has_started;
}

void *mpi_module_function(const struct mpi_module *module, const char *name) {
    void *address = loaded_elf_symbol(module->elf, name);
    const struct trampoline *trampoline = trampoline_at(address);
    return trampoline ? trampoline->definition : address;
}

void *mpi_module_variable(const struct mpi_module *module, const char *name) {
    const Elf64_Sym *own = loaded_elf_definition(module->elf, name);
    void *const *slot =
        own ? imports_find_variable(module->elf, own) : imports_find(module->elf, name);
    if (slot)
        return *slot;
    return own ? (void *)(module->elf.base + own->st_value) : NULL;
}
