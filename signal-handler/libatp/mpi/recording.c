#include "signal-handler/libatp/mpi/recording.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/link/warning.h"
#include "signal-handler/libatp/mpi/modules.h"
#include "signal-handler/libatp/phase.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/recorder/recorder.h"

static __typeof__(atp_recorder_bind) *_Atomic bind_wrapper;
static __typeof__(atp_recorder_finalize) *note_finalize;
static bool has_given_up;

static bool is_recorded(const struct mpi_module *module) {
    return bind_wrapper && (module->role == MPI_ROLE_LAYER ? mpi_module_leads_to_started(module)
                                                           : module == mpi_started_library());
}

// A tool may have taken the wrapper of an MPI_ name. The library's own function of that name is
// mostly the same as that of its PMPI_ name, and can share that one's wrapper.
static void *find_wrapper(const struct trampoline *trampoline) {
    void *wrapper = bind_wrapper(trampoline->name, trampoline->definition);
    char twin[64];
    snprintf(twin, sizeof twin, "P%s", trampoline->name);
    if (!wrapper && trampoline->module->role == MPI_ROLE_LIBRARY &&
        mpi_module_function(trampoline->module, twin) == trampoline->definition)
        wrapper = bind_wrapper(twin, trampoline->definition);
    return wrapper;
}

HIDDEN __attribute__((used)) void *recording_resolve(struct trampoline *trampoline) {
    int saved = errno;
    if (trampoline->module->role == MPI_ROLE_LIBRARY)
        phase_skip_start(); // before MPI_Init, only a program that uses sessions gets here
    void *wrapper = is_recorded(trampoline->module) ? find_wrapper(trampoline) : NULL;
    void *target = wrapper ? wrapper : trampoline->definition;
    atomic_thread_fence(memory_order_release);
    trampoline->target = target;
    errno = saved;
    return target;
}

// No wrapped call takes a floating-point argument.
ASM_FUNCTION("recording_first_call", ASM_RESOLVE_AND_JUMP("recording_resolve"))

static void *find(const char *name) {
    return (text_starts(name, "PMPI_") ? mpi_module_function
                                       : mpi_module_variable)(mpi_started_library(), name);
}

// Its handles are the addresses of its variables, and Fortran's number for the world is 0.
static bool has_open_mpi_abi(void) {
    void *world = find("ompi_mpi_comm_world");
    void *(*from_fortran)(int) = find("PMPI_Comm_f2c");
    return world && from_fortran && from_fortran(0) == world;
}

// Its mpi.h defines MPI_DUP_FN as this, so every library with that ABI must export it.
static bool has_mpich_abi(void) {
    return loaded_elf_definition(mpi_started_library()->elf, "MPIR_Dup_fn") != NULL;
}

// Both projects also build a library with the standard ABI of MPI 5, which shares their internal
// names but not their handles. The standard prescribes its name, and every other library that has
// MPI_Abi_get_version answers -1.
static bool has_standard_abi(void) {
    int (*get_version)(int *, int *) = find("PMPI_Abi_get_version");
    int major = -1, minor = -1;
    if (get_version)
        get_version(&major, &minor);
    return major > 0 || text_starts(loaded_elf_soname(mpi_started_library()->elf), "libmpi_abi.");
}

// The first row that matches counts.
static const struct mpi_abi {
    bool (*matches)(void);
    const char *recorder; // libatp-NAME.so, or NULL
    // MPI_COMM_WORLD is this number, or else the address of this variable.
    uintptr_t world;
    const char *world_variable;
} mpi_abis[] = {{has_standard_abi, NULL, .world = 0x101},
                {has_open_mpi_abi, "openmpi", .world_variable = "ompi_mpi_comm_world"},
                {has_mpich_abi, "mpich", .world = 0x44000000}};

static const struct mpi_abi *find_abi(void) {
    for (size_t i = 0; i < COUNT_OF(mpi_abis); i++)
        if (mpi_abis[i].matches())
            return &mpi_abis[i];
    return NULL;
}

static const char *choose_recorder(void) {
    const struct mpi_abi *abi = find_abi();
    return abi ? abi->recorder : NULL;
}

uintptr_t recording_world_handle(void) {
    const struct mpi_abi *abi = find_abi();
    return !abi ? 0 : abi->world_variable ? (uintptr_t)find(abi->world_variable) : abi->world;
}

static bool load_recorder(const char *name, const struct recorder_host *host) {
    if (!name) {
        log_line("no recorder: the MPI library is of no ABI that ATP knows");
        return false;
    }
    char path[PATH_MAX];
    bool traces = HAVE_OTF2 && rank.settings.trace && host->record;
    snprintf(path, sizeof path, "%s/libatp-%s%s.so", rank.private_dir, name,
             traces ? "-trace" : "");
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    __typeof__(atp_recorder_start) *start = library ? dlsym(library, "atp_recorder_start") : NULL;
    if (!start) {
        log_line("no recorder: %s", dlerror());
        return false;
    }
    if (!start(host)) {
        log_line("no recorder: the MPI library lacks something that %s needs", path);
        return false;
    }
    log_line("started the recorder %s%s", path, host->record ? "" : ", which only counts calls");
    note_finalize = traces ? dlsym(library, "atp_recorder_finalize") : NULL;
    bind_wrapper = dlsym(library, "atp_recorder_bind");
    return bind_wrapper != NULL;
}

bool recording_start(void) {
    int saved = errno;
    struct recorder_host host = {&rank.shm->recorder, rank.settings.record, find,
                                 agent_client_share_trace};
    if (rank.settings.profile)
        host.shm->timing.on = true;
    bool started = !has_given_up && load_recorder(choose_recorder(), &host);
    host.shm->recording = started && host.record;
    trampolines_retarget_direct(recording_first_call);
    dlerror();
    errno = saved;
    return started;
}

void recording_note_finalize(uintptr_t return_address, bool has_returned) {
    if (note_finalize)
        note_finalize(return_address, has_returned);
}

void recording_give_up(int error) {
    if (!has_given_up)
        warn("ATP: cannot follow the MPI calls of ", program_invocation_short_name,
             ", since a library's symbol table cannot be changed: ", strerror(error),
             ". Crashes are still reported.", NULL);
    has_given_up = true;
}
