#include "gather/snapshot/snapshot.h"

#include <limits.h>
#include <signal.h>
#include <string.h>

#include "common/files.h"
#include "common/proc.h"
#include "common/python_command.h"
#include "gather/inspect/lead_thread.h"
#include "gather/inspect/overwritten_file.h"
#include "gather/inspect/signal_unwind.h"
#include "gather/snapshot/activity.h"
#include "gather/snapshot/failure_site.h"
#include "gather/snapshot/fault_describe.h"
#include "gather/snapshot/peer_wait.h"
#include "gather/snapshot/python_rank.h"
#include "gather/snapshot/recorder_mpi.h"
#include "gather/snapshot/snapshot_values.h"
#include "gather/waits/task.h"
#include "gather/waits/waits.h"
#include "tree-merge/model/intern.h"

#define LATE_EXIT_SPREAD (500 * MILLISECOND)

const char *snapshot_command(pid_t pid) {
    AUTO_FREE char **words = proc_strings(pid, "cmdline");
    return snapshot_command_of(words);
}

const char *snapshot_command_of(char *const *words) {
    if (!words || !words[0])
        return NULL;
    size_t length = 0;
    for (char *const *word = words; *word; word++)
        length += strlen(*word) + 1;
    const char *target = python_command_target(words[0], length);
    if (target && strcmp(target, "mpi4py") == 0) { // a module that only runs the script
        const char *next = target + sizeof "mpi4py";
        target = next < words[0] + length && *next != '-' ? next : target;
    }
    return target ? intern_format("%s %s", text_basename(words[0]), target) : intern(words[0]);
}

struct job_run snapshot_run_of(char *const *words, char *const *environment) {
    size_t count = 0;
    while (words && words[count])
        count++;
    return (struct job_run){.arguments =
                                count ? intern_list((const char *const *)words, count) : NULL,
                            .name = intern(launch_job_title(environment))};
}

struct job_run snapshot_run(const struct target *target) {
    AUTO_FREE char **words = proc_strings(target->pid, "cmdline");
    AUTO_FREE char **environment = proc_strings(target->pid, "environ");
    char directory[PATH_MAX] = ""; // realpath would ask a file system that may hang
    if (readlink(proc_path(target->pid, "cwd").text, directory, sizeof directory - 1) < 0)
        directory[0] = '\0';
    struct job_run run = snapshot_run_of(words, environment);
    run.directory = intern(directory);
    run.started = target->start ? proc_start_time(target->start) : 0;
    return run;
}

static bool has_failed(const struct rank_capture *rank) {
    return shm_failure(rank->target.shm) != NULL;
}

static bool has_failed_by(const struct rank_capture *rank, unsigned exit_kind) {
    const struct rank_failure *failure = shm_failure(rank->target.shm);
    return failure && failure->fault.exit_kind == exit_kind;
}

static void add_sample(struct activity *activity, struct rank_capture *rank) {
    clockid_t cpu_clock;
    if (clock_getcpuclockid(rank->target.pid, &cpu_clock) != 0)
        return;
    const struct captured_thread *lead = lead_thread(rank, LEAD_FOR_SNAPSHOT);
    struct sample_digest digest = {.in_kernel = lead && lead->capture.state == 'D',
                                   .time = clock_now(),
                                   .cpu = clock_read(cpu_clock)};
    const struct captured_thread *waiter = peer_wait_thread(rank);
    digest.waiter_cpu = waiter ? peer_wait_cpu(waiter) : 0;
    ARRAY_EACH (thread, rank->threads)
        if (waiter ? thread == waiter : thread->signature.in_user_code) {
            digest.place += thread->signature.place;
            digest.runnable |= thread->capture.state == 'R';
        }
    struct rank_status status = shm_status(rank->target.shm);
    digest.progress = status.progress;
    digest.failed_polls = status.failed_polls;
    activity_add(activity, digest);
}

