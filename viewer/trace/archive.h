// Reading an archive with the OTF2 library. That may crash on a damaged file, so these functions
// run in forked processes, and print what they have read for trace_load.c.
#pragma once

#include "viewer/trace/definitions.h"

// The argument is the path of the anchor file. Prints a struct definition after another. The last
// is DEFINITIONS_END or DEFINITIONS_PROBLEM.
void archive_print_definitions(const void *anchor);

// Every `stride`th of some lanes.
struct lane_order {
    const char *anchor;
    const struct trace *trace;
    const struct definitions *definitions;
    const size_t *lanes; // indices
    size_t count, first, stride;
};

// The calls and then the messages follow it.
struct lane_heading {
    uint64_t call_count, message_count;
    char problem[112]; // why the lane is not whole, or empty
};

// The argument is a struct lane_order. Prints a struct lane_heading for each lane.
void archive_print_lanes(const void *order);
