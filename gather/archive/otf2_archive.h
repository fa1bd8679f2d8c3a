// Writing a finished trace with the OTF2 library.
#pragma once

#include "gather/archive/trace.h"

// Makes traces.otf2, traces.def and traces/ in a folder that has none of them.
bool otf2_write(struct job_trace *trace, const char *folder, struct error *error);

// Between its two files. The events come first, since they decide what is defined.
struct OTF2_Archive_struct;
enum { ATTRIBUTE_POLLS, ATTRIBUTE_TIME_IN_POLLS, ATTRIBUTE_UNFINISHED };
void otf2_write_events(struct job_trace *trace, struct OTF2_Archive_struct *archive);

// A location group has one location for each thread, the first of which has its rank for a ref.
static inline uint64_t location_ref(const struct location *location) {
    return (uint64_t)location->thread << 32 | location->rank;
}
