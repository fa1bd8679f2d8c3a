// Makes a report of a job that has left only core files.
#pragma once

#include "tree-merge/storage/report_load.h"

// Whether any of the paths is a core file.
bool core_report_is_meant(char *const *paths, size_t count);

// The judged report, as report_load() gives it. Files that are not cores of the job, cannot be read
// or are cut short leave notes, as do binaries that have changed. Fails only if none can be read.
struct report *core_report_load(char *const *paths, size_t count, struct origin *origin,
                                struct error *error);

// Whichever of that and report_load() the paths call for.
struct report *core_report_load_any(char *const *paths, size_t count, struct origin *origin,
                                    struct error *error);
