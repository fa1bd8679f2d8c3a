// A made-up stencil code, and the part that each of its hosts would report.
//
// One rank has stopped exchanging halos. Every other rank is as many steps ahead of it as it is far
// away, and waits in MPI_Waitall for all its neighbours. Every fourth rank gets there by another
// path, and the place inside MPI's progress loop is random.
#pragma once

#include "tree-merge/model/report.h"

enum { RANKS_PER_HOST = 128 };

struct job {
    uint32_t hosts;
    bool grid;     // ranks have six neighbours in three dimensions, instead of two in a chain
    bool crash;    // the stalled rank has crashed
    bool distinct; // every rank has a stack of its own
    bool silent;   // one host in a hundred never answers
};

static inline uint32_t job_size(const struct job *job) {
    return job->hosts * RANKS_PER_HOST;
}

uint32_t job_stalled_rank(const struct job *job);
bool job_is_silent(const struct job *job, uint32_t host);
// As a snapshot leaves it before report_tidy. The caller destroys it.
struct report *job_part(const struct job *job, uint32_t host);
