#include "gather/profiler.h"

#include "common/proc.h"
#include "gather/backtrace.h"
#include "gather/rank_profile.h"
#include "tree-merge/intern.h"

// Threads, mappings and memory are read this often; the looks between take one thread's stack.
#define SURVEY_INTERVAL (500 * MILLISECOND)
enum { NODE_LIMIT = 200000 };

struct profiler {
    size_t count;
    struct sampled_rank *ranks;
    struct rank_profile *profiles;
    struct report *seen; // holds the tree and the modules
    nanos start, interval, last_look, last_survey;
    uint64_t looks, dice; // intervals that have been counted
};

struct profiler *profiler_create(const struct target *targets, size_t count, nanos interval) {
    struct profiler *profiler = NEW(struct profiler, 1);
    *profiler = (struct profiler){.count = count,
                                  .ranks = NEW(struct sampled_rank, count),
                                  .profiles = NEW(struct rank_profile, count),
                                  .seen = report_create(),
                                  .start = clock_now(),
                                  .interval = interval,
                                  .dice = getpid()};
    for (size_t i = 0; i < count; i++) {
        profiler->ranks[i].target = targets[i];
        profiler->ranks[i].gentle = true;
        struct timing *timing = targets[i].slot ? &targets[i].slot->records.timing : NULL;
        if (timing && !timing->on) {
            memset(timing, 0, sizeof *timing);
            timing->on = true;
        }
    }
    return profiler;
}

void profiler_destroy(struct profiler *profiler) {
    for (size_t i = 0; i < profiler->count; i++) {
        if (profiler->ranks[i].target.slot)
            profiler->ranks[i].target.slot->records.timing.on = false;
        sampled_rank_release(&profiler->ranks[i]);
        rank_profile_release(&profiler->profiles[i]);
    }
    report_destroy(&profiler->seen);
    free(profiler->ranks);
    free(profiler->profiles);
    free(profiler);
}

// The main thread, unless it only waits for other threads, of which one is at work.
static const struct sampled_thread *choose_thread(const struct sampled_rank *rank) {
    const struct sampled_thread *chosen = NULL;
    int best = -1;
    ARRAY_EACH (thread, rank->threads) {
        bool at_work = thread->bearing.in_user_code && thread->capture.call != SYS_futex;
        int score = 2 * at_work + (thread->capture.tid == rank->target.pid);
        if (thread->trace.depth && score > best &&
            (!rank->followed || thread->capture.tid == rank->followed)) {
            best = score;
            chosen = thread;
        }
    }
    return chosen;
}

// Code without symbols would otherwise get a node for every instruction.
static void round_to_function(struct address_space *space, struct trace *trace) {
    uint64_t address = trace_address(trace, 0);
    struct site *site = address_space_site(space, address);
    uint64_t start =
        site && !site_frames(site)->items[0].function ? site_frames(site)->items[0].start : 0;
    if (start)
        trace->pcs[0] = (address - site->address + start) | TRACE_EXACT;
}

static bool has_ended(const struct target *target) {
    return target->slot && (target->slot->phase == PHASE_FINALIZED || target->slot->ending.count);
}

static bool count_rank(struct profiler *profiler, size_t index, uint64_t samples) {
    struct sampled_rank *rank = &profiler->ranks[index];
    struct sampled_thread *thread = (struct sampled_thread *)choose_thread(rank);
    rank->followed = thread && thread->capture.state ? thread->capture.tid : 0;
    if (has_ended(&rank->target) || !rank->followed)
        return !has_ended(&rank->target) && proc_is_running(rank->target.pid, rank->target.start);
    struct tree *tree = &profiler->seen->tree;
    round_to_function(&rank->space, &thread->trace);
    node_id end =
        tree->nodes.count < NODE_LIMIT
            ? backtrace_add(profiler->seen, &rank->space, &thread->trace)
            : tree_child(tree, ROOT, &(struct frame){.function = intern("[too many stacks]")});
    if (end != ROOT)
        rank_profile_count(&profiler->profiles[index], end, samples);
    if (!thread->trace.complete) // perhaps in a library that was loaded since the survey
        rank->followed = 0;
    return true;
}

// Where no core is spare, a look delays one rank, and with it all that wait for that one. So looks
// take at most a quarter of a core at first, and a 64th once half a minute has given many samples.
static nanos shortest_period(nanos cost, nanos elapsed) {
    return cost * MIN(4 + 2 * (elapsed / SECOND), 64);
}

nanos profiler_look(struct profiler *profiler) {
    nanos now = clock_now(), cpu_before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    bool survey = now >= profiler->last_survey + SURVEY_INTERVAL, any_left = false;
    uint64_t looks = (now - profiler->start) / profiler->interval + 1;
    profiler->last_survey = survey ? now : profiler->last_survey;
    for (size_t i = 0; survey && i < profiler->count; i++) {
        profiler->ranks[i].followed = 0;
        rank_profile_weigh(&profiler->profiles[i], &profiler->ranks[i].target);
    }
    sampler_look(profiler->ranks, profiler->count);
    for (size_t i = 0; i < profiler->count; i++)
        any_left |= count_rank(profiler, i, looks - profiler->looks);
    profiler->looks = looks;
    profiler->last_look = any_left ? now : profiler->last_look;

    // A look falls anywhere in its interval, so that it cannot keep step with a loop.
    profiler->dice = hash_mix(profiler->dice, looks);
    nanos due = profiler->start + (nanos)looks * profiler->interval +
                (nanos)(profiler->dice % profiler->interval);
    nanos cost = MIN(clock_read(CLOCK_PROCESS_CPUTIME_ID) - cpu_before, 50 * MILLISECOND);
    return any_left ? MAX(due, now + (survey ? 0 : shortest_period(cost, now - profiler->start)))
                    : 0;
}

void profiler_report(struct profiler *profiler, struct report *report) {
    struct host host = {.name = intern(proc_host_name())};
    AUTO_FREE node_id *moved = tree_merge(&report->tree, &profiler->seen->tree);
    report->trigger = TRIGGER_PROFILE;
    report->profile.interval = profiler->interval;
    report->profile.duration = MAX(profiler->last_look - profiler->start, 0);
    ARRAY_EACH (module, profiler->seen->modules)
        *ARRAY_ADD(report->modules) = *module;
    for (size_t i = 0; i < profiler->count; i++) {
        struct sampled_rank *rank = &profiler->ranks[i];
        rankset_add(&host.ranks, rank->target.rank);
        if (rank->denied)
            rankset_add(&report->traits[TRAIT_DENIED], rank->target.rank);
        rank_profile_report(&profiler->profiles[i], rank, moved, report);
    }
    *ARRAY_ADD(report->hosts) = host;
    report_tidy(report);
}
