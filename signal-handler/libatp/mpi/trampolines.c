#include "signal-handler/libatp/mpi/trampolines.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "signal-handler/libatp/got_patch.h"
#include "signal-handler/libatp/mpi/lifecycle.h"
#include "signal-handler/libatp/mpi/lookup.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/recorder/recorder.h"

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
    if (rank.shm->phase == PHASE_LOADED) // it uses sessions, so no recorder will start
        rank.shm->counted = false;
    void *target = bind_wrapper ? bind_wrapper(trampoline->name, next) : next;
    atomic_thread_fence(memory_order_release);
    trampoline->target = target;
    errno = saved;
    return trampoline->target;
}

// Where every trampoline leads at first, with the trampoline in r11. No wrapped call takes floating
// point.
HIDDEN void trampoline_first_call(void);
#define PUSH(name) "push %" #name "\n.cfi_adjust_cfa_offset 8\n"
#define POP(name) "pop %" #name "\n.cfi_adjust_cfa_offset -8\n"
#define FUNCTION(name, code) \
    __asm__(".pushsection .text\n.globl " name "\n.type " name ", @function\n.p2align 4\n" name \
            ":\n.cfi_startproc\nendbr64\n" code ".cfi_endproc\n.size " name ", . - " name \
            "\n.popsection");
// clang-format off
FUNCTION("trampoline_first_call",
    ".hidden trampoline_first_call\n"
    PUSH(rdi) PUSH(rsi) PUSH(rdx) PUSH(rcx) PUSH(r8) PUSH(r9) PUSH(rax)
    "mov %r11, %rdi\n"
    "mov 56(%rsp), %rsi\n"
    "call trampoline_resolve\n"
    "mov %rax, %r11\n"
    POP(rax) POP(r9) POP(r8) POP(rcx) POP(rdx) POP(rsi) POP(rdi)
    "jmp *%r11\n")
// clang-format on

#define TRAMPOLINE(name, code) \
    HIDDEN struct trampoline trampoline_##name \
        __attribute__((used, section("atp_trampolines"))) = {trampoline_first_call, #name}; \
    FUNCTION(#name, code "lea trampoline_" #name "(%rip), %r11\njmp *(%r11)\n")

// Fortran's bindings call the C functions, which would take the binding for the call site.
#define NOTE_SITE \
    "mov atp_recorder_thread@gottpoff(%rip), %r11\nmov (%rsp), %r10\nmov %r10, %fs:(%r11)\n"
#define CALL(name, fortran, ...) \
    TRAMPOLINE(MPI_##name, "") \
    TRAMPOLINE(PMPI_##name, "") \
    TRAMPOLINE(mpi_##fortran##_, NOTE_SITE) \
    TRAMPOLINE(mpi_##fortran##_f08_, NOTE_SITE) \
    TRAMPOLINE(mpi_##fortran##_f08ts_, NOTE_SITE)
// Programs probe for MPI 4's functions with weak references, so those must not be exported.
#define UNLISTED_TRAMPOLINE(name) \
    HIDDEN struct trampoline trampoline_##name \
        __attribute__((used, section("atp_trampolines"))) = {trampoline_first_call, #name}; \
    HIDDEN void enter_##name(void); \
    FUNCTION("enter_" #name, \
             ".hidden enter_" #name "\nlea trampoline_" #name "(%rip), %r11\njmp *(%r11)\n")
#define SIZED(name, fortran, ...) \
    CALL(name, fortran) \
    UNLISTED_TRAMPOLINE(MPI_##name##_c) \
    UNLISTED_TRAMPOLINE(PMPI_##name##_c)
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

bool mpi_trampolines_start_recorder(void) {
    static struct recorder_host host = {NULL, find, lifecycle_report_error};
    int saved = errno;
    const char *abi = find("ompi_mpi_comm_world") ? "openmpi"
                      : find("MPIR_Dup_fn")       ? "mpich"
                                                  : NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/libatp-%s.so", rank.private_dir, abi ? abi : "");
    void *library = abi ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    __typeof__(atp_recorder_start) *start = library ? dlsym(library, "atp_recorder_start") : NULL;
    host.recorder = &rank.shm->recorder;
    host.recorder->recording = start && rank.settings.record;
    if (rank.settings.profile)
        host.recorder->timing.on = true;
    if (start && start(&host))
        bind_wrapper = dlsym(library, "atp_recorder_bind");
    host.recorder->recording &= bind_wrapper != NULL;
    for (struct trampoline *trampoline = first_trampoline; trampoline != end_of_trampolines;
         trampoline++)
        trampoline->target = trampoline_first_call;
    if (bind_wrapper && strcmp(abi, "mpich") == 0 && find("PMPI_Send_c"))
        got_patch(large_count_entry);
    dlerror();
    errno = saved;
    return bind_wrapper != NULL;
}
