#include "signal-handler/libatp/mpi/trampolines.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "signal-handler/libatp/loader/got_patch.h"
#include "signal-handler/libatp/mpi/lookup.h"
#include "signal-handler/libatp/phase.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/recorder/recorder.h"
#include "trampoline.h"

#define HIDDEN __attribute__((visibility("hidden")))

__thread struct recorder_thread atp_recorder_thread;
static __typeof__(atp_recorder_bind) *bind_wrapper;

struct trampoline {
    void *volatile target; // threads that race to fill it in write the same
    const char *name;
};

HIDDEN __attribute__((used)) void *trampoline_resolve(struct trampoline *trampoline,
                                                      const void *caller) {
    int saved = errno;
    void *next = mpi_symbol_or_die(trampoline->name, caller);
    phase_skip_start(); // before MPI_Init, only a program that uses sessions gets here
    void *target = bind_wrapper ? bind_wrapper(trampoline->name, next) : next;
    atomic_thread_fence(memory_order_release);
    trampoline->target = target;
    errno = saved;
    return trampoline->target;
}

// Where every trampoline leads at first. No wrapped call takes a floating-point argument.
HIDDEN void trampoline_first_call(void);
ASM_FUNCTION("trampoline_first_call",
             ".hidden trampoline_first_call\n" ASM_RESOLVE_AND_JUMP("trampoline_resolve"))

#define TRAMPOLINE_AS(symbol, name, code) \
    HIDDEN struct trampoline trampoline_##name \
        __attribute__((used, section("atp_trampolines"))) = {trampoline_first_call, #name}; \
    ASM_FUNCTION(symbol, code ASM_JUMP_THROUGH("trampoline_" #name))
#define TRAMPOLINE(name, code) TRAMPOLINE_AS(#name, name, code)

// Fortran's bindings call the C functions, which would take the binding for the call site.
#define NOTE_SITE ASM_STORE_RETURN_ADDRESS("atp_recorder_thread")
#define CALL(name, fortran, ...) \
    TRAMPOLINE(MPI_##name, "") \
    TRAMPOLINE(PMPI_##name, "") \
    TRAMPOLINE(mpi_##fortran##_, NOTE_SITE) \
    TRAMPOLINE(mpi_##fortran##_f08_, NOTE_SITE) \
    TRAMPOLINE(mpi_##fortran##_f08ts_, NOTE_SITE)
// Programs probe for MPI 4's functions with weak references, so those must not be exported.
#define HIDDEN_TRAMPOLINE(name) \
    HIDDEN void enter_##name(void); \
    TRAMPOLINE_AS("enter_" #name, name, ".hidden enter_" #name "\n")
#define SIZED(name, fortran, ...) \
    CALL(name, fortran) \
    HIDDEN_TRAMPOLINE(MPI_##name##_c) \
    HIDDEN_TRAMPOLINE(PMPI_##name##_c)
#include "signal-handler/recorder/mpi/calls.def"
#undef CALL
#undef SIZED

static void *large_count_entry(const char *name) {
    static const struct {
        const char *name;
        void (*entry)(void);
    } entries[] = {
#define CALL(...)
#define SIZED(name, ...) \
    {"MPI_" #name "_c", enter_MPI_##name##_c}, {"PMPI_" #name "_c", enter_PMPI_##name##_c},
#include "signal-handler/recorder/mpi/calls.def"
    };
    for (size_t i = 0; text_ends(name, "_c") && i < sizeof entries / sizeof *entries; i++)
        if (strcmp(name, entries[i].name) == 0)
            return entries[i].entry;
    return NULL;
}

HIDDEN extern struct trampoline first_trampoline[] __asm__("__start_atp_trampolines");
HIDDEN extern struct trampoline end_of_trampolines[] __asm__("__stop_atp_trampolines");

// The program may hold its own copy of one of MPI's variables, and then that is the one in use.
static void *find(const char *name) {
    void *copy = strncmp(name, "ompi_", 5) == 0 ? dlsym(RTLD_DEFAULT, name) : NULL;
    return copy ? copy : mpi_symbol(name, NULL);
}

static const struct mpi_abi {
    const char *name;        // its recorder is libatp-NAME.so
    const char *symbol;      // which only libraries of this ABI define
    bool wraps_large_counts; // its recorder has wrappers for MPI 4's functions that end in _c
} mpi_abis[] = {{"openmpi", "ompi_mpi_comm_world", false}, {"mpich", "MPIR_Dup_fn", true}};

static const struct mpi_abi *identify_abi(void) {
    for (size_t i = 0; i < COUNT_OF(mpi_abis); i++)
        if (find(mpi_abis[i].symbol))
            return &mpi_abis[i];
    log_line("no recorder: the MPI library is of no ABI that ATP knows");
    return NULL;
}

static bool load_recorder(const struct mpi_abi *abi, const struct recorder_host *host) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/libatp-%s.so", rank.private_dir, abi->name);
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
    bind_wrapper = dlsym(library, "atp_recorder_bind");
    return bind_wrapper != NULL;
}

bool mpi_trampolines_start_recorder(void (*report_error)(int code)) {
    int saved = errno;
    struct recorder_host host = {&rank.shm->recorder, rank.settings.record, find, report_error};
    if (rank.settings.profile)
        host.shm->timing.on = true;
    const struct mpi_abi *abi = identify_abi();
    bool started = abi && load_recorder(abi, &host);
    host.shm->recording = started && host.record;
    for (struct trampoline *trampoline = first_trampoline; trampoline != end_of_trampolines;
         trampoline++)
        trampoline->target = trampoline_first_call;
    if (started && abi->wraps_large_counts && find("PMPI_Send_c"))
        got_patch(large_count_entry);
    dlerror();
    errno = saved;
    return started;
}
