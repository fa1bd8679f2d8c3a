// With a PMPI tool a call passes through two wrappers, and only the outer one counts.
#include "signal-handler/libatp/mpi/lifecycle.h"

#include "signal-handler/libatp/mpi/modules.h"
#include "signal-handler/libatp/mpi/recording.h"
#include "signal-handler/libatp/mpi/world.h"
#include "signal-handler/libatp/phase.h"
#include "signal-handler/libatp/python/script_exit.h"
#include "signal-handler/libatp/state.h"

// The register of an argument that the function does not have.
typedef uintptr_t unused;

static int finish_init(struct mpi_module *module, bool outermost, int result) {
    if (result == 0 && module->role == MPI_ROLE_LIBRARY && rank.life.phase == PHASE_STARTING)
        mpi_module_mark_started(module);
    if (!outermost)
        return result;
    bool succeeded = result == 0 && mpi_started_library();
    if (succeeded && rank_is_active()) {
        world_confirm_rank();
        script_exit_watch();
    }
    phase_finish_start(succeeded, succeeded && rank_is_active() && recording_start());
    return result;
}

TRAMPOLINE_WRAPPER(MPI_Init, int *argc, char ***argv, unused third, unused fourth) {
    int (*init)(int *, char ***) = via->definition;
    bool outermost = phase_begin_start();
    return finish_init(via->module, outermost, init(argc, argv));
}

TRAMPOLINE_WRAPPER(MPI_Init_thread, int *argc, char ***argv, int required, int *provided) {
    int (*init)(int *, char ***, int, int *) = via->definition;
    bool outermost = phase_begin_start();
    return finish_init(via->module, outermost, init(argc, argv, required, provided));
}

TRAMPOLINE_WRAPPER(MPI_Finalize, unused first, unused second, unused third, unused fourth) {
    int (*finalize)(void) = via->definition;
    bool outermost = mpi_module_leads_to_started(via->module) && phase_begin_end();
    if (outermost)
        recording_note_finalize((uintptr_t)__builtin_return_address(0), false);
    int result = finalize();
    if (outermost) {
        recording_note_finalize(0, true);
        phase_finish_end();
    }
    return result;
}

// A communicator is an int or a pointer, and travels in a register either way.
TRAMPOLINE_WRAPPER(MPI_Abort, uintptr_t communicator, int code, unused third, unused fourth) {
    int (*abort_job)(uintptr_t, int) = via->definition;
    phase_abort(BY_MPI_ABORT, code, NULL);
    return abort_job(communicator, code);
}
