#include "gather/worker/local_report.h"

#include "gather/core/core_request.h"
#include "gather/host/common_clock.h"
#include "gather/host/long_waits.h"
#include "gather/host/progress.h"
#include "gather/snapshot/snapshot.h"
#include "gather/worker/vanished_rank.h"
#include "tree-merge/model/intern.h"

// A launcher may kill a rank this soon after the failure that led to the request.
#define LAUNCHER_REACTION (100 * MILLISECOND)
#define SHORTEST_STANDSTILL (100 * MILLISECOND)
#define POLLED_LATELY (2 * SECOND)

struct report *local_report_ranks(const struct local_ranks *ranks, const struct request *request) {
    struct report *part = report_create();
    part->job_id = intern(ranks->launch.id);
    part->size = ranks->launch.size;
    part->trigger = request_type(request)->trigger;
    part->time = request->time;
    part->command = local_ranks_lowest(ranks)->command;
    part->run = ranks->run;
    part->idle = progress_idle(ranks);
    struct host *host = ARRAY_ADD(part->hosts);
    host->name = intern(proc_host_name());
    ARRAY_EACH (rank, ranks->list)
        rankset_add(&host->ranks, rank->target.rank);
    return part;
}

static bool is_making_progress(const struct local_ranks *ranks, const struct request *request,
                               const struct settings *settings) {
    if (request_type(request)->trigger != TRIGGER_TIMEOUT)
        return progress_idle(ranks) != NOT_COUNTED ? !progress_has_stalled(ranks)
                                                   : local_ranks_alive(ranks);
    return progress_idle(ranks) < settings->hang_timeout;
}

// Ranks that vanish well after the request are the launcher's doing.
static void add_vanished(struct report *part, const struct local_ranks *ranks,
                         const struct local_rank *rank, const struct common_clock *clock) {
    struct process *process = (struct process *)report_process(part, rank->target.rank);
    if (process) {
        process->rss = rank->rss;
        process->size = rank->size;
    }
    if (!local_rank_is_lost(ranks, rank) ||
        common_clock_convert(clock, rank->vanished) > clock->request_time + LAUNCHER_REACTION)
        return;

    *ARRAY_ADD(part->failures) = vanished_rank_describe(ranks, rank);
    part->trigger = MIN(part->trigger, TRIGGER_KILLED);
}

static bool has_failures(const struct report *part, const struct local_ranks *ranks) {
    bool found = part->failures.count > 0;
    ARRAY_EACH (rank, ranks->list)
        found |= rank->vanished != 0;
    return found;
}

static void complete_failures(struct report *part, const struct work *work) {
    struct common_clock clock =
        common_clock_find(work->notifier, &work->request, work->sent_here, work->began);
    ARRAY_EACH (rank, work->ranks->list)
        if (rank->vanished)
            add_vanished(part, work->ranks, rank, &clock);
    ARRAY_EACH (failure, part->failures)
        failure->time = common_clock_convert(&clock, failure->time);
}

static void add_rank_states(struct report *part, const struct local_ranks *ranks) {
    AUTO_RANKSET rankset *seen = tree_ranks(&part->tree);
    // Hosts look up to a request's interval apart, and a message may be on its way meanwhile.
    nanos skew = local_ranks_is_whole_job(ranks)
                     ? 0
                     : 2 * request_poll_interval(local_ranks_job_hosts(ranks));
    ARRAY_EACH (rank, ranks->list) {
        const struct target *target = &rank->target;
        struct rank_status status = local_rank_status(rank);
        if (status.exited && !status.failed && !rankset_has(seen, target->rank))
            rankset_add(&part->flags[RANK_FINISHED], target->rank);
        if (progress_rank_idle(rank) >= MAX(skew, SHORTEST_STANDSTILL))
            rankset_add(&part->flags[RANK_SETTLED], target->rank);
    }
    report_tidy(part);
}

// Ranks that lose their connections while the job is being terminated have not failed.
static void drop_consequences(struct report *part) {
    size_t kept = 0;
    ARRAY_EACH (failure, part->failures)
        if (failure->trigger == TRIGGER_CRASH)
            part->failures.items[kept++] = *failure;
        else
            rankset_release(&failure->ranks);
    part->failures.count = kept;
    part->trigger = kept ? TRIGGER_CRASH : TRIGGER_TERMINATED;
}

// A rank that has been idle for less than this counts as making progress. A time limit falls
// anywhere in a healthy job's steps, however long those are.
static nanos harmless_gap(const struct local_ranks *ranks, const struct request *request) {
    enum trigger trigger = request_type(request)->trigger;
    if (trigger == TRIGGER_TERMINATED)
        return progress_longest_gap(ranks);
    return trigger == TRIGGER_REQUEST ? progress_usual_gap(ranks) : 0;
}

static bool wait_for_sample(const void *work, nanos due) {
    return worker_wait(work, due);
}

struct report *local_report_stacks(const struct work *work) {
    const struct local_ranks *ranks = work->ranks;
    const struct request *request = &work->request;
    const struct settings *settings = work->settings;
    struct report *part = local_report_ranks(ranks, request);
    nanos deadline = clock_now() + request_own_work(request);
    if (request_type(request)->only_if_stalled && is_making_progress(ranks, request, settings)) {
        part->flags[RANK_PROGRESSING] = report_covered(part);
        return part;
    }
    ARRAY(struct target) targets = {0};
    AUTO_RANKSET rankset *polling = NULL;
    AUTO_RANKSET rankset *progressing = NULL;
    nanos harmless = harmless_gap(ranks, request);
    ARRAY_EACH (rank, ranks->list) {
        if (progress_rank_idle(rank) < harmless)
            rankset_add(&progressing, rank->target.rank);
        if (!request_type(request)->only_waiting || long_wait_of(rank))
            *ARRAY_ADD(targets) = rank->target;
        if (rank->polled_at > MAX(rank->progress_at, clock_now() - POLLED_LATELY))
            rankset_add(&polling, rank->target.rank);
    }
    struct snapshot_plan plan = {request->samples,
                                 request->interval,
                                 polling,
                                 request_type(request)->only_waiting ? SIGNAL_WAITING
                                 : request_type(request)->setting == WHILE_JOB_RUNS
                                     ? SIGNAL_UNNOTICING
                                     : SIGNAL_ALL,
                                 wait_for_sample,
                                 work,
                                 settings->values ? request_values_time(request) : 0,
                                 progressing};
    snapshot_take(part, targets.items, targets.count, plan);
    free(targets.items);
    rankset_join(&part->flags[RANK_PROGRESSING], progressing);
    if (part->idle != NOT_COUNTED && part->flags[RANK_PROGRESSING])
        part->idle = 0;
    if (has_failures(part, ranks))
        complete_failures(part, work);
    add_rank_states(part, ranks);
    if (request_type(request)->trigger == TRIGGER_TERMINATED)
        drop_consequences(part);
    ARRAY_EACH (rank, ranks->list)
        if (worker_wait(work, 0))
            core_request_write_live(request, settings, &rank->target, deadline, part);
    return part;
}