static void add_thread(struct report *report, struct process *process, struct rank_capture *rank,
                       const struct captured_thread *thread, enum role role) {
    if (has_failed_by(rank, BY_FAILED_LOAD)) // the stack is a stand-in's, not the program's
        return;
    node_id end = frames_add_trace(report, &rank->space, &thread->trace, &thread->python);
    if (end == ROOT)
        return;
    rankset_add(&tree_node(&report->tree, end)->ends[role], process->rank);
    *ARRAY_ADD(process->threads) = (struct thread){thread->capture.tid, end};
}

void snapshot_add_threads(struct report *report, struct rank_capture *rank,
                          struct process *process) {
    const struct captured_thread *lead = lead_thread(rank, LEAD_FOR_SNAPSHOT);
    if (lead)
        add_thread(report, process, rank, lead, ROLE_LEAD);
    ARRAY_EACH (thread, rank->threads)
        if (thread != lead)
            add_thread(report, process, rank, thread, ROLE_OTHER);
}

static void add_flags(struct report *report, const struct rank_capture *rank,
                      const struct process *process, const struct activity *activity) {
    enum rank_flag flag = process->state == 'T'   ? RANK_STOPPED
                          : process->state == 't' ? RANK_TRACED
                                                  : activity_flag(activity);
    if (flag != RANK_FLAG_COUNT && !has_failed(rank))
        rankset_add(&report->flags[flag], process->rank);
    if (activity->progressed)
        rankset_add(&report->flags[RANK_PROGRESSING], process->rank);
}

static void read_status(struct process *process, pid_t tid) {
    char text[4096];
    file_peek(proc_path(tid, "status").text, text, sizeof text);
    process->rss = proc_status_field(text, "VmRSS", 10);
    process->hwm = proc_status_field(text, "VmHWM", 10);
    process->size = proc_status_field(text, "VmSize", 10);
    if (process->state != 'R' && file_peek(proc_path(tid, "wchan").text, text, sizeof text) > 1)
        process->waits_in = intern(text);
}

// A rank may fail of a library that is not on its stack. Others are examined only as far as is
// free.
static bool is_overwritten(struct rank_capture *rank, const struct mapping *mapping) {
    if (!mapping->executable || !mapping->inode)
        return false;
    if (mapping->binary && elf_module_has_changed(mapping->binary))
        return true;
    pid_t tid = rank->space.source.tid;
    return has_failed(rank) && mapped_file_is_newer(tid, mapping) &&
           mapped_file_is_overwritten(tid, mapping, address_space_binary(&rank->space, mapping));
}

// Returns the name of one of them, or NULL. The notes of all hosts merge, as they name no rank.
static const char *note_overwritten_files(struct report *report, struct rank_capture *rank) {
    const char *name = NULL;
    ARRAY_EACH (mapping, rank->space.mappings) {
        if (!is_overwritten(rank, mapping))
            continue;
        name = text_basename(mapping->binary->path);
        report_note(report,
                    "%s changed on disk while the job ran, so its frames may lack names and "
                    "callers. To replace %s safely, remove it first.",
                    name, mapping->binary->path);
    }
    return name;
}

// The signals that come of running on in code or data that is not what was loaded.
static bool is_memory_fault(const struct fault *fault) {
    return fault->signal == SIGSEGV || fault->signal == SIGBUS || fault->signal == SIGILL ||
           fault->signal == SIGTRAP;
}

static const char *blame_file(const char *name, const char *cause) {
    return intern_format("%s changed on disk while the job ran, which is the likely cause%s%s",
                         name, cause ? "; " : "", cause ? cause : "");
}

