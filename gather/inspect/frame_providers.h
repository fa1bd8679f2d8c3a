// What each native frame of a stack becomes in a report. Most become their function and the calls
// that were inlined into it. A provider claims some kind of frame, and puts others, or none, in its
// place. A new provider is a row of the table in frame_providers.c.
#pragma once

#include "gather/inspect/address_space.h"
#include "tree-merge/model/report.h"

// One thread's frames as they are being built.
struct frame_path {
    struct report *report; // gets the modules that the frames are in
    struct address_space *space;
    frame_list frames; // outermost first
    // From this many frames on, the thread does ATP's own work, which is cut off in the end.
    size_t atp_entered;
};
#define ATP_NOT_ENTERED SIZE_MAX

// Appends what stands for a native frame. `pc` is NULL if it is in no binary's code.
void frame_path_add(struct frame_path *path, struct pc_info *pc);
// Appends a frame that is no function, such as FRAME_RECURSION.
void frame_path_add_marker(struct frame_path *path, const char *name, uint64_t omitted);
