#include "gather/profile/profiler.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/proc.h"
#include "gather/counters/counting.h"
#include "gather/inspect/frame_builder.h"
#include "gather/inspect/lead_thread.h"
#include "gather/profile/rank_profile.h"
#include "gather/profile/threads.h"
#include "tree-merge/model/intern.h"

// A capture takes one thread's stack, unless others have been seen at work. This often it is a
// refresh, which also reads the rank's memory use. Mappings are read then if its size has changed,
// or else now and then. The other threads are read with them, and whenever one of them might be the
// better choice.
#define REFRESH_INTERVAL (500 * MILLISECOND)
enum { REFRESHES_PER_MAPPING = 10 };
#define SHORT_SLICE (MILLISECOND / 10)
enum { NODE_LIMIT = 200000 };

struct profiler {
    size_t count;
    struct rank_capture *ranks;
    struct rank_profile *profiles;
    struct report *seen;   // holds the lead threads' tree, and the modules
    struct report *others; // and that of the other threads
    struct counting *counting;
    struct sample_schedule schedule;
    struct group_state {
        nanos last_refresh;
        uint64_t samples;
        bool shares_cpu; // at that refresh no CPU was idle
        bool over;       // no rank is left
    } * groups;
    size_t groups_left;
    uint64_t samples; // of the group that has the most
    nanos last_capture, cpu_time;
    cpu_set_t cpus; // that this process may use
    bool pinned;
};

