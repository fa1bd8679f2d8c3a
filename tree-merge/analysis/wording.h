// Phrases about ranks and MPI calls that the verdicts share.
#pragma once

#include "tree-merge/model/report.h"

// Picks the form that agrees with one rank, or with several.
static inline const char *agree(const rankset *ranks, const char *one, const char *several) {
    return rankset_count(ranks) == 1 ? one : several;
}

// "rank 4", "ranks 0-3,5" or "312 ranks (0,7,9,...)".
struct short_string ranks_phrase(const rankset *ranks);
// The same to open a sentence.
struct short_string ranks_subject(const rankset *ranks);
// The same, with a single rank's host and pid: "Rank 4 (n3, pid 2214)".
struct short_string ranks_introduced(const struct report *report, const rankset *ranks);

// " at a.c:30" or " in solve" for a record's site; empty for NULL.
struct short_string site_phrase(const char *site);

// "MPI_COMM_WORLD", "communicator 'rows'", or how and where it was made.
struct short_string comm_phrase(const struct report *report, uint64_t comm);
