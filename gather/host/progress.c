#include "gather/host/progress.h"

#include "common/files.h"
#include "tree-merge/model/report.h"

// A longer gap between two pulses means that the agent was suspended along with its job.
#define SUSPENSION (3 * SECOND)
// MPI may take this long to start, whatever the job's timeout.
#define STARTING_TIME (10 * SECOND)
#define OOM_INTERVAL (10 * SECOND)

static uint64_t count_oom_kills(void) {
    char text[16 << 10];
    const char *line =
        file_peek("/proc/vmstat", text, sizeof text) > 0 ? strstr(text, "\noom_kill ") : NULL;
    return line ? strtoull(line + strlen("\noom_kill "), NULL, 10) : 0;
}

bool pulse_saw_oom_kill(const struct local_ranks *ranks_here) {
    return count_oom_kills() > ranks_here->pulse.oom_kills[0];
}

// A few ranks each time, so that the cost does not grow with their number.
static void weigh(struct local_ranks *ranks_here) {
    enum { AT_ONCE = 4 };
    for (size_t i = 0; i < MIN(ranks_here->locals.count, AT_ONCE); i++) {
        struct local_rank *local =
            &ranks_here->locals.items[ranks_here->pulse.next_weighed++ % ranks_here->locals.count];
        uint64_t resident, size; // a dying process has none
        if (!local->gone && proc_memory(local->target.pid, &resident, &size) && size) {
            local->size = size >> 10;
            local->rss = resident >> 10;
        }
    }
}

static bool are_all_stopped(const struct local_ranks *ranks_here) {
    struct proc_stat stat;
    ARRAY_EACH (local, ranks_here->locals)
        if (!local->gone && proc_stat(local->target.pid, &stat) && !strchr("Tt", stat.state))
            return false;
    return true;
}

static nanos last_progress(const struct local_ranks *ranks_here) {
    nanos last = 0;
    ARRAY_EACH (local, ranks_here->locals)
        last = MAX(last, local->progress_at);
    return last;
}

static void note_pause(struct pulse *pulse, nanos pause) {
    for (size_t i = 0; i < COUNT_OF(pulse->pauses); i++) {
        nanos shorter = MIN(pause, pulse->pauses[i]);
        pulse->pauses[i] = MAX(pause, pulse->pauses[i]);
        pause = shorter;
    }
}

void pulse_take(struct local_ranks *ranks_here) {
    struct pulse *pulse = &ranks_here->pulse;
    nanos now = clock_now(), before = last_progress(ranks_here);
    bool frozen = now - before > SECOND / 2 && are_all_stopped(ranks_here);
    bool resumed = (pulse->frozen && !frozen) || now - pulse->taken_at > SUSPENSION;
    bool progressed = false;
    ARRAY_EACH (local, ranks_here->locals) {
        uint64_t progress = shm_status(local->target.shm).progress;
        // Starting MPI takes long, and says nothing of the job's rhythm.
        progressed |= progress != local->progress && local->progress >= PHASE_RUNNING;
        uint64_t failed_polls = recorder_failed_polls(&shm_view_raw(local->target.shm)->recorder);
        if (failed_polls != local->failed_polls && progress == local->progress)
            local->polled_at = now;
        local->failed_polls = failed_polls;
        if (progress != local->progress || resumed)
            local->progress_at = now;
        local->progress = progress;
    }
    if (progressed && !resumed)
        note_pause(pulse, now - before);
    pulse->frozen = frozen;
    pulse->taken_at = now;
    weigh(ranks_here);
    if (!pulse->oom_read_at || now > pulse->oom_read_at + OOM_INTERVAL) {
        uint64_t kills = count_oom_kills();
        pulse->oom_kills[0] = pulse->oom_read_at ? pulse->oom_kills[1] : kills;
        pulse->oom_kills[1] = kills;
        pulse->oom_read_at = now;
    }
}

nanos pulse_member_idle(const struct local_rank *local) {
    return shm_status(local->target.shm).progress == local->progress
               ? clock_now() - local->progress_at
               : 0;
}

nanos pulse_idle(const struct local_ranks *ranks_here) {
    nanos idle = NOT_COUNTED;
    ARRAY_EACH (local, ranks_here->locals) {
        const struct rank_shm *shm = shm_view_raw(local->target.shm);
        if ((local->gone && !shm->terminated_at) || (!shm->counted && shm->phase == PHASE_LOADED))
            continue;
        bool visible = shm->counted && shm->phase != PHASE_ENDED && !shm->held_at_start;
        bool starting = shm->phase < PHASE_RUNNING && !shm->own_progress &&
                        pulse_member_idle(local) < STARTING_TIME;
        idle = MIN(idle, visible && !starting ? pulse_member_idle(local) : 0);
    }
    return idle;
}

bool pulse_has_stalled(const struct local_ranks *ranks_here) {
    nanos idle = pulse_idle(ranks_here);
    nanos usual = MIN(2 * ranks_here->pulse.pauses[0], 60 * SECOND);
    return idle != NOT_COUNTED && idle >= MAX(usual, 3 * SECOND / 2);
}

bool pulse_is_in_rhythm(const struct local_ranks *ranks_here) {
    ARRAY_EACH (local, ranks_here->locals)
        if (!shm_view_raw(local->target.shm)->counted ||
            shm_view_raw(local->target.shm)->phase == PHASE_ENDED)
            return false;
    return pulse_idle(ranks_here) < MIN(ranks_here->pulse.pauses[2], 5 * SECOND);
}

bool pulse_is_suspicious_loss(const struct local_ranks *ranks_here,
                              const struct local_rank *local) {
    return local->vanished &&
           (local->vanished_alone || ranks_here->launch.launcher == LAUNCHER_HYDRA ||
            pulse_saw_oom_kill(ranks_here));
}
