// Wraps the start, end and abort of MPI, whose signatures are the same in every MPI library.
//
// C calls the MPI_ names and Open MPI's Fortran calls the PMPI_ names, so both are wrapped. With
// another PMPI tool a call passes through both, and only the outer one counts.
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/mpi/lookup.h"
#include "signal-handler/libatp/mpi/trampolines.h"
#include "signal-handler/libatp/phase.h"
#include "signal-handler/libatp/state.h"

// These are looked up as MPI starts, since a dying rank must not wait for the loader's lock.
static struct {
    void *MPI_Abort, *PMPI_Abort;
    int (*error_string)(int code, char *text, int *length);
} found;

// Reports an MPI error that is about to end the job.
static void report_error(int code) {
    char text[2048] = ""; // more than any MPI_MAX_ERROR_STRING
    if (found.error_string && rank.life.phase == PHASE_RUNNING && !crash_has_happened())
        found.error_string(code, text, &(int){0});
    phase_abort(BY_MPI_ERROR, code, text);
}

static int finish_init(bool outermost, int result) {
    if (!outermost)
        return result;
    found.MPI_Abort = mpi_symbol("MPI_Abort", NULL);
    found.PMPI_Abort = mpi_symbol("PMPI_Abort", NULL);
    found.error_string = mpi_symbol("PMPI_Error_string", NULL);
    bool succeeded = result == 0;
    bool has_recorder =
        succeeded && rank_is_active() && mpi_trampolines_start_recorder(report_error);
    phase_finish_start(succeeded, has_recorder);
    return result;
}

#define NEXT(name) ((__typeof__(name) *)mpi_symbol_or_die(#name, __builtin_return_address(0)))

// A communicator is an int or a pointer, and travels in a register either way.
#define WRAP(init, init_thread, finalize, abort) \
    EXPORTED int abort(uintptr_t communicator, int code) { \
        phase_abort(BY_MPI_ABORT, code, NULL); \
        __typeof__(abort) *next = found.abort ? found.abort : mpi_symbol_without_lock(#abort); \
        return next(communicator, code); \
    } \
    EXPORTED int init(int *argc, char ***argv) { \
        bool outermost = phase_begin_start(); \
        return finish_init(outermost, NEXT(init)(argc, argv)); \
    } \
    EXPORTED int init_thread(int *argc, char ***argv, int required, int *provided) { \
        bool outermost = phase_begin_start(); \
        return finish_init(outermost, NEXT(init_thread)(argc, argv, required, provided)); \
    } \
    EXPORTED int finalize(void) { \
        bool outermost = phase_begin_end(); \
        int result = NEXT(finalize)(); \
        if (outermost) \
            phase_finish_end(); \
        return result; \
    }

WRAP(MPI_Init, MPI_Init_thread, MPI_Finalize, MPI_Abort)
WRAP(PMPI_Init, PMPI_Init_thread, PMPI_Finalize, PMPI_Abort)

// Open MPI ends the job through this after a fatal error. Its status is then an error class, and
// asking for the text of any other number would be a fatal error too.
EXPORTED int PMIx_Abort(int status, const char *message, void *processes, size_t count) {
    enum { LAST_ERROR_CLASS = 71 };
    if (status > 0 && status <= LAST_ERROR_CLASS)
        report_error(status);
    else
        phase_abort(BY_MPI_ERROR, status, NULL);
    __typeof__(PMIx_Abort) *next = mpi_symbol_without_lock("PMIx_Abort");
    return next(status, message, processes, count);
}
