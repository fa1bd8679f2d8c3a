#include "gather/host/profile_process.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/proc.h"
#include "gather/profile/profiler.h"
#include "gather/protocol/unix_socket.h"
#include "tree-merge/json/json.h"

// How long a finished profile waits for an atp-dump that may have been interrupted.
#define KEEPING_TIME (120 * SECOND)

struct profiling_mailbox {
    _Atomic uint32_t asked, answered; // futexes
    _Atomic uint32_t paused, looking;
    size_t size;
    char packed[64 << 20]; // costs only what is used
};

static void answer(struct profiling_mailbox *mailbox, struct profiler *profiler,
                   uint32_t job_size) {
    AUTO_REPORT struct report *part = report_create();
    AUTO(buffer_release) struct buffer packed = {0};
    uint32_t asked = mailbox->asked;
    part->size = job_size;
    profiler_report(profiler, part);
    report_pack(part, &packed);
    mailbox->size = packed.size <= sizeof mailbox->packed ? packed.size : 0;
    memcpy(mailbox->packed, packed.data, mailbox->size);
    futex_post(&mailbox->answered, asked);
}

static void set_timing(const struct local_ranks *ranks_here, bool on) {
    ARRAY_EACH (local, ranks_here->locals)
        shm_view_raw(local->target.shm)->recorder.timing.on = on;
}

struct service {
    struct profiling_mailbox *mailbox;
    const struct local_ranks *ranks_here;
    struct profiler *profiler;
    nanos interval, due, end; // nothing is due once the profile is complete
};

static bool take_turn(void *state) {
    struct service *service = state;
    struct profiling_mailbox *mailbox = service->mailbox;
    futex_wait(&mailbox->asked, mailbox->answered,
               service->due ? service->due - clock_now() : SECOND);
    if (mailbox->asked != mailbox->answered)
        answer(mailbox, service->profiler, service->ranks_here->launch.size);
    if (service->due && clock_now() >= service->due) {
        mailbox->looking = true;
        service->due = clock_now() >= service->end ? 0
                       : mailbox->paused           ? clock_now() + service->interval
                                                   : profiler_look(service->profiler);
        mailbox->looking = false;
        if (!service->due)
            set_timing(service->ranks_here, false);
    }
    return clock_now() < service->end + KEEPING_TIME;
}

__attribute__((noreturn)) static void serve(const struct profile_process *profile_process,
                                            const struct local_ranks *ranks_here, nanos interval) {
    AUTO_FREE struct target *targets = NEW(struct target, ranks_here->locals.count);
    for (size_t i = 0; i < ranks_here->locals.count; i++)
        targets[i] = ranks_here->locals.items[i].target;
    struct profiler *profiler =
        profiler_create(targets, ranks_here->locals.count,
                        schedule_start(interval, !profile_process->duration,
                                       ranks_here->locals.count, proc_usable_cpus()));
    nanos end = profile_process->duration ? clock_now() + profile_process->duration
                                          : INT64_MAX - KEEPING_TIME;
    capture_as_tracer(take_turn, &(struct service){profile_process->mailbox, ranks_here, profiler,
                                                   interval, clock_now(), end});
    _exit(EXIT_SUCCESS);
}

static uint64_t hash_members(const struct local_ranks *ranks_here) {
    uint64_t hash = 0;
    ARRAY_EACH (local, ranks_here->locals)
        hash =
            hash_mix(hash_mix(hash, local->target.pid), (uintptr_t)shm_view_raw(local->target.shm));
    return hash;
}

void profile_process_start(struct profile_process *profile_process,
                           const struct local_ranks *ranks_here, nanos duration, nanos interval) {
    bool whole_run = profile_process->pid && !profile_process->duration;
    if (whole_run && profile_process->locals == hash_members(ranks_here))
        return;
    // Ranks under atp-run --profile time their calls from the first, and must not be reset.
    profile_process_stop(profile_process, duration ? ranks_here : NULL);
    void *mailbox = mmap(NULL, sizeof *profile_process->mailbox, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mailbox == MAP_FAILED)
        return;
    *profile_process = (struct profile_process){
        .locals = hash_members(ranks_here), .duration = duration, .mailbox = mailbox};
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        descriptors_close_others(-1, -1);
        serve(profile_process, ranks_here, interval);
    }
    profile_process->pid = MAX(pid, 0);
}

void profile_process_stop(struct profile_process *profile_process,
                          const struct local_ranks *ranks_here) {
    if (profile_process->pid)
        kill(profile_process->pid, SIGKILL);
    if (profile_process->mailbox)
        munmap(profile_process->mailbox, sizeof *profile_process->mailbox);
    if (ranks_here)
        set_timing(ranks_here, false);
    *profile_process = (struct profile_process){0};
}

void profile_process_pause(const struct profile_process *profile_process, bool paused) {
    if (!profile_process->pid)
        return;
    profile_process->mailbox->paused = paused;
    for (nanos deadline = clock_now() + SECOND / 2;
         paused && profile_process->mailbox->looking && clock_now() < deadline;)
        clock_pause(MILLISECOND);
}

void profile_process_collect(const struct profile_process *profile_process, struct report *part,
                             nanos deadline) {
    struct profiling_mailbox *mailbox = profile_process->mailbox;
    if (!profile_process->pid)
        return;
    uint32_t before = mailbox->answered;
    futex_post(&mailbox->asked, before + 1);
    while (mailbox->answered == before && clock_now() < deadline)
        futex_wait(&mailbox->answered, before, deadline - clock_now());
    AUTO_REPORT struct report *profile =
        mailbox->answered == before ? NULL : report_unpack(mailbox->packed, mailbox->size, NULL);
    if (profile)
        report_merge(part, profile);
}
