// Makes two wrappers from each row of calls.def, for its MPI_ and its PMPI_ name. Each calls the
// definition that it stands in for, so other PMPI tools see every call as they would without us.
#include <string.h>

#include "common/memory.h"
#include "signal-handler/recorder/mpi/call_hooks.h"
#include "signal-handler/recorder/mpi/parameters.h"
#include "signal-handler/recorder/mpi/polls/polls.h"
#include "signal-handler/shm/frame_names.h"

#define WRAPPER(function, call, kind, ...) \
    static int (*next_##function)(PARAMETERS(__VA_ARGS__)); \
    static int WRAPPER_OF(function)(PARAMETERS(__VA_ARGS__)) { \
        uintptr_t frame = (uintptr_t)__builtin_frame_address(0); \
        struct thread_record *thread = call_find_record(call, frame); \
        if (!thread) \
            return next_##function(__VA_ARGS__); \
        uintptr_t return_address = (uintptr_t)__builtin_return_address(0); \
        uintptr_t site = call_site_of_caller(return_address); \
        __attribute__((unused)) const uint64_t key = call_key(call, site); \
        struct operation *now = call_enter(thread, call, return_address, site, frame); \
        bool failed = false; \
        BEFORE_##kind; \
        int result = next_##function(__VA_ARGS__); \
        AFTER_##kind; \
        call_leave(thread, call, now, failed); \
        return result; \
    }

#define COUNT int
#define DISPLACEMENT int
#define CALL(name, fortran, kind, ...) \
    WRAPPER(MPI_##name, CALL_##name, kind, __VA_ARGS__) \
    WRAPPER(PMPI_##name, CALL_##name, kind, __VA_ARGS__)
#define SIZED CALL
#include "signal-handler/recorder/mpi/calls.def"
#undef COUNT
#undef DISPLACEMENT
#undef CALL
#undef SIZED

#ifndef OPEN_MPI
#define WITH_LARGE_COUNTS(...) __VA_ARGS__
#else
#define WITH_LARGE_COUNTS(...)
#endif

#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#define CALL(...)
#define SIZED(name, fortran, kind, ...) \
    WITH_LARGE_COUNTS(WRAPPER(MPI_##name##_c, CALL_##name, kind, __VA_ARGS__) \
                          WRAPPER(PMPI_##name##_c, CALL_##name, kind, __VA_ARGS__))
#include "signal-handler/recorder/mpi/calls.def"
#undef CALL
#undef SIZED

static const struct binding {
    const char *name;
    void *wrapper, *next;
} bindings[] = {
#define BINDING(function) {#function, WRAPPER_OF(function), &next_##function},
#define CALL(name, ...) BINDING(MPI_##name) BINDING(PMPI_##name)
#define SIZED(name, ...) CALL(name) WITH_LARGE_COUNTS(CALL(name##_c))
#include "signal-handler/recorder/mpi/calls.def"
};

static bool claim(const struct binding *binding, void *next) {
    void *holder = NULL;
    return atomic_compare_exchange_strong((void *_Atomic *)binding->next, &holder, next) ||
           holder == next;
}

__attribute__((visibility("default"))) void *atp_recorder_bind(const char *name, void *next) {
    __typeof__(&polls_bind_alone) shorten =
        recorder.threaded ? polls_bind_threaded : polls_bind_alone;
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (strcmp(name, bindings[i].name) == 0)
            return claim(&bindings[i], next) ? shorten(name, bindings[i].wrapper, next) : NULL;
    return NULL;
}
