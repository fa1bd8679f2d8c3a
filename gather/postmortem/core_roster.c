#include "gather/postmortem/core_roster.h"

#include "common/proc.h"
#include "gather/postmortem/core_start.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/model/intern.h"

// For launch_identify(): whatever has the core's pid by now is another process.
enum { NO_PROCESS = -1 };

void file_tally_add(struct file_tally *tally, const char *path) {
    tally->first = tally->count++ ? tally->first : path;
}

void file_tally_note(struct file_tally tally, struct report *report, const char *predicate) {
    if (tally.count == 1)
        report_note(report, "%s is %s", text_basename(tally.first), predicate);
    else if (tally.count)
        report_note(report, "%s and %zu more are %s", text_basename(tally.first), tally.count - 1,
                    predicate);
}

// ATP names its own cores core.atp.JOB.RANK.
static uint32_t rank_in_name(const char *path) {
    const char *name = text_basename(path);
    uint64_t rank;
    return text_starts(name, "core.atp.") && text_number(strrchr(name, '.') + 1, RANK_LIMIT, &rank)
               ? rank
               : RANK_LIMIT;
}

static bool has_launcher(const struct listed_core *core) {
    return core->launch.launcher != LAUNCHER_NONE;
}

static struct listed_core identify(const struct core_file *file) {
    AUTO(core_start_release) struct core_start start;
    core_start_read(&start, file);
    const char *values = environment_get(start.environment.items, "ATP_VALUES");
    struct listed_core core = {.path = file->path,
                               .written = file->written,
                               .has_start = start.is_whole,
                               .forbids_values = text_order(values, "0") == 0};
    launch_identify(start.environment.items, NO_PROCESS, &core.launch);
    core.rank = has_launcher(&core) ? core.launch.rank : rank_in_name(core.path);
    return core;
}

static int order_newest_first(const void *left, const void *right) {
    const struct listed_core *a = left, *b = right;
    int order = ORDER(b->written, a->written);
    return order ? order : strverscmp(a->path, b->path);
}

static int order_by_rank(const void *left, const void *right) {
    const struct listed_core *a = left, *b = right;
    int order = ORDER(a->rank, b->rank);
    return order ? order : strverscmp(a->path, b->path);
}

// A core that has lost its environment may be of any job.
static bool is_of_job(const struct listed_core *core, const struct launch *job) {
    const struct launch *own = &core->launch;
    return !core->has_start ||
           (own->launcher == job->launcher && (!has_launcher(core) || own->key == job->key) &&
            (own->size == job->size || own->tie == TIE_NONE));
}

static struct launch newest_job(const core_roster *roster) {
    ARRAY_EACH (core, *roster)
        if (has_launcher(core))
            return core->launch;
    return (struct launch){.launcher = LAUNCHER_NONE, .size = 1};
}

static void keep_one_job(core_roster *roster, const struct launch *job, struct report *report) {
    struct file_tally foreign = {0}, repeated = {0};
    AUTO_RANKSET rankset *seen = NULL;
    size_t kept = 0;
    ARRAY_EACH (core, *roster) {
        if (!is_of_job(core, job)) {
            file_tally_add(&foreign, core->path);
        } else if (rankset_has(seen, core->rank)) {
            file_tally_add(&repeated, core->path);
        } else {
            if (core->rank < RANK_LIMIT)
                rankset_add(&seen, core->rank);
            roster->items[kept++] = *core;
        }
    }
    roster->count = kept;
    file_tally_note(foreign, report, "not of the job that wrote the newest core, and left out.");
    file_tally_note(repeated, report, "left out, since the same rank has a newer core.");
}

// They get the lowest numbers that are free.
static void number_unknown_ranks(core_roster *roster, struct report *report) {
    struct file_tally unknown = {0};
    AUTO_RANKSET rankset *known = NULL, *given = NULL;
    uint32_t next = 0;
    ARRAY_SORT(*roster, order_by_rank);
    ARRAY_EACH (core, *roster) {
        if (core->rank < RANK_LIMIT) {
            rankset_add(&known, core->rank);
            continue;
        }
        while (rankset_has(known, next))
            next++;
        rankset_add(&given, core->rank = next++);
        if (roster->count > 1 || !core->has_start)
            file_tally_add(&unknown, core->path);
    }
    file_tally_note(unknown, report,
                    short_format("shown as %s, but may be of any rank: no launcher's "
                                 "variables were found there.",
                                 ranks_phrase(given).text)
                        .text);
    ARRAY_SORT(*roster, order_by_rank);
}

static void name_job(struct report *report, const struct launch *job, const core_roster *roster) {
    bool has_own_id = job->launcher != LAUNCHER_NONE && job->tie == TIE_CERTAIN && job->size > 1;
    report->job_id = intern(has_own_id ? job->id : job->scheduler_job);
    report->size = MAX(job->size, roster->items[roster->count - 1].rank + 1);
}

bool core_roster_make(core_roster *roster, char *const *paths, size_t count, struct report *report,
                      struct error *error) {
    size_t failed = 0;
    for (size_t i = 0; i < count; i++) {
        AUTO_CORE_FILE *file = core_file_open(paths[i], failed ? NULL : error);
        if (file)
            *ARRAY_ADD(*roster) = identify(file);
        failed += !file;
    }
    if (!roster->count)
        return false;
    if (failed)
        report_note(report, "%zu of %zu files %s left out: %s.", failed, count,
                    failed == 1 ? "was" : "were", error->text);
    ARRAY_SORT(*roster, order_newest_first);
    struct launch job = newest_job(roster);
    keep_one_job(roster, &job, report);
    number_unknown_ranks(roster, report);
    name_job(report, &job, roster);
    return true;
}
