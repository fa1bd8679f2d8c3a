#include "gather/worker/local_report.h"

#include "gather/core/core_request.h"
#include "gather/host/progress.h"
#include "gather/snapshot/fault_describe.h"
#include "gather/snapshot/recorder_mpi.h"
#include "gather/snapshot/snapshot.h"
#include "tree-merge/model/intern.h"

struct report *host_part_roll(const struct local_ranks *ranks_here, const struct request *request) {
    struct report *part = report_create();
    part->job_id = intern(ranks_here->launch.id);
    part->size = ranks_here->launch.size;
    part->trigger = request->trigger;
    part->time = request->time;
    part->command = ranks_here->locals.items[0].command;
    part->idle = pulse_idle(ranks_here);
    struct host *host = ARRAY_ADD(part->hosts);
    host->name = intern(proc_host_name());
    ARRAY_EACH (local, ranks_here->locals)
        rankset_add(&host->ranks, local->target.rank);
    return part;
}

static bool is_getting_on(const struct local_ranks *ranks_here, const struct request *request,
                          const struct settings *settings) {
    if (request->trigger == TRIGGER_TERMINATED)
        return pulse_idle(ranks_here) != NOT_COUNTED ? !pulse_has_stalled(ranks_here)
                                                     : local_ranks_alive(ranks_here);
    return pulse_idle(ranks_here) < settings->hang_timeout;
}

static const struct target *find_twin(const struct local_ranks *ranks_here,
                                      const struct local_rank *local) {
    ARRAY_EACH (other, ranks_here->locals)
        if (!other->gone && other->command == local->command)
            return &other->target;
    return NULL;
}

static const char *explain_vanishing(const struct local_ranks *ranks_here,
                                     const struct local_rank *local) {
    AUTO(buffer_release) struct buffer text = {0};
    if (local->rss)
        buffer_format(&text, "it last used %s", size_phrase(local->rss << 10).text);
    if (!local->fatal_signal || local->fatal_signal == SIGKILL)
        buffer_format(&text, "%sthe kernel's out-of-memory killer %s", text.size ? ", and " : "",
                      pulse_saw_oom_kill(ranks_here)
                          ? "struck on its host just then: the likely cause"
                          : "was not the cause");
    bool unfinished;
    const char *call =
        recorder_last_call(local->target.shm, find_twin(ranks_here, local), &unfinished);
    if (call)
        buffer_format(&text, "%s%s %s", text.size ? "; " : "",
                      unfinished ? "it was in" : "its last MPI call was", call);
    return intern(text.data);
}

// Ranks that vanish well after the request are the launcher's doing.
static void add_vanished(struct report *part, const struct local_ranks *ranks_here,
                         const struct local_rank *local) {
    struct process *process = (struct process *)report_process(part, local->target.rank);
    if (process) {
        process->rss = local->rss;
        process->size = local->size;
    }
    if (!pulse_is_suspicious_loss(ranks_here, local) ||
        local->vanished > part->time + 100 * MILLISECOND)
        return;

    *ARRAY_ADD(part->failures) =
        (struct failure){.trigger = TRIGGER_KILLED,
                         .signal = fault_signal_name(local->fatal_signal),
                         .exit_reason = local->fatal_signal ? (struct exit_reason){0}
                                                            : exit_reason_make(REASON_VANISHED, 0),
                         .cause = explain_vanishing(ranks_here, local),
                         .ranks = rankset_range(local->target.rank, local->target.rank + 1),
                         .time = local->vanished};
    part->trigger = MIN(part->trigger, TRIGGER_KILLED);
}

static void add_members(struct report *part, const struct local_ranks *ranks_here) {
    AUTO_RANKSET rankset *seen = tree_ranks(&part->tree);
    // Hosts look up to a request's interval apart, and a message may be on its way meanwhile.
    nanos skew = local_ranks_is_whole_job(ranks_here)
                     ? 0
                     : 2 * request_interval(local_ranks_job_hosts(ranks_here));
    ARRAY_EACH (local, ranks_here->locals) {
        const struct target *target = &local->target;
        if (shm_view_raw(target->shm)->exited && !rankset_has(seen, target->rank) &&
            shm_view_raw(target->shm)->stage == STAGE_NONE)
            rankset_add(&part->flags[RANK_FINISHED], target->rank);
        if (local->vanished)
            add_vanished(part, ranks_here, local);
        if (pulse_member_idle(local) >= MAX(skew, 100 * MILLISECOND))
            rankset_add(&part->flags[RANK_SETTLED], target->rank);
    }
    report_tidy(part);
}

// Ranks that lose their connections while the job is being terminated have not failed.
static void drop_aftershocks(struct report *part) {
    size_t kept = 0;
    ARRAY_EACH (failure, part->failures)
        if (failure->trigger == TRIGGER_CRASH)
            part->failures.items[kept++] = *failure;
        else
            rankset_release(&failure->ranks);
    part->failures.count = kept;
    part->trigger = kept ? TRIGGER_CRASH : TRIGGER_TERMINATED;
}

struct report *host_part_take(const struct local_ranks *ranks_here, const struct request *request,
                              const struct settings *settings) {
    struct report *part = host_part_roll(ranks_here, request);
    nanos deadline = clock_now() + request_own_work(request);
    if (request->purpose != PURPOSE_REPORT && request->purpose != PURPOSE_ANSWER)
        return part;
    if (request->if_stalled && is_getting_on(ranks_here, request, settings)) {
        part->flags[RANK_PROGRESSING] = report_covered(part);
        return part;
    }
    ARRAY(struct target) targets = {0};
    AUTO_RANKSET rankset *polling = NULL;
    ARRAY_EACH (local, ranks_here->locals) {
        *ARRAY_ADD(targets) = local->target;
        if (local->polled_at > MAX(local->progress_at, clock_now() - 2 * SECOND))
            rankset_add(&polling, local->target.rank);
    }
    struct snapshot_plan plan = {request->samples, request->interval, polling,
                                 request->trigger < TRIGGER_TIMEOUT};
    snapshot_take(part, targets.items, targets.count, plan);
    free(targets.items);
    if (request->trigger == TRIGGER_REQUEST && pulse_is_in_rhythm(ranks_here))
        ARRAY_EACH (local, ranks_here->locals)
            if (pulse_member_idle(local) < ranks_here->pulse.pauses[2])
                rankset_add(&part->flags[RANK_PROGRESSING], local->target.rank);
    if (part->idle != NOT_COUNTED && part->flags[RANK_PROGRESSING])
        part->idle = 0;
    add_members(part, ranks_here);
    if (request->trigger == TRIGGER_TERMINATED)
        drop_aftershocks(part);
    ARRAY_EACH (local, ranks_here->locals)
        core_request_write_live(request, settings, &local->target, deadline, part);
    return part;
}
