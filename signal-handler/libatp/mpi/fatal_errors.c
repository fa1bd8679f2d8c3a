#include "signal-handler/libatp/mpi/fatal_errors.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/loader/imports.h"
#include "signal-handler/libatp/phase.h"
#include "signal-handler/libatp/state.h"

// Asking for the text of any other number would be a fatal error too.
static bool is_open_mpi_error_class(int status) {
    enum { LAST_ERROR_CLASS = 71 };
    return status > 0 && status <= LAST_ERROR_CLASS;
}

static void report_status(int status) {
    char text[2048] = ""; // more than any MPI_MAX_ERROR_STRING
    const struct mpi_module *library = mpi_started_library();
    if (library && is_open_mpi_error_class(status) && rank.life.phase == PHASE_RUNNING &&
        !crash_has_happened()) {
        int (*error_string)(int, char *, int *) = mpi_module_function(library, "PMPI_Error_string");
        error_string(status, text, &(int){0});
    }
    phase_abort(BY_MPI_ERROR, status, text);
}

TRAMPOLINE_WRAPPER(PMIx_Abort, int status, const char *message, void *processes, size_t count) {
    int (*abort_job)(int, const char *, void *, size_t) = via->definition;
    report_status(status);
    return abort_job(status, message, processes, count);
}

// MPICH ends a job through MPID_Abort. That may exit, tell the launcher or tell a communicator's
// members, but first it prints one string. The device ch4 starts it with "Abort(CODE) on node
// ...: ". Then comes "Fatal error in FUNCTION: ", or "I/O error: " from ROMIO, and the error's
// text. Returns that text, or NULL for any other string.
static const char *fatal_error_text(const char *line) {
    static const char *const headings[] = {"Abort(", "Fatal error in ", "I/O error"};
    const char *text = line;
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        const char *colon = text_starts(text, headings[i]) ? strstr(text, ": ") : NULL;
        text = colon ? colon + strlen(": ") : text;
    }
    return text == line ? NULL : text;
}

static void report_if_fatal(FILE *stream, const char *line) {
    const char *start = stream == stderr && line ? fatal_error_text(line) : NULL;
    if (!start)
        return;
    char text[FAULT_MESSAGE_SIZE];
    snprintf(text, sizeof text, "%.*s", (int)strlen(start) - text_ends(start, "\n"), start);
    fflush(stream); // the launcher may end the rank while it waits for its report
    phase_abort(BY_MPI_ERROR, 0, text);
}

// What compilers make of fprintf(stream, "%s", line).
static int watch_fputs(const char *line, FILE *stream) {
    int result = fputs(line, stream);
    report_if_fatal(stream, line);
    return result;
}

// With _FORTIFY_SOURCE, `level` is above 0.
int checked_vfprintf(FILE *stream, int level, const char *format,
                     va_list arguments) __asm__("__vfprintf_chk");

static int print_and_watch(FILE *stream, int level, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    int result = checked_vfprintf(stream, level, format, arguments);
    if (strcmp(format, "%s") == 0 || strcmp(format, "%s\n") == 0)
        report_if_fatal(stream, va_arg(copy, const char *));
    va_end(copy);
    return result;
}

static int watch_fprintf(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = print_and_watch(stream, 0, format, arguments);
    va_end(arguments);
    return result;
}

static int watch_checked_fprintf(FILE *stream, int level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = print_and_watch(stream, level, format, arguments);
    va_end(arguments);
    return result;
}

void fatal_errors_watch(struct patch *patch, const struct mpi_module *library) {
    static const struct {
        const char *name;
        void *watcher;
    } printers[] = {{"fputs", watch_fputs},
                    {"fprintf", watch_fprintf},
                    {"__fprintf_chk", watch_checked_fprintf}};
    if (!loaded_elf_definition(library->elf, "MPIR_Err_create_code"))
        return;
    for (size_t i = 0; i < COUNT_OF(printers); i++) {
        void *const *slot = imports_find(library->elf, printers[i].name);
        if (slot)
            patch_word(patch, slot, (uintptr_t)printers[i].watcher);
    }
}
