// Finds the reports under some paths, and reads as much of each as a list needs.
#pragma once

#include "tree-merge/model/report.h"

struct report_visitor {
    // The report has a signature, but may have nothing else beyond its heading and hosts.
    void (*on_report)(void *context, const char *path, const struct report *report);
    void (*on_error)(void *context, const struct error *error);
    void *context;
};

// Each path is a report or a directory, which is searched to any depth, but not through links or
// hidden directories. Fails if one does not exist, or is a core file.
bool find_reports(char *const *paths, size_t count, struct report_visitor visitor,
                  struct error *error);
