#include "tree-merge/model/exit_reason.h"

#include "common/text.h"
#include "tree-merge/model/intern.h"

// A stored report gives the kind only by these openings, so they are part of its format.
static const struct {
    const char *opening;
    const char *after_code; // NULL if there is no code
} forms[REASON_UNKNOWN] = {
    [REASON_EARLY_EXIT] = {"exited with status ", " before MPI_Finalize"},
    [REASON_WORKER_EXIT] = {"ended with status ", ""},
    [REASON_MPI_ABORT] = {"called MPI_Abort with code ", ""},
    [REASON_MPI_ERROR] = {"hit a fatal MPI error", NULL},
    [REASON_VANISHED] = {"vanished, as by SIGKILL", NULL},
    [REASON_SILENT] = {"no longer answered when the launcher ended the job", NULL},
};

struct exit_reason exit_reason_make(enum exit_reason_kind kind, int code) {
    const char *opening = forms[kind].opening, *after_code = forms[kind].after_code;
    return (struct exit_reason){
        kind, after_code ? intern_format("%s%d%s", opening, code, after_code) : intern(opening)};
}

struct exit_reason exit_reason_parse(const char *text) {
    if (!text)
        return (struct exit_reason){0};
    enum exit_reason_kind kind = REASON_NONE + 1;
    while (kind < REASON_UNKNOWN && !text_starts(text, forms[kind].opening))
        kind++;
    return (struct exit_reason){kind, text};
}
