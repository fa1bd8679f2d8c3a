#include "gather/host/profile_process.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/futex.h"
#include "common/log.h"
#include "common/subprocess.h"
#include "gather/profile/profiler.h"
#include "tree-merge/json/json.h"

// How long a finished profile waits for an atp-dump that may have been interrupted.
#define KEEPING_TIME (120 * SECOND)
#define IDLE_WAIT SECOND
// How long a sample that is being taken may delay a pause.
#define PAUSE_TIME (500 * MILLISECOND)
#define PAUSE_POLL MILLISECOND

struct profile_process_mailbox {
    _Atomic uint32_t asked, answered; // futexes
    _Atomic uint32_t paused, sampling;
    size_t size;
    char packed[64 << 20]; // costs only what is used
};

static void answer(struct profile_process_mailbox *mailbox, struct profiler *profiler,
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

static void set_timing(const struct local_ranks *ranks, bool on) {
    ARRAY_EACH (rank, ranks->list)
        shm_set_timing(rank->target.shm, on);
}

struct service {
    struct profile_process_mailbox *mailbox;
    const struct local_ranks *ranks;
    struct profiler *profiler;
    nanos interval, due, end; // nothing is due once the profile is complete
};

static bool take_turn(void *state) {
    struct service *service = state;
    struct profile_process_mailbox *mailbox = service->mailbox;
    futex_wait(&mailbox->asked, mailbox->answered,
               service->due ? service->due - clock_now() : IDLE_WAIT);
    if (mailbox->asked != mailbox->answered)
        answer(mailbox, service->profiler, service->ranks->launch.size);
    if (service->due && clock_now() >= service->due) {
        mailbox->sampling = true;
        service->due = clock_now() >= service->end ? 0
                       : mailbox->paused           ? clock_now() + service->interval
                                                   : profiler_capture(service->profiler);
        mailbox->sampling = false;
        if (!service->due)
            set_timing(service->ranks, false);
    }
    return clock_now() < service->end + KEEPING_TIME;
}

__attribute__((noreturn)) static void serve(const struct profile_process *process,
                                            const struct local_ranks *ranks, nanos interval) {
    AUTO_FREE struct target *targets = NEW(struct target, ranks->list.count);
    for (size_t i = 0; i < ranks->list.count; i++)
        targets[i] = ranks->list.items[i].target;
    struct profiler *profiler = profiler_create(
        targets, ranks->list.count,
        schedule_start(interval, !process->duration, ranks->list.count, proc_usable_cpus()));
    nanos end = process->duration ? clock_now() + process->duration : INT64_MAX - KEEPING_TIME;
    capture_as_tracer(take_turn, &(struct service){process->mailbox, ranks, profiler, interval,
                                                   clock_now(), end});
    _exit(EXIT_SUCCESS);
}

static uint64_t hash_ranks(const struct local_ranks *ranks) {
    uint64_t hash = 0;
    ARRAY_EACH (rank, ranks->list)
        hash = hash_mix(hash_mix(hash, rank->target.pid), (uintptr_t)rank->target.shm);
    return hash;
}

bool profile_process_start(struct profile_process *process, const struct local_ranks *ranks,
                           nanos duration, nanos interval) {
    bool whole_run = process->pid && !process->duration;
    if (whole_run && process->ranks_hash == hash_ranks(ranks))
        return true;
    // Ranks under atp-run --profile time their calls from the first, and must not be reset.
    profile_process_stop(process, duration ? ranks : NULL);
    void *mailbox = mmap(NULL, sizeof *process->mailbox, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mailbox == MAP_FAILED)
        return false;
    *process = (struct profile_process){
        .ranks_hash = hash_ranks(ranks), .duration = duration, .mailbox = mailbox};
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        log_set_role("profiler");
        log_line("sampling %zu ranks", ranks->list.count);
        descriptors_close_others(-1, -1);
        serve(process, ranks, interval);
    }
    process->pid = MAX(pid, 0);
    return pid > 0;
}

void profile_process_stop(struct profile_process *process, const struct local_ranks *ranks) {
    if (process->pid)
        kill(process->pid, SIGKILL);
    if (process->mailbox)
        munmap(process->mailbox, sizeof *process->mailbox);
    if (ranks)
        set_timing(ranks, false);
    *process = (struct profile_process){0};
}

void profile_process_pause(const struct profile_process *process, bool paused) {
    if (!process->pid)
        return;
    process->mailbox->paused = paused;
    for (nanos deadline = clock_now() + PAUSE_TIME;
         paused && process->mailbox->sampling && clock_now() < deadline;)
        clock_pause(PAUSE_POLL);
}

void profile_process_collect(const struct profile_process *process, struct report *part,
                             nanos deadline) {
    struct profile_process_mailbox *mailbox = process->mailbox;
    if (!process->pid)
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
