#include "signal-handler/libatp/mpi/interpose.h"

#include <errno.h>
#include <string.h>

#include "common/memory.h"
#include "signal-handler/libatp/loader/imports.h"
#include "signal-handler/libatp/loader/patch.h"
#include "signal-handler/libatp/mpi/fatal_errors.h"
#include "signal-handler/libatp/mpi/lifecycle.h"
#include "signal-handler/libatp/mpi/modules.h"
#include "signal-handler/libatp/mpi/recording.h"
#include "signal-handler/libatp/mpi/trampolines.h"

// Lists of names, each in one string, which unlike an array of pointers needs no relocation. A name
// that starts with PMPI_ stands for its MPI_ name too.
static const char c_calls[] =
#define CALL(name, ...) "PMPI_" #name "\0"
#define SIZED(name, ...) CALL(name) CALL(name##_c)
#include "signal-handler/recorder/mpi/calls.def"
#undef CALL
#undef SIZED
    ;
static const char fortran_calls[] =
#define CALL(name, fortran, ...) \
    "mpi_" #fortran "_\0mpi_" #fortran "_f08_\0mpi_" #fortran "_f08ts_\0"
#define SIZED CALL
#include "signal-handler/recorder/mpi/calls.def"
    ;

#define ROLE(name) (1U << MPI_ROLE_##name)

static const struct functions {
    const char *names;
    unsigned roles; // of the modules in which they are followed
    enum trampoline_kind kind;
    void (*target)(void); // NULL for the definition itself
} followed[] = {
    {"PMPI_Init\0", ROLE(LIBRARY) | ROLE(LAYER), TRAMPOLINE_PLAIN, enter_MPI_Init},
    {"PMPI_Init_thread\0", ROLE(LIBRARY) | ROLE(LAYER), TRAMPOLINE_PLAIN, enter_MPI_Init_thread},
    {"PMPI_Finalize\0", ROLE(LIBRARY) | ROLE(LAYER), TRAMPOLINE_PLAIN, enter_MPI_Finalize},
    {"PMPI_Abort\0", ROLE(LIBRARY) | ROLE(LAYER), TRAMPOLINE_PLAIN, enter_MPI_Abort},
    {"PMIx_Abort\0", ROLE(LIBRARY) | ROLE(PMIX), TRAMPOLINE_PLAIN, enter_PMIx_Abort},
    {c_calls, ROLE(LIBRARY) | ROLE(LAYER), TRAMPOLINE_PLAIN, recording_first_call},
    // The bindings call the C functions, which would take the binding for the call site.
    {fortran_calls, ROLE(LIBRARY) | ROLE(LAYER), TRAMPOLINE_NOTING_SITE, NULL},
};

// The work on one batch of new modules.
struct batch {
    struct patch patch;
    struct address_range definitions; // spans all that have been redirected
    struct mpi_module *modules[MPI_MODULE_LIMIT];
    int module_count;
};

static void redirect(struct batch *batch, struct mpi_module *module, const char *name,
                     const struct functions *how) {
    const Elf64_Sym *symbol = loaded_elf_definition(module->elf, name);
    if (!symbol)
        return;
    uintptr_t address = module->elf.base + symbol->st_value;
    void *definition = (void *)address, *target = how->target ? (void *)how->target : definition;
    void *entry =
        trampoline_create(how->kind, (struct trampoline){target, definition, name, module});
    if (!entry) {
        batch->patch.error = ENOMEM;
        return;
    }
    patch_definition(&batch->patch, module->elf, symbol, entry);
    if (module->elf.base + symbol->st_value == (uintptr_t)entry)
        module->witness = name;
    batch->definitions.first = MIN(batch->definitions.first, address);
    batch->definitions.last = MAX(batch->definitions.last, address);
}

static void redirect_all(struct batch *batch, struct mpi_module *module,
                         const struct functions *functions) {
    for (const char *name = functions->names; *name; name += strlen(name) + 1) {
        bool has_two_names = strncmp(name, "PMPI_", strlen("PMPI_")) == 0;
        if (has_two_names)
            redirect(batch, module, name + 1, functions);
        if (!has_two_names || module->role == MPI_ROLE_LIBRARY)
            redirect(batch, module, name, functions);
    }
}

static void adopt(struct batch *batch, const struct link_map *map) {
    enum mpi_role role = mpi_role_of(map);
    if (role == MPI_ROLE_NONE || mpi_module_find(loaded_elf_of(map)))
        return;
    struct mpi_module *module = mpi_module_add(loaded_elf_of(map), role);
    if (!module) {
        batch->patch.error = ENOMEM;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        if (followed[i].roles & 1U << role)
            redirect_all(batch, module, &followed[i]);
    if (!module->witness) {
        mpi_module_remove(module);
        return;
    }
    batch->modules[batch->module_count++] = module;
    if (role == MPI_ROLE_LIBRARY)
        fatal_errors_watch(&batch->patch, module);
}

// Spares most other names a search.
static bool may_be_followed(const char *name) {
    return name[0] == 'M' || name[0] == 'P' || (name[0] == 'm' && name[1] == 'p');
}

static void rebind(struct import import, void *context) {
    struct batch *batch = context;
    if (!may_be_followed(import.name))
        return;
    for (int i = 0; i < batch->module_count; i++) {
        void *entry = loaded_elf_symbol(batch->modules[i]->elf, import.name);
        const struct trampoline *trampoline = trampoline_at(entry);
        if (trampoline && trampoline->definition == *import.slot)
            patch_word(&batch->patch, import.slot, (uintptr_t)entry);
    }
}

void mpi_interpose(const struct link_map *first, const struct link_map *recent) {
    struct batch batch = {.definitions = {UINTPTR_MAX, 0}};
    mpi_modules_prune(first);
    bool had_library = mpi_library_count() > 0;
    for (const struct link_map *map = recent; map && !mpi_library_count(); map = map->l_next)
        adopt(&batch, map);
    // Only now that there is a library can its layers be told, and they may be older.
    if (!had_library)
        recent = mpi_library_count() ? first : NULL;
    for (const struct link_map *map = recent; map; map = map->l_next)
        adopt(&batch, map);
    for (const struct link_map *map = recent; map && batch.module_count; map = map->l_next)
        imports_visit(loaded_elf_of(map), batch.definitions, rebind, &batch);
    patch_finish(&batch.patch);
    if (batch.patch.error)
        recording_give_up(batch.patch.error);
}
