// Reports a rank that the dynamic loader ends. The loader prints why and leaves by the system call,
// past every exit handler.
#pragma once

#include <stdbool.h>

// For a function that is found missing only when it is first called.
void loader_errors_watch(void);

// Whether atp-run has found that the rank's program cannot be loaded, and stands in for it.
bool loader_errors_is_stand_in(void);
// Reports that in the rank's name.
void loader_errors_report_stand_in(void);
