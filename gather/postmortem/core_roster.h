// Sorts out some core files: which are of one job, and which rank each is.
#pragma once

#include "common/launch.h"
#include "tree-merge/model/report.h"

struct listed_core {
    const char *path;
    nanos written;
    struct launch launch;
    uint32_t rank;       // RANK_LIMIT while it is not known
    bool has_start;      // it has its arguments and environment
    bool forbids_values; // by ATP_VALUES=0
};
typedef ARRAY(struct listed_core) core_roster;

// Lists, by rank, one core for each rank of the job that wrote the newest. Gives `report` that
// job's id and size, and notes on the files that are left out. Fails if no file can be read. The
// caller frees the items.
bool core_roster_make(core_roster *roster, char *const *paths, size_t count, struct report *report,
                      struct error *error);

// Notes something of several files at once, as "a and 2 more files are cut short".
struct file_tally {
    const char *first;
    size_t count;
};
void file_tally_add(struct file_tally *tally, const char *path);
void file_tally_note(struct file_tally tally, struct report *report, const char *predicate);
