// A stretch is a range of ranks that are in the same position, each shifted by one: they have the
// same sends, receives and messages at the same distances, and so have their peers, and those
// ranks' peers. What is worked out for the first holds for all, which makes a regular job cheap.
#pragma once

#include "tree-merge/model/report.h"

// Says for each rank whether it starts a stretch. Each of `apart` is a stretch of its own. The
// caller frees the result.
bool *stretches_find(const struct report *report, const rankset *exact, const rankset *apart);
// The same if only the records of `apart` count.
bool *stretches_of(const struct report *report, const rankset *apart);

static inline bool record_is_queued(const struct comm_record *record) {
    return record->kind >= RECORD_SEND && record->kind <= RECORD_UNRECEIVED;
}
