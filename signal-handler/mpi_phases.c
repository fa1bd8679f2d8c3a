// Wraps the start and end of MPI, whose signatures are the same in every MPI library.
//
// C calls the MPI_ names and Open MPI's Fortran calls the PMPI_ names, so both are wrapped. With
// another PMPI tool a call passes through both, and only the outer one counts.
#include "signal-handler/agent_link.h"
#include "signal-handler/mpi_symbols.h"
#include "signal-handler/rank.h"

static bool advance(enum phase from, enum phase to) {
    uint32_t expected = from;
    bool advanced = atomic_compare_exchange_strong(&rank.slot->phase, &expected, to);
    if (advanced && to == PHASE_RUNNING && rank_is_active())
        agent_link_wake();
    return advanced;
}

static bool enter_init(void) {
    if (rank.slot->phase == PHASE_BEFORE_MPI)
        rank_claim();
    return advance(PHASE_BEFORE_MPI, PHASE_IN_INIT);
}

static int leave_init(bool outermost, int result) {
    if (outermost)
        advance(PHASE_IN_INIT, result == 0 ? PHASE_RUNNING : PHASE_BEFORE_MPI);
    return result;
}

#define NEXT(name) ((__typeof__(name) *)mpi_symbol_or_die(#name, __builtin_return_address(0)))

#define WRAP(init, init_thread, finalize) \
    EXPORTED int init(int *argc, char ***argv) { \
        bool outermost = enter_init(); \
        return leave_init(outermost, NEXT(init)(argc, argv)); \
    } \
    EXPORTED int init_thread(int *argc, char ***argv, int required, int *provided) { \
        bool outermost = enter_init(); \
        return leave_init(outermost, NEXT(init_thread)(argc, argv, required, provided)); \
    } \
    EXPORTED int finalize(void) { \
        bool outermost = advance(PHASE_RUNNING, PHASE_IN_FINALIZE); \
        int result = NEXT(finalize)(); \
        if (outermost) \
            advance(PHASE_IN_FINALIZE, PHASE_FINALIZED); \
        return result; \
    }

WRAP(MPI_Init, MPI_Init_thread, MPI_Finalize)
WRAP(PMPI_Init, PMPI_Init_thread, PMPI_Finalize)
