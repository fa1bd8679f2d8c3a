// The signal handler. It runs the application's handler first, and reports when the signal turns
// out to be fatal. Async-signal-safe.
#pragma once

#include <signal.h>
#include <stdbool.h>

void handler_on_signal(int signal, siginfo_t *info, void *context);

// For code that is about to end the process: if it was called by the application's handler for a
// fault, reports that fault and returns true.
bool handler_report_pending(void);
