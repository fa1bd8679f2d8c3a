// Makes a wrapper from each row of calls.def. It calls the definition that it stands in for, so
// other PMPI tools see every call as they would without us. A file that includes this defines
// NAMED(name) to give the names of its family, and LARGE_COUNTS if that has them.
#include "signal-handler/recorder/mpi/call_hooks.h"
#include "signal-handler/recorder/mpi/parameters.h"
#include "signal-handler/recorder/mpi/wrappers/wrappers.h"
#include "signal-handler/shm/frame_names.h"

#if __has_attribute(no_reorder)
#define IN_ORDER __attribute__((no_reorder))
#else
#define IN_ORDER
#endif

#ifdef TRACING
#include "signal-handler/recorder/trace/trace_hooks.h"
#define TRACED(...) __VA_ARGS__
#else
#define TRACED(...)
#endif

#define WRAPPER(function, call, kind, ...) \
    static int (*next_##function)(PARAMETERS(__VA_ARGS__)); \
    static IN_ORDER int WRAPPER_OF(function)(PARAMETERS(__VA_ARGS__)) { \
        uintptr_t frame = (uintptr_t)__builtin_frame_address(0); \
        struct thread_record *thread = call_find_record(call, frame); \
        if (!thread) \
            return next_##function(__VA_ARGS__); \
        uintptr_t return_address = (uintptr_t)__builtin_return_address(0); \
        uintptr_t site = call_site_of_caller(return_address); \
        __attribute__((unused)) const uint64_t key = call_key(call, site); \
        struct operation *now = call_enter(thread, call, return_address, site, frame); \
        bool failed = false; \
        TRACED(struct traced_call traced = trace_begin_call(thread, call, key)); \
        BEFORE_##kind; \
        TRACED(TRACE_BEFORE_##kind(call)); \
        int result = next_##function(__VA_ARGS__); \
        AFTER_##kind; \
        TRACED(if (trace_note_result(traced, call, key, failed, result)) { \
            TRACE_AFTER_##kind(call); \
        }) \
        call_leave(thread, call, now, failed); \
        TRACED(trace_end_call(traced, call, key, failed)); \
        return result; \
    }

#define BINDING(function, ...) {#function, WRAPPER_OF(function), &next_##function},
#define APPLY(macro, ...) macro(__VA_ARGS__)

#define SIZED(name, fortran, ...) APPLY(EACH_ROW, NAMED(name), CALL_##name, __VA_ARGS__)
#ifdef LARGE_COUNTS
#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#define CALL(...)
#else
#define COUNT int
#define DISPLACEMENT int
#define CALL SIZED
#endif

#define EACH_ROW WRAPPER
#include "signal-handler/recorder/mpi/calls.def"
#undef EACH_ROW

#define EACH_ROW BINDING
const struct binding NAMED(bindings)[] = {
#include "signal-handler/recorder/mpi/calls.def"
    {""}};
