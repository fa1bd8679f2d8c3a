#include "gather/host/profile_process.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/proc.h"
#include "gather/profile/profiler.h"
#include "gather/protocol/unix_socket.h"
#include "tree-merge/json/json.h"

// How long a finished profile waits for an atp-dump that may have been interrupted.
#define KEEPING_TIME (120 * SECOND)

struct profiling_desk {
    _Atomic uint32_t asked, answered; // futexes
    _Atomic uint32_t paused, looking;
    size_t size;
    char packed[64 << 20]; // costs only what is used
};

static void answer(struct profiling_desk *desk, struct profiler *profiler, uint32_t job_size) {
    AUTO_REPORT struct report *part = report_create();
    AUTO(buffer_release) struct buffer packed = {0};
    uint32_t asked = desk->asked;
    part->size = job_size;
    profiler_report(profiler, part);
    report_pack(part, &packed);
    desk->size = packed.size <= sizeof desk->packed ? packed.size : 0;
    memcpy(desk->packed, packed.data, desk->size);
    futex_post(&desk->answered, asked);
}

static void set_timing(const struct roster *roster, bool on) {
    ARRAY_EACH (member, roster->members)
        member->target.slot->records.timing.on = on;
}

struct service {
    struct profiling_desk *desk;
    const struct roster *roster;
    struct profiler *profiler;
    nanos interval, due, end; // nothing is due once the profile is complete
};

static bool take_turn(void *state) {
    struct service *service = state;
    struct profiling_desk *desk = service->desk;
    futex_wait(&desk->asked, desk->answered, service->due ? service->due - clock_now() : SECOND);
    if (desk->asked != desk->answered)
        answer(desk, service->profiler, service->roster->launch.size);
    if (service->due && clock_now() >= service->due) {
        desk->looking = true;
        service->due = clock_now() >= service->end ? 0
                       : desk->paused              ? clock_now() + service->interval
                                                   : profiler_look(service->profiler);
        desk->looking = false;
        if (!service->due)
            set_timing(service->roster, false);
    }
    return clock_now() < service->end + KEEPING_TIME;
}

__attribute__((noreturn)) static void serve(const struct profiling *profiling,
                                            const struct roster *roster, nanos interval) {
    AUTO_FREE struct target *targets = NEW(struct target, roster->members.count);
    for (size_t i = 0; i < roster->members.count; i++)
        targets[i] = roster->members.items[i].target;
    struct profiler *profiler = profiler_create(
        targets, roster->members.count,
        pace_start(interval, !profiling->duration, roster->members.count, proc_usable_cpus()));
    nanos end = profiling->duration ? clock_now() + profiling->duration : INT64_MAX - KEEPING_TIME;
    capture_as_tracer(take_turn, &(struct service){profiling->desk, roster, profiler, interval,
                                                   clock_now(), end});
    _exit(EXIT_SUCCESS);
}

static uint64_t hash_members(const struct roster *roster) {
    uint64_t hash = 0;
    ARRAY_EACH (member, roster->members)
        hash = hash_mix(hash_mix(hash, member->target.pid), (uintptr_t)member->target.slot);
    return hash;
}

void profiling_start(struct profiling *profiling, const struct roster *roster, nanos duration,
                     nanos interval) {
    bool whole_run = profiling->pid && !profiling->duration;
    if (whole_run && profiling->members == hash_members(roster))
        return;
    // Ranks under atp-run --profile time their calls from the first, and must not be reset.
    profiling_stop(profiling, duration ? roster : NULL);
    void *desk = mmap(NULL, sizeof *profiling->desk, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (desk == MAP_FAILED)
        return;
    *profiling =
        (struct profiling){.members = hash_members(roster), .duration = duration, .desk = desk};
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        channel_close_others(-1, -1);
        serve(profiling, roster, interval);
    }
    profiling->pid = MAX(pid, 0);
}

void profiling_stop(struct profiling *profiling, const struct roster *roster) {
    if (profiling->pid)
        kill(profiling->pid, SIGKILL);
    if (profiling->desk)
        munmap(profiling->desk, sizeof *profiling->desk);
    if (roster)
        set_timing(roster, false);
    *profiling = (struct profiling){0};
}

void profiling_pause(const struct profiling *profiling, bool paused) {
    if (!profiling->pid)
        return;
    profiling->desk->paused = paused;
    for (nanos deadline = clock_now() + SECOND / 2;
         paused && profiling->desk->looking && clock_now() < deadline;)
        clock_pause(MILLISECOND);
}

void profiling_collect(const struct profiling *profiling, struct report *part, nanos deadline) {
    struct profiling_desk *desk = profiling->desk;
    if (!profiling->pid)
        return;
    uint32_t before = desk->answered;
    futex_post(&desk->asked, before + 1);
    while (desk->answered == before && clock_now() < deadline)
        futex_wait(&desk->answered, before, deadline - clock_now());
    AUTO_REPORT struct report *profile =
        desk->answered == before ? NULL : report_unpack(desk->packed, desk->size, NULL);
    if (profile)
        report_merge(part, profile);
}
