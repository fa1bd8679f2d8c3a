#include "gather/worker/local_report.h"

#include "gather/core/core_request.h"
#include "gather/host/progress.h"
#include "gather/snapshot/fault_describe.h"
#include "gather/snapshot/recorder_mpi.h"
#include "gather/snapshot/snapshot.h"
#include "tree-merge/model/intern.h"

struct report *host_part_roll(const struct roster *roster, const struct bell *bell) {
    struct report *part = report_create();
    part->job_id = intern(roster->launch.id);
    part->size = roster->launch.size;
    part->trigger = bell->trigger;
    part->time = bell->time;
    part->command = roster->members.items[0].command;
    part->idle = pulse_idle(roster);
    struct host *host = ARRAY_ADD(part->hosts);
    host->name = intern(proc_host_name());
    ARRAY_EACH (member, roster->members)
        rankset_add(&host->ranks, member->target.rank);
    return part;
}

static bool is_getting_on(const struct roster *roster, const struct bell *bell,
                          const struct settings *settings) {
    if (bell->trigger == TRIGGER_TERMINATED)
        return pulse_idle(roster) != NOT_COUNTED ? !pulse_has_stalled(roster)
                                                 : roster_alive(roster);
    return pulse_idle(roster) < settings->hang_timeout;
}

static const struct target *find_twin(const struct roster *roster, const struct member *member) {
    ARRAY_EACH (other, roster->members)
        if (!other->gone && other->command == member->command)
            return &other->target;
    return NULL;
}

static const char *explain_vanishing(const struct roster *roster, const struct member *member) {
    AUTO(buffer_release) struct buffer text = {0};
    if (member->rss)
        buffer_format(&text, "it last used %s", phrase_bytes(member->rss << 10).text);
    if (!member->fatal_signal || member->fatal_signal == SIGKILL)
        buffer_format(&text, "%sthe kernel's out-of-memory killer %s", text.size ? ", and " : "",
                      pulse_saw_oom_kill(roster) ? "struck on its host just then: the likely cause"
                                                 : "was not the cause");
    bool unfinished;
    const char *call =
        record_last_call(member->target.slot, find_twin(roster, member), &unfinished);
    if (call)
        buffer_format(&text, "%s%s %s", text.size ? "; " : "",
                      unfinished ? "it was in" : "its last MPI call was", call);
    return intern(text.data);
}

// Ranks that vanish well after the bell are the launcher's doing.
static void add_vanished(struct report *part, const struct roster *roster,
                         const struct member *member) {
    struct process *process = (struct process *)report_process(part, member->target.rank);
    if (process) {
        process->rss = member->rss;
        process->size = member->size;
    }
    if (!pulse_is_suspicious_loss(roster, member) ||
        member->vanished > part->time + 100 * MILLISECOND)
        return;

    *ARRAY_ADD(part->failures) =
        (struct failure){.trigger = TRIGGER_KILLED,
                         .signal = cause_signal_name(member->fatal_signal),
                         .deed = member->fatal_signal ? NULL : intern("vanished, as by SIGKILL"),
                         .cause = explain_vanishing(roster, member),
                         .ranks = rankset_range(member->target.rank, member->target.rank + 1),
                         .time = member->vanished};
    part->trigger = MIN(part->trigger, TRIGGER_KILLED);
}

static void add_members(struct report *part, const struct roster *roster) {
    AUTO_RANKSET rankset *seen = tree_ranks(&part->tree);
    // Hosts look up to a bell's interval apart, and a message may be on its way meanwhile.
    nanos skew = roster_is_whole_job(roster) ? 0 : 2 * bell_interval(roster_job_hosts(roster));
    ARRAY_EACH (member, roster->members) {
        const struct target *target = &member->target;
        if (target->slot->exited && !rankset_has(seen, target->rank) &&
            target->slot->stage == STAGE_NONE)
            rankset_add(&part->traits[TRAIT_FINISHED], target->rank);
        if (member->vanished)
            add_vanished(part, roster, member);
        if (pulse_member_idle(member) >= MAX(skew, 100 * MILLISECOND))
            rankset_add(&part->traits[TRAIT_SETTLED], target->rank);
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

struct report *host_part_take(const struct roster *roster, const struct bell *bell,
                              const struct settings *settings) {
    struct report *part = host_part_roll(roster, bell);
    nanos deadline = clock_now() + bell_own_work(bell);
    if (bell->purpose != PURPOSE_REPORT && bell->purpose != PURPOSE_ANSWER)
        return part;
    if (bell->if_stalled && is_getting_on(roster, bell, settings)) {
        part->traits[TRAIT_PROGRESSING] = report_covered(part);
        return part;
    }
    ARRAY(struct target) targets = {0};
    AUTO_RANKSET rankset *polling = NULL;
    ARRAY_EACH (member, roster->members) {
        *ARRAY_ADD(targets) = member->target;
        if (member->polled_at > MAX(member->progress_at, clock_now() - 2 * SECOND))
            rankset_add(&polling, member->target.rank);
    }
    struct snapshot_plan plan = {bell->samples, bell->interval, polling,
                                 bell->trigger < TRIGGER_TIMEOUT};
    snapshot_take(part, targets.items, targets.count, plan);
    free(targets.items);
    if (bell->trigger == TRIGGER_REQUEST && pulse_is_in_rhythm(roster))
        ARRAY_EACH (member, roster->members)
            if (pulse_member_idle(member) < roster->pulse.pauses[2])
                rankset_add(&part->traits[TRAIT_PROGRESSING], member->target.rank);
    if (part->idle != NOT_COUNTED && part->traits[TRAIT_PROGRESSING])
        part->idle = 0;
    add_members(part, roster);
    if (bell->trigger == TRIGGER_TERMINATED)
        drop_aftershocks(part);
    ARRAY_EACH (member, roster->members)
        host_core_write_live(bell, settings, &member->target, deadline, part);
    return part;
}
