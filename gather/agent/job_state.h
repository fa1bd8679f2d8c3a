// What follows a report: holding the job, letting failed ranks die, killing a hung job, and
// keeping quiet about what the launcher does next.
#pragma once

#include "gather/worker/worker.h"

struct aftermath {
    nanos failed_until;     // until then no failure is news
    nanos ending_until;     // until then only a crash is
    nanos held_until;       // 0 unless the job is held
    nanos first_dies_until; // later failures wait, so that the job gets the status of the first
    bool doomed;            // the job is killed once no hold is left
};

void aftermath_begin(struct aftermath *aftermath, const struct incident *incident);
void aftermath_tend(struct aftermath *aftermath, struct local_ranks *ranks_here);

// Whether something of this kind would now be worth a report.
bool aftermath_is_news(const struct aftermath *aftermath, enum trigger trigger);

// Whether the launcher is, or is about to be, tearing the job down.
bool aftermath_is_teardown(const struct aftermath *aftermath);
