// The signal handler. It runs the application's handler first, and reports when the signal turns
// out to be fatal. The kernel enters it through arch/signal_entry.h. Async-signal-safe.
#pragma once

#include <stdbool.h>

// For code that is about to end the process: if it was called by the application's handler for a
// fault, reports that fault and returns true.
bool handler_report_pending(void);

// For abort(): spares the application's alternate stack a SIGABRT that only ATP would handle.
void handler_before_abort(void);