void snapshot_add_failure(struct report *report, struct rank_capture *rank,
                          const struct process *process, struct rank_failure own,
                          const char *overwritten_file) {
    const struct captured_thread *lead = lead_thread(rank, LEAD_FOR_SNAPSHOT);
    struct failure failure = {
        .trigger = own.fault.trigger,
        .signal = fault_signal_name(own.fault.signal),
        .ranks = rankset_range(process->rank, process->rank + 1),
        .time = own.fault.time,
    };
    if (process->threads.count && process->threads.items[0].tid == own.fault.tid)
        failure.node = process->threads.items[0].node;
    failure.cause = fault_describe(&own.fault, own.message, process->pid, &rank->space,
                                   lead ? lead->trace.top : 0);
    if (overwritten_file && is_memory_fault(&own.fault))
        failure.cause = blame_file(overwritten_file, failure.cause);
    failure.exit_reason = fault_exit_reason(&own.fault);
    const char *places = fault_add_message(report, rank, &own, &failure);
    failure_site_describe(&report->tree, rank, lead ? &lead->trace : NULL, places, &failure);
    python_rank_explain_failure(report, rank, &failure);
    *ARRAY_ADD(report->failures) = failure;
    report->trigger = MIN(report->trigger, failure.trigger);
}

static void add_rank(struct report *report, struct rank_capture *rank,
                     const struct activity *activity) {
    struct process process = {.rank = rank->target.rank,
                              .pid = rank->target.pid,
                              .start = rank->target.start,
                              .cpu_percent = activity_cpu_percent(activity)};
    const struct captured_thread *lead = lead_thread(rank, LEAD_FOR_SNAPSHOT);
    if (lead) {
        process.state = lead->capture.state;
        read_status(&process, lead->capture.tid);
        add_flags(report, rank, &process, activity);
    }
    snapshot_add_threads(report, rank, &process);
    if (rank->denied)
        rankset_add(&report->flags[RANK_DENIED], process.rank);
    const struct rank_failure *failure = shm_failure(rank->target.shm);
    const char *overwritten_file = note_overwritten_files(report, rank);
    if (failure)
        snapshot_add_failure(report, rank, &process, *failure, overwritten_file);
    else
        fault_note_handlers(report, rank);
    *ARRAY_ADD(report->processes) = process;
}

// The note names no rank, so that those of all hosts merge into one.
static void note_missing_records(struct report *report, const struct target *targets,
                                 size_t count) {
    bool lacks_recorder = false;
    for (size_t i = 0; i < count; i++) {
        struct rank_status status = shm_status(targets[i].shm);
        lacks_recorder |= status.phase >= PHASE_RUNNING && !status.counted && !status.overwritten;
        if (status.overwritten)
            rankset_add(&report->flags[RANK_OVERWRITTEN], targets[i].rank);
    }
    if (lacks_recorder)
        report_note(report, "This installation of ATP has no recorder for the job's MPI library. "
                            "So there are no MPI records to show who waits for whom, and the "
                            "watchdog (--hang-timeout) cannot see whether MPI makes progress.");
}

static void note_yama(struct report *report) {
    unsigned scope = report->flags[RANK_DENIED] ? proc_yama_scope() : 0;
    if (scope > 1)
        report_note(report,
                    "kernel.yama.ptrace_scope is %u, so ATP cannot read the ranks' memory. Threads "
                    "that sleep in a running job or block signals have no stack, and there are no "
                    "variables or core files. Ask your administrator for 1.",
                    scope);
}

// Ranks often fail together, and one may do so while it is being captured.
static void capture_until_settled(struct rank_capture *ranks, size_t count) {
    for (size_t before = 0, after = 1; before != after;) {
        before = after = 0;
        for (size_t i = 0; i < count; i++)
            before += has_failed(&ranks[i]);
        rank_capture_take(ranks, count);
        for (size_t i = 0; i < count; i++)
            after += has_failed(&ranks[i]);
    }
}

