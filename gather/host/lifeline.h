// Slurm kills a host's agent along with its last rank, mostly before the agent can say so, and the
// other hosts a second later. But the kernel releases a dead process's locks. So each agent keeps
// its host's file locked (protocol/host_file.h), and looks at the next host's when that host's bell
// (bell.h) is let go without a request.
#pragma once

#include "gather/host/bell.h"

// Starts as {0}.
struct lifeline {
    bool is_open;
    int own;          // this host's locked file, or -1
    size_t described; // how many ranks it names; 0 if it has to be written
    nanos next_check; // of whether it is still there
    struct cgroup cgroup;
    struct oom_watch oom;
    bool is_marked_lost;

    enum { NEXT_UNSEEN, NEXT_WATCHED, NEXT_RELEASED, NEXT_LOST, NEXT_IGNORED } next_host;
    bool heard_next_host; // when last tended
    nanos released_at;
};

// Call it whenever the agent wakes. It looks into the directory only with `poll`, or for a reason.
void lifeline_tend(struct lifeline *lifeline, struct bell *bell, const struct notifier *notifier,
                   bool poll);
// What the agent must also wake for: a descriptor, which may be -1, and a time.
struct pollfd lifeline_descriptor(const struct lifeline *lifeline);
nanos lifeline_deadline(const struct lifeline *lifeline);

// Whether the next host has been found lost. That is said until it is forgotten.
bool lifeline_has_lost_host(const struct lifeline *lifeline);
void lifeline_forget_lost_host(struct lifeline *lifeline);
// Its ranks, as text that is interned; or NULL.
const char *lifeline_lost_ranks(const struct notifier *notifier);

void lifeline_close(struct lifeline *lifeline, const struct notifier *notifier);
