#include "signal-handler/recorder/mpi/error_handler.h"

#include <stdio.h>

#ifdef OPEN_MPI

// Open MPI's fatal errors pass through PMIx_Abort, which libatp wraps.
void error_handler_install(const struct recorder_host *host) {
}

void error_handler_hide(MPI_Errhandler *handler) {
}

#else

static void (*report_error)(int code);
static MPI_Errhandler stand_in = MPI_ERRHANDLER_NULL;

// Passing the error on to the fatal handler would end only this rank, and leave Hydra waiting.
static void on_error(MPI_Comm *comm, int *code, ...) {
    char text[MPI_MAX_ERROR_STRING] = "";
    abi.Error_string(*code, text, &(int){0});
    fprintf(stderr, "Fatal error in MPI: %s\n", text);
    report_error(*code);
    abi.Abort(*comm, *code);
}

// MPICH has the job killed without calling anything that can be wrapped, so a handler stands in
// for the fatal one. Not with threads: MPICH may then hold its lock while a handler runs.
void error_handler_install(const struct recorder_host *host) {
    MPI_Errhandler current;
    report_error = host->report_error;
    if (recorder.threaded || abi.Comm_get_errhandler(abi.world, &current) != MPI_SUCCESS)
        return;
    if (current != MPI_ERRORS_ARE_FATAL)
        abi.Errhandler_free(&current);
    else if (abi.Comm_create_errhandler(on_error, &stand_in) == MPI_SUCCESS)
        abi.Comm_set_errhandler(abi.world, stand_in);
}

void error_handler_hide(MPI_Errhandler *handler) {
    if (*handler == stand_in && stand_in != MPI_ERRHANDLER_NULL) {
        abi.Errhandler_free(handler);
        *handler = MPI_ERRORS_ARE_FATAL;
    }
}

#endif