// The report of a failure has no use for them, and must be quick. But a worker's exit may be a
// timeout, and then the question is what holds up another.
static void add_os_waits(struct report *report, struct rank_capture *ranks,
                         const struct activity *activities, size_t count) {
    AUTO_RANKSET rankset *passed_over = NULL;
    bool is_failure = trigger_is_failure(report->trigger);
    bool may_be_timeout = report->trigger == TRIGGER_EXIT;
    for (size_t i = 0; i < count; i++) {
        is_failure |= has_failed(&ranks[i]);
        may_be_timeout &= shm_status(ranks[i].target.shm).is_worker;
    }
    if (is_failure && !may_be_timeout)
        return;
    for (size_t i = 0; i < count; i++)
        if (activities[i].progressed || has_failed(&ranks[i]) || peer_wait_thread(&ranks[i]))
            rankset_add(&passed_over, ranks[i].target.rank);
    waits_read(report, ranks, count, passed_over);
}

static bool is_about_to_exit(const struct rank_capture *rank) {
    struct rank_status status = shm_status(rank->target.shm);
    return status.phase >= PHASE_ENDING && !status.exited && !status.failed;
}

// Ranks that give up together leave MPI_Finalize moments apart, and only one may have said why.
static void await_late_exits(const struct rank_capture *ranks, size_t count) {
    bool has_late_exit = false;
    for (size_t i = 0; i < count; i++)
        has_late_exit |= has_failed_by(&ranks[i], BY_LATE_EXIT);
    nanos deadline = clock_now() + LATE_EXIT_SPREAD;
    for (size_t i = 0; has_late_exit && i < count; i++)
        while (is_about_to_exit(&ranks[i]) && clock_now() < deadline)
            clock_pause(MILLISECOND);
}

// On a busy host, a sleeper that the last sample has stopped would otherwise seem to run.
static void await_sleepers(struct rank_capture *ranks, size_t count) {
    nanos deadline = clock_now() + RESUMING_PATIENCE;
    for (size_t i = 0; i < count; i++)
        ARRAY_EACH (thread, ranks[i].threads)
            if (thread->capture.state == 'S' && !thread->signature.in_mpi)
                task_await_resumption((struct task){&ranks[i], thread}, deadline);
}

void snapshot_take(struct report *report, const struct target *targets, size_t count,
                   struct snapshot_plan plan) {
    AUTO_FREE struct rank_capture *ranks = NEW(struct rank_capture, count);
    AUTO_FREE struct activity *activities = NEW(struct activity, count);
    struct host host = {.name = intern(proc_host_name())};
    for (size_t i = 0; i < count; i++) {
        ranks[i].target = targets[i];
        ranks[i].for_values = plan.values_time > 0;
        rankset_add(&host.ranks, targets[i].rank);
    }
    *ARRAY_ADD(report->hosts) = host;
    await_late_exits(ranks, count);
    nanos start = clock_now();
    for (unsigned sample = 0; sample < plan.samples; sample++) {
        nanos due = start + sample * plan.interval;
        if (!plan.wait)
            clock_pause(due - clock_now());
        else if (!plan.wait(plan.context, due))
            break;
        await_sleepers(ranks, count);
        capture_until_settled(ranks, count);
        for (size_t i = 0; i < count; i++)
            signal_unwind(&ranks[i], plan.signalled);
        for (size_t i = 0; i < count; i++)
            add_sample(&activities[i], &ranks[i]);
    }
    for (size_t i = 0; i < count; i++)
        python_rank_prepare(report, &ranks[i]);
    add_os_waits(report, ranks, activities, count);
    AUTO(record_builder_release) struct record_builder records = {.records = &report->records};
    for (size_t i = 0; i < count; i++) {
        add_rank(report, &ranks[i], &activities[i]);
        struct recorder_activity activity = {
            activities[i].polled || rankset_has(plan.polling, targets[i].rank),
            activities[i].progressed || rankset_has(plan.progressing, targets[i].rank)};
        recorder_read(report, &records, &ranks[i], activity);
    }
    note_missing_records(report, targets, count);
    note_yama(report);
    report_tidy(report);
    if (plan.values_time)
        snapshot_values_add(report, ranks, count, plan.values_time);
    for (size_t i = 0; i < count; i++)
        rank_capture_release(&ranks[i]);
}
