#include "signal-handler/recorder/mpi/abi.h"

#include <stdio.h>

#include "signal-handler/recorder/mpi/sizes.h"
#include "signal-handler/recorder/thread_record.h"

struct abi abi;

#ifdef OPEN_MPI

// Open MPI's fatal errors pass through PMIx_Abort, which libatp wraps.
static void watch_errors(const struct recorder_host *host) {
}

void abi_hide_handler(MPI_Errhandler *handler) {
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
static void watch_errors(const struct recorder_host *host) {
    MPI_Errhandler current;
    report_error = host->report_error;
    if (abi.threaded || abi.Comm_get_errhandler(abi.world, &current) != MPI_SUCCESS)
        return;
    if (current != MPI_ERRORS_ARE_FATAL)
        abi.Errhandler_free(&current);
    else if (abi.Comm_create_errhandler(on_error, &stand_in) == MPI_SUCCESS)
        abi.Comm_set_errhandler(abi.world, stand_in);
}

void abi_hide_handler(MPI_Errhandler *handler) {
    if (*handler == stand_in && stand_in != MPI_ERRHANDLER_NULL) {
        abi.Errhandler_free(handler);
        *handler = MPI_ERRORS_ARE_FATAL;
    }
}

#endif

#define LOAD(name) &&(abi.name = host->find("PMPI_" #name))

__attribute__((visibility("default"))) bool atp_recorder_start(const struct recorder_host *host) {
    abi.recorder = host->recorder;
    abi.recording = host->recorder->recording;
    abi.world = ABI_CONSTANT(MPI_COMM_WORLD, ompi_mpi_comm_world);
    abi.self = ABI_CONSTANT(MPI_COMM_SELF, ompi_mpi_comm_self);
    abi.no_comm = ABI_CONSTANT(MPI_COMM_NULL, ompi_mpi_comm_null);
    abi.no_request = ABI_CONSTANT(MPI_REQUEST_NULL, ompi_request_null);
    abi.empty_request = ABI_CONSTANT(MPI_REQUEST_NULL, ompi_request_empty);
    abi.no_type = ABI_CONSTANT(MPI_DATATYPE_NULL, ompi_mpi_datatype_null);
    int level;
    if (!(abi.self && abi.no_comm && abi.no_request && abi.no_type ABI_FUNCTIONS(LOAD)) ||
        abi.Query_thread(&level) != MPI_SUCCESS || !thread_record_start())
        return false;
    abi.recorder->threaded = abi.threaded = level == MPI_THREAD_MULTIPLE;
    if (abi.recording) {
        comms_start();
        sizes_start(host);
    }
    watch_errors(host);
    return true;
}
