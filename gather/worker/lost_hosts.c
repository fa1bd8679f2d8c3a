#include "gather/worker/lost_hosts.h"

#include "gather/host/memory_monitor.h"
#include "gather/protocol/host_file.h"
#include "tree-merge/model/intern.h"

// The launcher kills the other hosts a second after the first, and those may mark one another.
#define FIRST_LOSSES_TIME (100 * MILLISECOND)

// A fatal MPI error may be no more than a lost connection to the ranks that are gone.
static bool has_cause_of_its_own(const struct report *report) {
    ARRAY_EACH (failure, report->failures)
        if (failure->exit_reason.kind != REASON_MPI_ERROR)
            return true;
    return false;
}

static void add_failure(struct report *report, const rankset *ranks, enum exit_reason_kind kind,
                        const char *cause) {
    nanos time = report->time;
    ARRAY_EACH (failure, report->failures)
        time = MIN(time, failure->time);
    *ARRAY_ADD(report->failures) = (struct failure){.trigger = TRIGGER_KILLED,
                                                    .exit_reason = exit_reason_make(kind, 0),
                                                    .cause = intern(cause),
                                                    .ranks = rankset_share(ranks),
                                                    .time = time};
    report->trigger = MIN(report->trigger, TRIGGER_KILLED);
    report_tidy(report);
}

// The first hosts to get a mark of this kind lately, of those with ranks `among` these.
static struct host_file find_marked(const struct job_dir *dir, const char *kind,
                                    const rankset *among) {
    number_list hosts = job_dir_numbers(dir, kind);
    AUTO_FREE nanos *times = NEW(nanos, hosts.count + 1);
    nanos offset = 0, first = INT64_MAX;
    if (hosts.count)
        job_dir_clock_offset(dir, &offset);
    for (size_t i = 0; i < hosts.count; i++)
        if (job_dir_written_at(dir, host_file_name(kind, hosts.items[i]).text, &times[i]) &&
            clock_wall() + offset - times[i] < MARK_LIFETIME)
            first = MIN(first, times[i]);
    struct host_file marked = {0};
    for (size_t i = 0; i < hosts.count; i++) {
        AUTO(host_file_release) struct host_file file = {0};
        if (times[i] < first || times[i] - first > FIRST_LOSSES_TIME ||
            !host_file_read(dir, hosts.items[i], &file))
            continue;
        AUTO_RANKSET rankset *ranks = rankset_intersection(file.ranks, among);
        rankset_join(&marked.ranks, ranks);
        marked.memory_limit = file.memory_limit;
    }
    free(hosts.items);
    return marked;
}

static void explain_silence(const struct job_dir *dir, const rankset *silent, bool needs_mark,
                            enum exit_reason_kind kind, struct report *report) {
    AUTO(host_file_release) struct host_file starved = find_marked(dir, OOM_MARK, silent);
    if (starved.ranks) {
        add_failure(report, starved.ranks, kind,
                    memory_monitor_blame(true, starved.memory_limit).text);
        return;
    }
    AUTO(host_file_release) struct host_file lost = find_marked(dir, LOST_MARK, silent);
    if (lost.ranks || !needs_mark)
        add_failure(report, lost.ranks ? lost.ranks : silent, kind,
                    kind == REASON_VANISHED
                        ? "its host's agent was ended before it could say more"
                        : "the usual causes are a lack of memory and a failed host");
}

void lost_hosts_explain(const struct job_dir *dir, const struct request *request,
                        enum silence silence, const rankset *uncollected, struct report *report) {
    bool names_vanished = request && request->kind == REQUEST_KILLED;
    AUTO_RANKSET rankset *named = names_vanished ? request_lost_ranks(request) : NULL;
    AUTO_RANKSET rankset *vanished = rankset_intersection(named, uncollected);
    if (vanished)
        explain_silence(dir, vanished, false, REASON_VANISHED, report);
    else if (uncollected && silence != SILENCE_IS_NO_DEATH && !has_cause_of_its_own(report))
        explain_silence(dir, uncollected, silence == SILENCE_IF_MARKED, REASON_SILENT, report);
}
