#include "tree-merge/model/exit_reason.h"

#include "common/text.h"
#include "tree-merge/model/intern.h"

// A stored report gives the kind only by these words, so they are part of its format.
static const struct {
    const char *label, *opening;
    const char *after_code; // NULL if there is no code
} forms[REASON_UNKNOWN] = {
    [REASON_EARLY_EXIT] = {"exit before MPI_Finalize", "exited with status ",
                           " before MPI_Finalize"},
    [REASON_WORKER_EXIT] = {"exit", "ended with status ", ""},
    [REASON_MPI_ABORT] = {"MPI_Abort", "called MPI_Abort with code ", ""},
    [REASON_MPI_ERROR] = {"fatal MPI error", "hit a fatal MPI error", NULL},
    [REASON_LATE_EXIT] = {"exit after MPI_Finalize", "exited with status ", " after MPI_Finalize"},
    [REASON_BEFORE_INIT] = {"call before MPI_Init", "called MPI before MPI_Init", NULL},
    [REASON_AFTER_FINALIZE] = {"call after MPI_Finalize", "called MPI after MPI_Finalize", NULL},
    [REASON_LOADER] = {"error of the dynamic loader", "got a fatal error from the dynamic loader",
                       NULL},
    [REASON_NOT_LOADED] = {"failure to load", "could not be loaded", NULL},
    [REASON_VANISHED] = {"lost rank", "vanished, as by SIGKILL", NULL},
    [REASON_SILENT] = {"lost host", "no longer answered when the launcher ended the job", NULL},
};

static bool has_form(const char *text, enum exit_reason_kind kind) {
    return text_starts(text, forms[kind].opening) &&
           (!forms[kind].after_code || text_ends(text, forms[kind].after_code));
}

struct exit_reason exit_reason_make(enum exit_reason_kind kind, int code) {
    const char *opening = forms[kind].opening, *after_code = forms[kind].after_code;
    return (struct exit_reason){
        kind, after_code ? intern_format("%s%d%s", opening, code, after_code) : intern(opening)};
}

struct exit_reason exit_reason_parse(const char *text) {
    if (!text)
        return (struct exit_reason){0};
    enum exit_reason_kind kind = REASON_NONE + 1;
    while (kind < REASON_UNKNOWN && !has_form(text, kind))
        kind++;
    return (struct exit_reason){kind, text};
}

// The stored words name a signal that nobody has seen.
const char *exit_reason_phrase(struct exit_reason reason) {
    return reason.kind == REASON_VANISHED ? "vanished" : reason.text;
}

const char *exit_reason_label(struct exit_reason reason) {
    return reason.kind == REASON_UNKNOWN ? reason.text : forms[reason.kind].label;
}
