// Naming frames after the event, from binaries and debug files that the job did not have.
#pragma once

#include "tree-merge/model/report.h"

// Adds a directory to search by build id: its files, and its .build-id/ tree.
void resymbolize_add_directory(const char *directory);

// Whether debug files for frames without lines have been installed since the report was made, or
// can be fetched: see debuginfod.h.
bool resymbolize_finds_files(const struct report *report);

// Gives functions, lines and inlined calls to the frames that lack them and have one address, and
// judges the report again. A profile keeps its samples. Returns how many frames gained something.
size_t resymbolize_report(struct report *report);
