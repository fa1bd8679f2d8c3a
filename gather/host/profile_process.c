#include "gather/host/profile_process.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/futex.h"
#include "common/log.h"
#include "common/subprocess.h"
#include "gather/profile/profiler.h"
#include "tree-merge/json/json.h"

// How long a sample that is being taken may delay a pause.
#define PAUSE_TIME (500 * MILLISECOND)
#define TURN_POLL MILLISECOND

#define ANSWERED_FOR_GOOD UINT32_MAX

struct profile_mailbox {
    _Atomic uint32_t asked, answered; // futexes
    size_t size;
    char packed[64 << 20]; // costs only what is used
};

struct sampling {
    const struct profile_process *process;
    struct profiler *profiler;
    uint32_t job_size;
    nanos interval, due, end;
};

void tracer_turn_pause(struct tracer_turn *turn, bool paused) {
    turn->paused = paused;
    nanos deadline = clock_now() + PAUSE_TIME;
    while (paused && turn->holder && clock_now() < deadline)
        clock_pause(TURN_POLL);
}

static void end_turn(struct tracer_turn *turn, pid_t holder) {
    atomic_compare_exchange_strong(&turn->holder, &holder, 0);
}

static void answer(const struct sampling *sampling, uint32_t question) {
    struct profile_mailbox *mailbox = sampling->process->mailbox;
    AUTO_REPORT struct report *part = report_create();
    AUTO(buffer_release) struct buffer packed = {0};
    part->size = sampling->job_size;
    profiler_report(sampling->profiler, part);
    report_pack(part, &packed);
    mailbox->size = packed.size <= sizeof mailbox->packed ? packed.size : 0;
    memcpy(mailbox->packed, packed.data, mailbox->size);
    futex_post(&mailbox->answered, question);
}

// Returns when the next sample is due, or 0 if no rank is left.
static nanos take_sample(const struct sampling *sampling) {
    const struct profile_process *process = sampling->process;
    if (!atomic_compare_exchange_strong(&process->turn->holder, &(pid_t){0}, process->pid))
        return clock_now() + TURN_POLL;
    nanos due = process->turn->paused ? clock_now() + sampling->interval
                                      : profiler_capture(sampling->profiler);
    end_turn(process->turn, process->pid);
    return due;
}

static bool take_turn(void *state) {
    struct sampling *sampling = state;
    struct profile_mailbox *mailbox = sampling->process->mailbox;
    futex_wait(&mailbox->asked, mailbox->answered, MIN(sampling->due, sampling->end) - clock_now());
    if (clock_now() >= sampling->end)
        return false;
    if (mailbox->asked != mailbox->answered)
        answer(sampling, mailbox->asked);
    if (clock_now() >= sampling->due)
        sampling->due = take_sample(sampling);
    return sampling->due != 0;
}

static void serve(const struct profile_process *process, const struct local_ranks *ranks,
                  nanos interval) {
    size_t count = ranks->list.count;
    AUTO_FREE struct target *targets = NEW(struct target, count);
    for (size_t i = 0; i < count; i++)
        targets[i] = ranks->list.items[i].target;
    log_line("sampling %zu ranks", count);
    struct sample_schedule schedule =
        schedule_start(interval, !process->duration, count, proc_usable_cpus());
    schedule.is_traced = process->is_traced;
    struct sampling sampling = {.process = process,
                                .profiler = profiler_create(targets, count, schedule),
                                .job_size = ranks->launch.size,
                                .interval = interval,
                                .due = clock_now(),
                                .end = process->duration ? clock_now() + process->duration
                                                         : INT64_MAX};
    profiler_count_events(sampling.profiler, process->counters);
    capture_as_tracer(take_turn, &sampling);
    answer(&sampling, ANSWERED_FOR_GOOD);
}

bool profile_process_start(struct profile_process *process, const struct local_ranks *ranks,
                           nanos interval) {
    void *mailbox = mmap(NULL, sizeof *process->mailbox, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mailbox == MAP_FAILED)
        return false;
    process->mailbox = mailbox;
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        descriptors_close_others(-1, -1);
        log_set_role("profiler");
        process->pid = getpid();
        serve(process, ranks, interval);
        _exit(EXIT_SUCCESS);
    }
    process->pid = MAX(pid, 0);
    return pid > 0;
}

void profile_process_note_exit(struct profile_process *process) {
    end_turn(process->turn, process->pid);
    process->pid = 0;
}

void profile_process_release(struct profile_process *process) {
    if (process->pid) {
        kill(process->pid, SIGKILL);
        waitpid(process->pid, NULL, 0); // or it could still take the turn
        profile_process_note_exit(process);
    }
    if (process->mailbox)
        munmap(process->mailbox, sizeof *process->mailbox);
    process->mailbox = NULL;
}

static bool ask(const struct profile_process *process, nanos deadline) {
    struct profile_mailbox *mailbox = process->mailbox;
    uint32_t before = mailbox->answered;
    if (before == ANSWERED_FOR_GOOD || !process->pid)
        return before == ANSWERED_FOR_GOOD;
    futex_post(&mailbox->asked, before + 1);
    while (mailbox->answered == before && clock_now() < deadline)
        futex_wait(&mailbox->answered, before, deadline - clock_now());
    return mailbox->answered != before;
}

void profile_process_collect(const struct profile_process *process, struct report *part,
                             nanos deadline) {
    const struct profile_mailbox *mailbox = process->mailbox;
    AUTO_REPORT struct report *profile =
        ask(process, deadline) ? report_unpack(mailbox->packed, mailbox->size, NULL) : NULL;
    if (profile)
        report_merge(part, profile);
    else
        report_note(part, "The profiler of some host did not answer in time.");
}
