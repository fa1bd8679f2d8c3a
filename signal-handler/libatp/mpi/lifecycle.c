// Wraps the start, end and abort of MPI, whose signatures are the same in every MPI library.
//
// C calls the MPI_ names and Open MPI's Fortran calls the PMPI_ names, so both are wrapped. With
// another PMPI tool a call passes through both, and only the outer one counts.
#include "signal-handler/libatp/mpi/lifecycle.h"
#include "signal-handler/libatp/agent_client.h"
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/handler.h"
#include "signal-handler/libatp/mpi/lookup.h"
#include "signal-handler/libatp/mpi/trampolines.h"
#include "signal-handler/libatp/state.h"
#include <errno.h>

static bool advance(enum phase from, enum phase to) {
    uint32_t expected = from;
    bool advanced = atomic_compare_exchange_strong(&rank.shm->phase, &expected, to);
    if (advanced && to == PHASE_RUNNING && rank_is_active())
        agent_client_wake();
    return advanced;
}

static bool enter_init(void) {
    if (rank.shm->phase == PHASE_LOADED) {
        rank_claim();
        rank.shm->counted = true;
    }
    return advance(PHASE_LOADED, PHASE_STARTING);
}

static int leave_init(bool outermost, int result) {
    if (outermost && result == 0 && rank_is_active())
        rank.shm->counted = mpi_trampolines_start_recorder();
    if (outermost)
        advance(PHASE_STARTING, result == 0 ? PHASE_RUNNING : PHASE_LOADED);
    return result;
}

#define NEXT(name) ((__typeof__(name) *)mpi_symbol_or_die(#name, __builtin_return_address(0)))

static void before_abort(int exit_kind, int code, const char *message) {
    if (rank_is_active() && !handler_report_pending() &&
        !rank_shm_was_terminated(rank.shm, WINDING_DOWN))
        crash_report_exit(TRIGGER_ABORT, exit_kind, code, message);
}

// A communicator is an int or a pointer, and travels in a register either way.
#define WRAP(init, init_thread, finalize, abort) \
    EXPORTED int abort(uintptr_t communicator, int code) { \
        before_abort(BY_MPI_ABORT, code, NULL); \
        return NEXT(abort)(communicator, code); \
    } \
    EXPORTED int init(int *argc, char ***argv) { \
        bool outermost = enter_init(); \
        return leave_init(outermost, NEXT(init)(argc, argv)); \
    } \
    EXPORTED int init_thread(int *argc, char ***argv, int required, int *provided) { \
        bool outermost = enter_init(); \
        return leave_init(outermost, NEXT(init_thread)(argc, argv, required, provided)); \
    } \
    EXPORTED int finalize(void) { \
        bool outermost = advance(PHASE_RUNNING, PHASE_ENDING); \
        int result = NEXT(finalize)(); \
        if (outermost && advance(PHASE_ENDING, PHASE_ENDED)) \
            agent_client_end_profile(); \
        return result; \
    }

WRAP(MPI_Init, MPI_Init_thread, MPI_Finalize, MPI_Abort)
WRAP(PMPI_Init, PMPI_Init_thread, PMPI_Finalize, PMPI_Abort)

void lifecycle_report_error(int code) {
    char text[2048] = ""; // more than any MPI_MAX_ERROR_STRING
    int length, (*describe)(int, char *, int *) = mpi_symbol("PMPI_Error_string", NULL);
    if (describe && rank.shm->phase == PHASE_RUNNING && rank.shm->stage == STAGE_NONE)
        describe(code, text, &length);
    before_abort(BY_MPI_ERROR, code, text);
}

// Open MPI ends the job through this after a fatal error. Its status is then an error class, and
// asking for the text of any other number would be a fatal error too.
EXPORTED int PMIx_Abort(int status, const char *message, void *processes, size_t count) {
    enum { LAST_CLASS = 71 };
    if (status > 0 && status <= LAST_CLASS)
        lifecycle_report_error(status);
    else
        before_abort(BY_MPI_ERROR, status, NULL);
    return NEXT(PMIx_Abort)(status, message, processes, count);
}
