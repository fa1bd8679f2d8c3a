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

bool pulse_saw_oom_kill(const struct roster *roster) {
    return count_oom_kills() > roster->pulse.oom_kills[0];
}

// A few ranks each time, so that the cost does not grow with their number.
static void weigh(struct roster *roster) {
    enum { AT_ONCE = 4 };
    for (size_t i = 0; i < MIN(roster->members.count, AT_ONCE); i++) {
        struct member *member =
            &roster->members.items[roster->pulse.next_weighed++ % roster->members.count];
        uint64_t resident, size; // a dying process has none
        if (!member->gone && proc_memory(member->target.pid, &resident, &size) && size) {
            member->size = size >> 10;
            member->rss = resident >> 10;
        }
    }
}

static bool are_all_stopped(const struct roster *roster) {
    struct proc_stat stat;
    ARRAY_EACH (member, roster->members)
        if (!member->gone && proc_stat(member->target.pid, &stat) && !strchr("Tt", stat.state))
            return false;
    return true;
}

static nanos last_progress(const struct roster *roster) {
    nanos last = 0;
    ARRAY_EACH (member, roster->members)
        last = MAX(last, member->progress_at);
    return last;
}

static void note_pause(struct pulse *pulse, nanos pause) {
    for (size_t i = 0; i < COUNT_OF(pulse->pauses); i++) {
        nanos shorter = MIN(pause, pulse->pauses[i]);
        pulse->pauses[i] = MAX(pause, pulse->pauses[i]);
        pause = shorter;
    }
}

void pulse_take(struct roster *roster) {
    struct pulse *pulse = &roster->pulse;
    nanos now = clock_now(), before = last_progress(roster);
    bool frozen = now - before > SECOND / 2 && are_all_stopped(roster);
    bool resumed = (pulse->frozen && !frozen) || now - pulse->taken_at > SUSPENSION;
    bool progressed = false;
    ARRAY_EACH (member, roster->members) {
        uint64_t progress = slot_progress(member->target.slot);
        // Starting MPI takes long, and says nothing of the job's rhythm.
        progressed |= progress != member->progress && member->progress >= PHASE_RUNNING;
        uint64_t failed_polls = records_failed_polls(&member->target.slot->records);
        if (failed_polls != member->failed_polls && progress == member->progress)
            member->polled_at = now;
        member->failed_polls = failed_polls;
        if (progress != member->progress || resumed)
            member->progress_at = now;
        member->progress = progress;
    }
    if (progressed && !resumed)
        note_pause(pulse, now - before);
    pulse->frozen = frozen;
    pulse->taken_at = now;
    weigh(roster);
    if (!pulse->oom_read_at || now > pulse->oom_read_at + OOM_INTERVAL) {
        uint64_t kills = count_oom_kills();
        pulse->oom_kills[0] = pulse->oom_read_at ? pulse->oom_kills[1] : kills;
        pulse->oom_kills[1] = kills;
        pulse->oom_read_at = now;
    }
}

nanos pulse_member_idle(const struct member *member) {
    return slot_progress(member->target.slot) == member->progress
               ? clock_now() - member->progress_at
               : 0;
}

nanos pulse_idle(const struct roster *roster) {
    nanos idle = NOT_COUNTED;
    ARRAY_EACH (member, roster->members) {
        const struct slot *slot = member->target.slot;
        if ((member->gone && !slot->terminated_at) ||
            (!slot->counted && slot->phase == PHASE_BEFORE_MPI))
            continue;
        bool visible = slot->counted && slot->phase != PHASE_FINALIZED && !slot->parked;
        bool starting = slot->phase < PHASE_RUNNING && !slot->own_progress &&
                        pulse_member_idle(member) < STARTING_TIME;
        idle = MIN(idle, visible && !starting ? pulse_member_idle(member) : 0);
    }
    return idle;
}

bool pulse_has_stalled(const struct roster *roster) {
    nanos idle = pulse_idle(roster);
    nanos usual = MIN(2 * roster->pulse.pauses[0], 60 * SECOND);
    return idle != NOT_COUNTED && idle >= MAX(usual, 3 * SECOND / 2);
}

bool pulse_is_in_rhythm(const struct roster *roster) {
    ARRAY_EACH (member, roster->members)
        if (!member->target.slot->counted || member->target.slot->phase == PHASE_FINALIZED)
            return false;
    return pulse_idle(roster) < MIN(roster->pulse.pauses[2], 5 * SECOND);
}

bool pulse_is_suspicious_loss(const struct roster *roster, const struct member *member) {
    return member->vanished &&
           (member->vanished_alone || roster->launch.launcher == LAUNCHER_HYDRA ||
            pulse_saw_oom_kill(roster));
}