// A profiler that has to wait for a CPU mostly gets it when the rank yields, which is in MPI. Since
// Linux 6.12 a thread that asks for short slices takes its CPU as it wakes.
static void ask_for_short_slices(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = SHORT_SLICE;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

struct profiler *profiler_create(const struct target *targets, size_t count,
                                 struct sample_schedule schedule) {
    struct profiler *profiler = NEW(struct profiler, 1);
    *profiler = (struct profiler){.count = count,
                                  .ranks = NEW(struct rank_capture, count),
                                  .profiles = NEW(struct rank_profile, count),
                                  .seen = report_create(),
                                  .others = report_create(),
                                  .schedule = schedule,
                                  .groups = NEW(struct group_state, schedule.groups),
                                  .groups_left = schedule.groups};
    sched_getaffinity(0, sizeof profiler->cpus, &profiler->cpus);
    ask_for_short_slices();
    for (size_t i = 0; i < count; i++) {
        profiler->ranks[i].target = targets[i];
        profiler->ranks[i].gentle = true;
        if (!schedule.whole_run)
            rank_profile_start_now(&profiler->profiles[i], &targets[i]);
    }
    return profiler;
}

void profiler_count_events(struct profiler *profiler, const char *list) {
    profiler->counting = counting_create(list);
    for (size_t i = 0; i < profiler->count; i++)
        counting_add_rank(profiler->counting, &profiler->ranks[i].target);
}

void profiler_destroy(struct profiler *profiler) {
    counting_destroy(profiler->counting);
    for (size_t i = 0; i < profiler->count; i++) {
        rank_capture_release(&profiler->ranks[i]);
        rank_profile_release(&profiler->profiles[i]);
    }
    report_destroy(&profiler->seen);
    report_destroy(&profiler->others);
    free(profiler->ranks);
    free(profiler->profiles);
    free(profiler->groups);
    free(profiler);
}

// NULL if no thread has a stack.
static struct captured_thread *profiled_thread(const struct rank_capture *rank) {
    struct captured_thread *lead = lead_thread(rank, LEAD_FOR_PROFILE);
    return lead && lead->trace.depth ? lead : NULL;
}

// Code without symbols would otherwise get a node for every instruction.
static void round_to_function(struct address_space *space, struct trace *trace) {
    uint64_t address = trace_address(trace, 0);
    struct pc_info *pc = address_space_pc(space, address);
    uint64_t start = pc && !pc_function(pc) ? pc_frames(pc)->items[0].start : 0;
    if (start)
        trace->pcs[0] = (address - pc->address + start) | TRACE_EXACT;
}

static bool has_ended(const struct target *target) {
    struct rank_status status = shm_status(target->shm);
    return status.phase == PHASE_ENDED || status.raised[EVENT_PROFILE_END];
}

static node_id add_stack(struct report *seen, struct rank_capture *rank,
                         struct captured_thread *thread) {
    round_to_function(&rank->space, &thread->trace);
    return seen->tree.nodes.count < NODE_LIMIT
               ? frames_add_trace(seen, &rank->space, &thread->trace, &thread->python)
               : tree_child(&seen->tree, ROOT,
                            &(struct frame){.function = intern("[too many stacks]")});
}

// Counts the threads besides `lead`, and returns what they say of it.
static struct sighting count_others(struct profiler *profiler, struct rank_capture *rank,
                                    const struct captured_thread *lead, uint64_t samples,
                                    bool refresh) {
    struct rank_profile *profile = &profiler->profiles[rank - profiler->ranks];
    struct sighting sighting = {.is_lead = true};
    unsigned team = 0, idle = 0, busy = 0;
    ARRAY_EACH (thread, rank->threads) {
        enum thread_role role = thread_role_of(rank, thread);
        bool is_in_team = role == THREAD_WORKS_IN_TEAM || role == THREAD_IDLES_IN_TEAM;
        if (role == THREAD_RESTS && thread != lead)
            continue;
        busy += role != THREAD_IDLES_IN_TEAM || thread->capture.state == 'R';
        team += is_in_team || thread == lead;
        idle += role == THREAD_IDLES_IN_TEAM;
        sighting.is_in_region |= role == THREAD_WORKS_IN_TEAM || (is_in_team && thread == lead);
        if (refresh)
            cpu_use_add_cpus(&profile->cpu, thread->capture.tid);
        node_id end = thread != lead && role != THREAD_IDLES_IN_TEAM && samples
                          ? add_stack(profiler->others, rank, thread)
                          : ROOT;
        if (end != ROOT)
            rank_profile_count(profile, (struct sighting){.end = end}, samples);
    }
    sighting.idle = rank->threads.count > 1 ? (double)idle / MAX(team, 1) : 0;
    profile->team = MAX(profile->team, team);
    profile->cpu.threads = MAX(profile->cpu.threads, busy);
    profile->cpu.is_threaded |= busy > 1 || team > 1 || sighting.is_in_region;
    return sighting;
}

// What starting and ending MPI cost is a loss of its own.
static bool is_under_way(const struct target *target) {
    enum phase phase = shm_status(target->shm).phase;
    return phase != PHASE_STARTING && phase != PHASE_ENDING;
}

// Counts the last capture of a rank as that many samples. Returns false if the rank has ended.
static bool count_rank(struct profiler *profiler, size_t index, uint64_t samples, bool refresh) {
    struct rank_capture *rank = &profiler->ranks[index];
    struct rank_profile *profile = &profiler->profiles[index];
    struct captured_thread *lead = profiled_thread(rank);
    rank->followed = 0;
    if (has_ended(&rank->target) || !lead || !lead->capture.state)
        return !has_ended(&rank->target) && target_is_running(&rank->target);
    cpu_use_read(&profile->cpu, rank->target.pid, lead->capture.tid, is_under_way(&rank->target));
    if (refresh) {
        cpu_use_read_others(&profile->cpu, rank->target.pid);
        CPU_ZERO(&profile->cpu.cpus);
    }
    struct sighting sighting = count_others(profiler, rank, lead, samples, refresh);
    sighting.end = add_stack(profiler->seen, rank, lead);
    if (sighting.end != ROOT && samples)
        rank_profile_count(profile, sighting, samples);
    if (!lead->trace.complete) // perhaps in a library that was loaded since the refresh
        rank->mapped_size = 0;
    else if (!profile->cpu.is_threaded)
        rank->followed = lead->capture.tid;
    return true;
}

// Has the next capture read the mappings and all threads again, if they may have changed.
static void prepare_refresh(struct rank_capture *rank, struct rank_profile *profile) {
    const struct captured_thread *thread = profiled_thread(rank);
    bool main_works = thread && thread->capture.tid == rank->target.pid &&
                      thread->capture.state == 'R' && thread->signature.in_user_code;
    if (profile->memory_reads % REFRESHES_PER_MAPPING == 0)
        rank->mapped_size = 0;
    if (rank_profile_read_memory(profile, &rank->target) != rank->mapped_size || !main_works)
        rank->followed = 0;
}

// A job that fills its cpuset has none, however idle the rest of the host is.
static bool has_spare_cpu(const struct profiler *profiler) {
    int running = 0;
    for (size_t i = 0; i < profiler->count; i++)
        ARRAY_EACH (thread, profiler->ranks[i].threads)
            running += thread->capture.state == 'R';
    return running < CPU_COUNT(&profiler->cpus) && proc_has_idle_cpu();
}

// Returns whether any of the group's ranks is left.
static bool capture_group(struct profiler *profiler, struct schedule_turn turn, nanos now) {
    struct group_state *group = &profiler->groups[turn.first];
    size_t first = turn.first, count = turn.count;
    uint64_t samples = schedule_samples(&profiler->schedule) - group->samples;
    bool refresh = now >= group->last_refresh + REFRESH_INTERVAL, any_left = false;
    if (refresh) {
        group->last_refresh = now;
        group->shares_cpu = count == 1 && !has_spare_cpu(profiler);
    }
    for (size_t i = first; refresh && i < first + count; i++)
        prepare_refresh(&profiler->ranks[i], &profiler->profiles[i]);
    rank_capture_take(profiler->ranks + first, count);
    for (size_t i = first; i < first + count; i++)
        any_left |= count_rank(profiler, i, samples, refresh);
    group->samples += any_left ? samples : 0;
    profiler->samples = MAX(profiler->samples, group->samples);
    return any_left;
}

// When a profile or the job ends within a round, the ranks whose turn had not come would seem to
// have done less. So their last capture stands for that round too.
static void catch_up(struct profiler *profiler, size_t rank) {
    struct group_state *group = &profiler->groups[rank];
    struct rank_profile *profile = &profiler->profiles[rank];
    if (!group->over && profile->last.end != ROOT && group->samples < profiler->samples) {
        rank_profile_count(profile, profile->last, profiler->samples - group->samples);
        group->samples = profiler->samples;
    }
}

// Where the profiler must take a CPU from some rank, it takes that of the rank that it will
// capture, which then stands still from the first instant. Otherwise it might run on to wait for
// the other.
static void move_to_cpu_of(struct profiler *profiler, struct schedule_turn turn) {
    const struct captured_thread *thread = profiled_thread(&profiler->ranks[turn.first]);
    bool pins = profiler->groups[turn.first].shares_cpu && thread && thread->capture.state == 'R';
    cpu_set_t cpus = profiler->cpus;
    if (pins) {
        CPU_ZERO(&cpus);
        CPU_SET(thread->capture.cpu, &cpus);
    }
    if (pins || profiler->pinned)
        sched_setaffinity(0, sizeof cpus, &cpus);
    profiler->pinned = pins;
}

nanos profiler_capture(struct profiler *profiler) {
    nanos now = clock_now(), cpu_before = profiler->cpu_time;
    struct schedule_turn turn = schedule_turn(&profiler->schedule);
    struct group_state *group = &profiler->groups[turn.first];
    if (!group->over && capture_group(profiler, turn, now)) {
        profiler->last_capture = now;
    } else if (!group->over) {
        catch_up(profiler, turn.first);
        group->over = true;
        profiler->groups_left--;
    }
    profiler->cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    nanos due = schedule_next(&profiler->schedule, now, profiler->cpu_time - cpu_before);
    if (profiler->counting) { // which would cost no less for being done less often
        counting_update(profiler->counting);
        profiler->cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    }
    move_to_cpu_of(profiler, schedule_turn(&profiler->schedule));
    return profiler->groups_left ? due : 0;
}

static double share_of_cpus(const struct profiler *profiler, const cpu_set_t *own) {
    unsigned sharing = 0;
    for (size_t i = 0; i < profiler->count; i++) {
        cpu_set_t common;
        CPU_AND(&common, own, &profiler->profiles[i].cpu.cpus);
        sharing += CPU_COUNT(&common) > 0;
    }
    return (double)CPU_COUNT(own) / MAX(sharing, 1);
}

void profiler_report(struct profiler *profiler, struct report *report) {
    struct host host = {.name = intern(proc_host_name())};
    AUTO_FREE node_id *moved = tree_merge(&report->tree, &profiler->seen->tree);
    report->trigger = TRIGGER_PROFILE;
    report->profile.interval = profiler->schedule.interval;
    report->profile.looks = MAX(profiler->schedule.captures / profiler->schedule.groups, 1);
    for (size_t i = 0; i < profiler->schedule.groups; i++)
        catch_up(profiler, i);
    report->profile.duration = MAX(profiler->last_capture - profiler->schedule.start, 0);
    ARRAY_EACH (module, profiler->seen->modules)
        *ARRAY_ADD(report->modules) = *module;
    AUTO_FREE struct time_split *splits = NEW(struct time_split, profiler->count);
    for (size_t i = 0; i < profiler->count; i++) {
        struct rank_capture *rank = &profiler->ranks[i];
        rankset_add(&host.ranks, rank->target.rank);
        if (rank->denied)
            rankset_add(&report->flags[RANK_DENIED], rank->target.rank);
        profiler->profiles[i].cpus = share_of_cpus(profiler, &profiler->profiles[i].cpu.cpus);
        splits[i] = rank_profile_report(&profiler->profiles[i], rank, moved,
                                        &profiler->others->tree, report);
    }
    time_split_add_crowding(splits, profiler->count, &profiler->cpus, &report->profile);
    counting_report(profiler->counting, report);
    *ARRAY_ADD(report->hosts) = host;
    report_tidy(report);
}
