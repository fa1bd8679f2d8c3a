#include "gather/agent/profiling.h"

#include <errno.h>
#include <sys/mman.h>

#include "common/hash_index.h"
#include "common/log.h"
#include "gather/agent/worker_process.h"
#include "gather/host/job_stderr.h"
#include "gather/profile/profiler.h"

// How long a finished profile waits for an atp-dump that has been stopped or killed.
#define KEEPING_TIME (120 * SECOND)
enum { FAILURE_LIMIT = 3 };

bool profiling_is_broken(const struct profiling *profiling) {
    return profiling->failures >= FAILURE_LIMIT;
}

static void note_failure(struct profiling *profiling, const struct local_ranks *ranks,
                         const char *what) {
    log_line("the profiler %s", what);
    if (++profiling->failures == FAILURE_LIMIT)
        job_stderr_say(ranks,
                       "the profile will lack host %s, whose profiler failed three times. The last "
                       "time it %s.",
                       proc_host_name(), what);
}

// Ranks time their calls while any profile is being taken. Those under atp-run --profile do so from
// their first, and must not be reset when their profiler is started again.
static void tell_ranks(const struct profiling *profiling, const struct local_ranks *ranks) {
    bool is_timing = false;
    ARRAY_EACH (profile, profiling->profiles)
        is_timing |= profile->process.pid || !profile->process.duration;
    ARRAY_EACH (rank, ranks->list) {
        shm_set_timing(rank->target.shm, is_timing);
        shm_set_profiled(rank->target.shm, profiling->profiles.count > 0);
    }
}

static struct kept_profile *find_whole_run(const struct profiling *profiling) {
    ARRAY_EACH (profile, profiling->profiles)
        if (!profile->process.duration)
            return profile;
    return NULL;
}

static struct kept_profile *find_timed(const struct profiling *profiling, uint64_t nonce) {
    ARRAY_EACH (profile, profiling->profiles)
        if (profile->process.duration && profile->nonce == nonce)
            return profile;
    return NULL;
}

const struct profile_process *profiling_find(const struct profiling *profiling,
                                             const struct request *request) {
    const struct kept_profile *profile = find_timed(profiling, request->nonce);
    if (!profile)
        profile = find_whole_run(profiling);
    // A job that ends while atp-dump waits prints the longest of its profiles itself.
    if (!profile && request->kind == REQUEST_PROFILE_END && profiling->profiles.count)
        profile = &profiling->profiles.items[0];
    return profile && profile->process.mailbox ? &profile->process : NULL;
}

static void drop(struct profiling *profiling, struct kept_profile *profile) {
    const struct kept_profile *end = profiling->profiles.items + --profiling->profiles.count;
    profile_process_release(&profile->process);
    memmove(profile, profile + 1, (end - profile) * sizeof *profile);
}

void profiling_note_exit(struct profiling *profiling, const struct local_ranks *ranks, pid_t child,
                         int status) {
    ARRAY_EACH (profile, profiling->profiles) {
        if (profile->process.pid != child)
            continue;
        profile_process_note_exit(&profile->process);
        if (status != 0) {
            profile->ranks_hash = 0;
            note_failure(profiling, ranks, describe_death(status).text);
        }
        tell_ranks(profiling, ranks);
    }
}

static uint64_t hash_ranks(const struct local_ranks *ranks) {
    uint64_t hash = 0;
    ARRAY_EACH (rank, ranks->list)
        hash = hash_mix(hash_mix(hash, rank->target.pid), (uintptr_t)rank->target.shm);
    return hash;
}

static bool share_turn(struct profiling *profiling) {
    void *turn = profiling->turn ? profiling->turn
                                 : mmap(NULL, sizeof *profiling->turn, PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    profiling->turn = turn == MAP_FAILED ? NULL : turn;
    return profiling->turn != NULL;
}

static void start(struct profiling *profiling, struct kept_profile *profile,
                  const struct local_ranks *ranks, nanos interval) {
    bool has_turn = share_turn(profiling);
    ARRAY_EACH (rank, ranks->list) // which clears what no running profile needs
        shm_set_timing(rank->target.shm, true);
    profile->process.turn = profiling->turn;
    if (has_turn && profile_process_start(&profile->process, ranks, interval))
        profile->ranks_hash = hash_ranks(ranks);
    else
        note_failure(profiling, ranks, describe_failed_start(errno).text);
    tell_ranks(profiling, ranks);
}

static void run_whole(struct profiling *profiling, const struct local_ranks *ranks) {
    struct kept_profile *profile = find_whole_run(profiling);
    if (profile && profile->ranks_hash == hash_ranks(ranks))
        return;
    if (profile)
        profile_process_release(&profile->process);
    else
        profile = ARRAY_ADD(profiling->profiles);
    profile->process.counters = profiling->counters;
    profile->process.is_traced = profiling->is_traced;
    start(profiling, profile, ranks, PROFILE_INTERVAL);
}

// A job that is profiled from its start answers with that profile.
static void start_timed(struct profiling *profiling, const struct local_ranks *ranks,
                        const struct request *request) {
    if (find_whole_run(profiling) || !request->duration)
        return;
    struct kept_profile *profile = ARRAY_ADD(profiling->profiles);
    *profile = (struct kept_profile){.process.duration = request->duration,
                                     .process.counters = request->counters,
                                     .nonce = request->nonce,
                                     .expires = clock_now() + request->duration + KEEPING_TIME};
    start(profiling, profile, ranks, MAX(request->interval, MILLISECOND));
}

static bool is_unwanted(const struct kept_profile *profile, enum profiler_action action,
                        const struct request *request) {
    if (action == PROFILER_STOP)
        return true;
    bool is_done_with = action == PROFILER_STOP_TIMED && profile->nonce == request->nonce;
    return profile->process.duration && (is_done_with || clock_now() > profile->expires);
}

void profiling_act(struct profiling *profiling, const struct local_ranks *ranks,
                   enum profiler_action action, const struct request *request) {
    for (size_t i = profiling->profiles.count; i-- > 0;)
        if (is_unwanted(&profiling->profiles.items[i], action, request)) {
            drop(profiling, &profiling->profiles.items[i]);
            tell_ranks(profiling, ranks);
        }
    if (action == PROFILER_RUN)
        run_whole(profiling, ranks);
    else if (action == PROFILER_START_TIMED)
        start_timed(profiling, ranks, request);
    else if (profiling->turn && (action == PROFILER_PAUSE || action == PROFILER_RESUME))
        tracer_turn_pause(profiling->turn, action == PROFILER_PAUSE);
}
