// How the hosts of a job come to know of a request: whose bells each listens to (host/bell.h), and
// when it polls. Together these keep a healthy job within 500 file operations a second. Pure.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/clock.h"

// Bells are numbered 0, `stride`, twice that and so on, below `end`.
struct ring_place {
    uint32_t own, stride, end;
};

// Each host listens to the next one, in a ring. As in a skip list, every 8th also listens to the
// host that is 8 further on, every 64th to the one that is 64 further, and so on.
enum { RING_SKIP = 8, RING_LEVELS = 8 };
// Gives the numbers of those bells, the next host's first. Returns how many there are.
size_t ring_sources(struct ring_place place, uint32_t sources[RING_LEVELS]);

// An NFS client repeats a request for a lock this often while it waits, even if its server has
// promised to call back.
#define NFS_LOCK_RETRY (30 * SECOND)
// Whether those repeats leave enough for polling.
bool wake_affords_nfs_waits(uint32_t hosts);
// request_poll_interval(), or longer if the host has to pay for such repeats.
nanos wake_poll_interval(uint32_t hosts, bool waits_on_nfs);
// The next time after `now` at which it polls. Hosts take turns, so that the server has an even
// load, and so that some host soon finds a request for which no bell has rung.
nanos wake_next_poll(uint32_t lowest_rank, nanos interval, nanos now);

// The same where hosts share no directory, and ask their neighbours in the tree through PMIx. If
// their wall clocks agree, each asks just after its parent, so a request comes down in one round.
nanos wake_next_pmix_poll(uint32_t host, unsigned fanout, nanos interval, nanos wall_clock);

// For how long a request had been waiting when a host found it. `apparent` is the time since it was
// made by the sender's clock, which need not agree with the host's.
nanos wake_request_age(uint32_t hosts, bool relies_on_bells, nanos apparent);

// How long a worker pauses between two looks for parts or for the result, `elapsed` into a round.
// It is short at first, when the answer is likely to be near.
nanos wake_pause(uint32_t hosts, nanos elapsed);
// The shortest such pause of a host that has delivered its part, and has no others below it. Those
// are nearly all, and their questions must not hold up the parts.
nanos wake_leaf_pause(uint32_t hosts);
// For so long after a host has the result, others may still be asking for it. Open MPI 5 can hang
// if it tears the job down meanwhile.
nanos wake_last_questions(uint32_t hosts);
