#include "gather/postmortem/core_report.h"

#include "common/files.h"
#include "common/settings.h"
#include "gather/postmortem/core_binary.h"
#include "gather/postmortem/core_rank.h"
#include "gather/postmortem/core_roster.h"
#include "gather/postmortem/core_start.h"
#include "gather/snapshot/fault_describe.h"
#include "gather/snapshot/python_rank.h"
#include "gather/snapshot/snapshot.h"
#include "gather/snapshot/snapshot_values.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/model/intern.h"

// For each rank. No job is waiting, so this only guards against damaged debug information.
#define VALUES_TIME (10 * SECOND)

bool core_report_is_meant(char *const *paths, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (core_file_recognize(paths[i]))
            return true;
    return false;
}

static void add_rank(struct report *report, struct core_file *file, uint32_t number) {
    AUTO(core_rank_release) struct core_rank rank;
    AUTO_FREE char *path = path_absolute(file->path);
    struct process process = {
        .rank = number, .pid = file->pid, .cpu_percent = -1, .core = intern(path)};
    core_rank_read(&rank, file, number);
    python_rank_prepare(report, &rank.capture);
    snapshot_add_threads(report, &rank.capture, &process);
    if (rank.has_failed)
        snapshot_add_failure(report, &rank.capture, &process, rank.failure, NULL);
    if (rank.has_failed && rank.is_unexplained)
        report->failures.items[report->failures.count - 1].cause = NULL;
    if (rank.asked_by)
        report_note(report, "Cores that were dumped by sending %s do not count as failures.",
                    fault_signal_name(rank.asked_by));
    *ARRAY_ADD(report->processes) = process;
    report->time = report->time ? MIN(report->time, file->written) : file->written;
}

static void name_run(struct report *report, const struct core_file *file) {
    AUTO(core_start_release) struct core_start start;
    core_start_read(&start, file);
    report->command = snapshot_command_of(start.arguments.items);
    if (start.is_whole)
        report->run = snapshot_run_of(start.arguments.items, start.environment.items);
}

// One file is open at a time, since there may be thousands.
static void add_ranks(struct report *report, const core_roster *roster) {
    struct file_tally truncated = {0};
    ARRAY_EACH (core, *roster) {
        struct error error;
        AUTO_CORE_FILE *file = core_file_open(core->path, &error);
        if (!file) {
            report_note(report, "%s.", error.text);
            continue;
        }
        if (file->is_truncated)
            file_tally_add(&truncated, core->path);
        if (!report->run.arguments)
            name_run(report, file);
        add_rank(report, file, core->rank);
    }
    file_tally_note(
        truncated, report,
        "cut short, as by ulimit -c or a full disk, so callers and values may be missing.");
}

static void note_binaries(struct report *report) {
    static const char *const problems[] = {
        [BINARY_UNCHECKED] = "is newer than the core, which lacks its build id. If it has been "
                             "rebuilt, its frames are wrong",
        [BINARY_REBUILT] =
            "has been rebuilt since the core was written, so its frames have no names "
            "and may lack callers. Put the one that ran beside the core",
        [BINARY_GONE] = "is gone, so its frames have no names and may lack callers. Put a copy "
                        "beside the core",
    };
    const char *noted = NULL;
    ARRAY_EACH (node, report->tree.nodes) {
        const char *module = node->frame.module;
        if (module && module != noted && core_binary_state(module) != BINARY_SAME)
            report_note(report, "%s %s.", noted = module, problems[core_binary_state(module)]);
    }
}

// The suspects are known by now, so only the ranks that the report keeps are read again.
static void add_values(struct report *report, const core_roster *roster) {
    AUTO_RANKSET rankset *with_stack = tree_ranks(&report->tree);
    AUTO_RANKSET rankset *wanted = values_relevant_ranks(report, with_stack);
    ARRAY_EACH (core, *roster) {
        AUTO_CORE_FILE *file =
            rankset_has(wanted, core->rank) ? core_file_open(core->path, NULL) : NULL;
        if (!file)
            continue;
        AUTO(core_rank_release) struct core_rank rank;
        core_rank_read(&rank, file, core->rank);
        AUTO_REPORT struct report *said_before = report_create();
        python_rank_prepare(said_before, &rank.capture);
        snapshot_values_read(report, &rank.capture, rank.has_failed ? &rank.failure : NULL,
                             clock_now() + VALUES_TIME);
    }
}

static bool allows_values(const core_roster *roster) {
    struct settings settings;
    settings_read(&settings, NULL);
    ARRAY_EACH (core, *roster)
        settings.values &= !core->forbids_values;
    return settings.values;
}

struct report *core_report_load(char *const *paths, size_t count, struct origin *origin,
                                struct error *error) {
    AUTO_REPORT struct report *report = report_create();
    core_roster roster = {0};
    *origin = (struct origin){0};
    if (!core_roster_make(&roster, paths, count, report, error))
        return NULL;
    report->trigger = TRIGGER_REQUEST;
    add_ranks(report, &roster);
    note_binaries(report);
    report_tidy(report);
    report_judge(report);
    if (allows_values(&roster))
        add_values(report, &roster);
    if (report->failures.count) // its verdict may quote an argument
        report_judge(report);
    *origin = (struct origin){
        .path = text_copy(roster.items[0].path), .files = roster.count, .is_of_cores = true};
    free(roster.items);
    return TAKE(report);
}

struct report *core_report_load_any(char *const *paths, size_t count, struct origin *origin,
                                    struct error *error) {
    return (core_report_is_meant(paths, count) ? core_report_load : report_load)(paths, count,
                                                                                 origin, error);
}
