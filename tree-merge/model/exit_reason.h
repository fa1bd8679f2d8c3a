// How a rank ended, if not by a signal.
#pragma once

enum exit_reason_kind {
    REASON_NONE,
    REASON_EARLY_EXIT,  // before MPI_Finalize, with a status
    REASON_WORKER_EXIT, // of a rank without MPI, with a status other than 0
    REASON_MPI_ABORT,   // with a code
    REASON_MPI_ERROR,
    REASON_LATE_EXIT,      // after MPI_Finalize, with a status
    REASON_BEFORE_INIT,    // MPI has refused a call
    REASON_AFTER_FINALIZE, // likewise
    REASON_LOADER,         // the dynamic loader has ended it
    REASON_NOT_LOADED,     // or has not even started it
    REASON_VANISHED,       // and not even its exit status is known
    REASON_SILENT,         // its host no longer answered, which is all that is known
    REASON_UNKNOWN,        // from a report of a later version
};

// Code decides by `kind`. The text is for people.
struct exit_reason {
    enum exit_reason_kind kind;
    const char *text; // "called MPI_Abort with code 3", interned; NULL for REASON_NONE
};

// For the kinds from REASON_EARLY_EXIT to REASON_SILENT. Those that have no code ignore it.
struct exit_reason exit_reason_make(enum exit_reason_kind kind, int code);
// From the "deed" of report.json, which holds only the text. `text` is interned, or NULL.
struct exit_reason exit_reason_parse(const char *text);
// What a sentence says that the rank did. NULL for REASON_NONE.
const char *exit_reason_phrase(struct exit_reason reason);
// Its name without any code, such as "MPI_Abort". NULL for REASON_NONE.
const char *exit_reason_label(struct exit_reason reason);
