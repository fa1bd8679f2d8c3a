// What the ranks of the check's program tell the check: marked lines on their standard output,
// which is the one way back that every launcher has.
#pragma once

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "gather/check/scratch.h"

// The jobs that the program can be. The last removes the check's folders from its hosts.
#define JOB_HEALTHY "healthy"
#define JOB_CRASH "crash"
#define JOB_HANG "hang"
#define JOB_SWEEP "sweep"

#define OBSERVATION_MARK "@atp-check "

// What one rank has seen. It tells this once before MPI_Init, and again at its end.
struct observation {
    char host[65], launcher[32];
    bool is_final, has_atp, has_pmix, has_mpi;
    struct scratch_access state, output;
    // The rest is known only at the end, and with MPI.
    bool has_recorder;
    uint32_t world_size;
    nanos init_time;
    nanos entered, left; // its wall clock before and after a barrier
};
typedef ARRAY(struct observation) observation_list;

void observation_tell(const struct observation *observation);
// Those in a job's output that are final, or those that are not. The caller frees the items.
observation_list observations_read(const char *output, bool are_final);

// Any text under a topic.
void observation_tell_text(const char *topic, const char *text);
// What the ranks told under it, one after the other. The caller frees it.
char *observation_read_text(const char *output, const char *topic);
#define TOPIC_LIBRARY "library" // the MPI library, or why there is none
