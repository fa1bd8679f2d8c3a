#include "gather/check/findings.h"

#include "common/duration.h"
#include "common/files.h"
#include "common/proc.h"

#define NOTABLE_SKEW SECOND
#define USE_SHARED_DIRECTORY "Set ATP_STATE_DIR to a directory that all hosts share and can write."
#define NAME_THE_LIBRARY \
    "Name the library that your programs use: atp-run --check=/path/to/libmpi.so LAUNCHER..."
#define NO_JOB_RAN "no job ran to its end"

enum { NAMED_HOSTS = 4, RANKS_WIDTH = 40 };

enum grade { GRADE_OK, GRADE_WARNING, GRADE_FAILED, GRADE_NOT_TRIED };
static const char *const grade_names[] = {"ok", "warning", "FAILED", "not tried"};

struct finding {
    enum grade grade;
    char *text;
    const char *remedy; // or NULL
};
#define FINDING(grade, remedy, ...) ((struct finding){grade, text_format(__VA_ARGS__), remedy})
#define FINE(...) FINDING(GRADE_OK, NULL, __VA_ARGS__)
#define NOT_TRIED(...) FINDING(GRADE_NOT_TRIED, NULL, __VA_ARGS__)

static bool is_any(const struct observation *rank) {
    return true;
}

static bool lacks_pmix(const struct observation *rank) {
    return !rank->has_pmix;
}

static bool is_on_another_host(const struct observation *rank) {
    return strcmp(rank->host, proc_host_name()) != 0;
}

static int compare_names(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

struct hosts {
    size_t count;
    struct short_string names; // "n1, n2, n3, n4 and 7 more"
};

static struct hosts hosts_where(observation_list ranks, rank_test *test) {
    ARRAY(const char *) names = {0};
    ARRAY_EACH (rank, ranks)
        if (test(rank))
            *ARRAY_ADD(names) = rank->host;
    ARRAY_SORT(names, compare_names);
    struct hosts hosts = {0};
    ARRAY_EACH (name, names)
        if ((name == names.items || strcmp(name[-1], *name) != 0) && hosts.count++ < NAMED_HOSTS)
            hosts.names =
                short_format("%s%s%s", hosts.names.text, hosts.count > 1 ? ", " : "", *name);
    if (hosts.count > NAMED_HOSTS)
        hosts.names = short_format("%s and %zu more", hosts.names.text, hosts.count - NAMED_HOSTS);
    free(names.items);
    return hosts;
}

static bool has_one_host(const struct site *site) {
    return hosts_where(site->started, is_any).count == 1;
}

static struct short_string ranks_phrase(const rankset *ranks) {
    return short_format("rank%s %s", rankset_count(ranks) == 1 ? "" : "s",
                        rankset_phrase(ranks, RANKS_WIDTH).text);
}

static bool passes_through_program(const struct tree *tree, node_id id) {
    for (; id != ROOT; id = tree_node(tree, id)->parent) {
        const char *module = tree_node(tree, id)->frame.module;
        if (module && text_ends(module, RANK_PROGRAM))
            return true;
    }
    return false;
}

static rankset *ranks_short_of_program(const struct tree *tree) {
    rankset *ranks = NULL;
    for (node_id id = ROOT; id < tree->nodes.count; id++)
        if (tree_node(tree, id)->ends[ROLE_LEAD] && !passes_through_program(tree, id))
            rankset_join(&ranks, tree_node(tree, id)->ends[ROLE_LEAD]);
    return ranks;
}

// What is wrong with the report of a job in which the last rank failed, or "".
static struct short_string flaw_of(const struct site *site, const struct trial *trial) {
    const struct report *report = trial->report;
    uint32_t size = site->started.count;
    if (!report)
        return short_format(trial_printed_summary(trial) ? "a summary came, but no report was saved"
                                                         : "no report came");
    AUTO_RANKSET rankset *missing = report_missing(report);
    AUTO_RANKSET rankset *culprit = rankset_range(size - 1, size);
    if (report->size != size)
        return short_format("the report knows of %u of the %u ranks", report->size, size);
    if (missing)
        return short_format("the report lacks the stack of %s", ranks_phrase(missing).text);
    if (report->trigger != (trial == &site->crash ? TRIGGER_CRASH : TRIGGER_TIMEOUT))
        return short_format("it was reported as \"%s\"", trigger_name(report->trigger));
    AUTO_RANKSET rankset *cut_short = ranks_short_of_program(&report->tree);
    if (cut_short)
        return short_format("the stack of %s does not reach the program's own code",
                            ranks_phrase(cut_short).text);
    // A rank is suspected of a hang because others wait for it.
    if (size > 1 && !rankset_equal(report->suspects, culprit))
        return short_format("the report does not single out rank %u, which was at fault", size - 1);
    return short_format("%s", trial_printed_summary(trial)
                                  ? ""
                                  : "the report was saved, but the job did not print its summary");
}

bool findings_report_is_whole(const struct site *site, const struct trial *trial) {
    return !flaw_of(site, trial).text[0];
}

static bool went_wrong(const struct site *site, const struct trial *trial) {
    return trial->output && !findings_report_is_whole(site, trial);
}

// A fault that ATP may work around is a failure only if a report suffered.
static enum grade grade_of_fault(const struct site *site) {
    return went_wrong(site, &site->crash) || went_wrong(site, &site->hang) ? GRADE_FAILED
                                                                           : GRADE_WARNING;
}

static struct finding judge_launcher(const struct site *site) {
    const struct trial *job = &site->healthy;
    if (trial_printed_summary(job))
        return FINDING(GRADE_FAILED, "See its output below.", "a rank of a healthy job failed");
    if (job->timed_out)
        return FINDING(GRADE_FAILED,
                       "If it waited in a queue, run the check inside an allocation. A longer "
                       "--max-analysis-time gives it more time.",
                       "a healthy job had not ended after %s", duration_format(job->limit).text);
    if (job->status)
        return FINDING(GRADE_FAILED,
                       "The command must be able to run a program that is named after it, and ATP "
                       "must be installed under the same path on all hosts.",
                       "a healthy job ended with status %d", job->status);
    if (!site_runs_jobs(site))
        return FINDING(GRADE_FAILED,
                       "Give a command that runs the program named after it, waits for it and "
                       "shows its output, as mpirun and srun do.",
                       "it ended, but %zu ranks were seen to start and %zu to finish",
                       site->started.count, site->finished.count);
    const char *name = site->started.items->launcher;
    return strcmp(name, launcher_name(LAUNCHER_NONE)) == 0
               ? FINDING(GRADE_WARNING, NULL, "a healthy job ran, under no launcher that ATP knows")
               : FINE("%s ran a healthy job", name);
}

static struct finding judge_hosts(const struct site *site) {
    struct hosts all = hosts_where(site->started, is_any);
    struct hosts without = hosts_where(site->started, rank_lacks_atp);
    size_t ranks = site->started.count;
    if (!all.count)
        return NOT_TRIED("no rank started");
    if (without.count)
        return FINDING(GRADE_FAILED,
                       "Install ATP under the same path on all hosts, and let the launcher pass "
                       "LD_PRELOAD and ATP_* on. Or also put atp-run directly before the program.",
                       "ATP did not get into the ranks on %s", without.names.text);
    if (all.count == 1)
        return FINDING(GRADE_WARNING, "If your jobs span hosts, run the check on two or more.",
                       "%zu rank%s, on %s alone", ranks, ranks == 1 ? "" : "s", all.names.text);
    return FINE("%zu ranks on %zu hosts: %s", ranks, all.count, all.names.text);
}

static struct finding judge_library(const struct site *site) {
    struct hosts without = hosts_where(site->started, rank_lacks_mpi);
    if (!site->started.count)
        return NOT_TRIED("no rank started");
    if (ranks_count(site->started, rank_lacks_mpi) == site->started.count)
        return FINDING(GRADE_NOT_TRIED, NAME_THE_LIBRARY, "%s", site->library);
    if (without.count)
        return FINDING(GRADE_FAILED, NAME_THE_LIBRARY, "none could be loaded on %s",
                       without.names.text);
    if (site_splits_world(site))
        return FINDING(GRADE_FAILED, NAME_THE_LIBRARY " With srun, choose --mpi to suit it.",
                       "%s did not join the %zu processes into one job", site->library,
                       site->started.count);
    if (!site->finished.count)
        return FINDING(GRADE_FAILED, NAME_THE_LIBRARY, "no rank got through MPI_Finalize with %s",
                       site->library);
    return FINE("%s", site->library);
}

static bool cannot_write_state(const struct observation *rank) {
    return rank->state.error;
}

static bool cannot_write_output(const struct observation *rank) {
    return rank->output.error;
}

static bool has_own_state(const struct observation *rank) {
    return !rank->state.is_shared;
}

static bool has_own_output(const struct observation *rank) {
    return !rank->output.is_shared;
}

static char *describe_refusal(const struct site *site, const char *path, rank_test *test,
                              int error) {
    return text_format("%s cannot be written on %s: %s", path,
                       hosts_where(site->started, test).names.text, strerror(error));
}

static struct finding judge_sharing(const struct site *site, const char *path, rank_test *is_apart,
                                    enum grade grade, const char *remedy) {
    struct hosts apart = hosts_where(site->started, is_apart);
    if (!site->started.count)
        return NOT_TRIED("no rank started");
    if (apart.count)
        return FINDING(grade, remedy, "%s is not shared between %s and %s", path, proc_host_name(),
                       apart.names.text);
    return FINE("%s is %swritable", path,
                ranks_count(site->started, is_on_another_host) ? "shared and " : "");
}

static struct finding judge_state_directory(const struct site *site) {
    ARRAY_EACH (rank, site->started)
        if (rank->state.error)
            return (struct finding){
                grade_of_fault(site),
                describe_refusal(site, site->state_dir, cannot_write_state, rank->state.error),
                USE_SHARED_DIRECTORY};
    return judge_sharing(site, site->state_dir, has_own_state, grade_of_fault(site),
                         USE_SHARED_DIRECTORY);
}

static struct finding judge_output_directory(const struct site *site) {
    ARRAY_EACH (rank, site->started)
        if (rank->output.error)
            return (struct finding){
                grade_of_fault(site),
                describe_refusal(site, site->output_dir, cannot_write_output, rank->output.error),
                "Set ATP_OUTPUT_DIR to a directory that all hosts can write."};
    return judge_sharing(site, site->output_dir, has_own_output, GRADE_WARNING,
                         "A report stays on the host that wrote it, unless ATP_OUTPUT_DIR names a "
                         "shared directory.");
}

static struct finding judge_pmix(const struct site *site) {
    const struct report *report = site->crash.report;
    enum launcher launcher = LAUNCHER_NONE;
    if (!site_runs_jobs(site))
        return NOT_TRIED(NO_JOB_RAN);
    launcher_parse(site->started.items->launcher, &launcher);
    if (ranks_count(site->started, lacks_pmix) || launcher_traits(launcher)->pmix == USE_PMIX_NEVER)
        return NOT_TRIED("the launcher offers none, so hosts must share the state directory");
    if (has_one_host(site))
        return NOT_TRIED("one host does not need it");
    if (!report || !site_has_mpi(site))
        return NOT_TRIED("only the report of an MPI job's crash shows it");
    if (report->transport == TRANSPORT_PMIX)
        return FINE("it carried the stacks of the crash between the hosts");
    return FINDING(grade_of_fault(site),
                   "Hosts must then share the state directory. --log=DIR shows the cause.",
                   "the launcher offers it, but not all stacks came that way");
}

static const char *ptrace_remedy(void) {
    return proc_yama_scope() > 1
               ? "Ask your administrator for kernel.yama.ptrace_scope=1 or 0."
               : "Allow ptrace in the container's or job's seccomp filter, and have "
                 "kernel.yama.ptrace_scope at 1 or 0 on those hosts.";
}

static struct finding judge_ptrace(const struct site *site) {
    const struct report *reports[] = {site->crash.report, site->hang.report};
    AUTO_RANKSET rankset *denied = NULL;
    AUTO_RANKSET rankset *running = NULL;
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        if (!reports[i])
            continue;
        rankset_join(&denied, reports[i]->flags[RANK_DENIED]);
        ARRAY_EACH (process, reports[i]->processes)
            if (process->state == 'R' && !report_failure_of(reports[i], process->rank))
                rankset_add(&running, process->rank);
    }
    if (denied)
        return FINDING(grade_of_fault(site), ptrace_remedy(),
                       "denied for %s, so stacks may be missing and atp-gdb cannot attach",
                       ranks_phrase(denied).text);
    return running ? FINE("it read %s while running", ranks_phrase(running).text)
                   : NOT_TRIED("no report has the stack of a running rank");
}

static struct finding judge_recorder(const struct site *site) {
    struct hosts without = hosts_where(site->finished, rank_lacks_recorder);
    const struct report *report = site->hang.report;
    if (!site_runs_jobs(site))
        return NOT_TRIED(NO_JOB_RAN);
    if (!site_has_mpi(site) || ranks_count(site->started, rank_lacks_atp))
        return NOT_TRIED("it needs ATP and an MPI library in the ranks");
    if (without.count)
        return FINDING(GRADE_FAILED,
                       "Build ATP where the headers of this MPI library are installed. "
                       "--log=DIR shows which recorder it looked for.",
                       "none started for this MPI library on %s, so hangs go unnoticed",
                       without.names.text);
    if (!report)
        return NOT_TRIED("it started, but only the report of a hang shows its records");
    AUTO_RANKSET rankset *reached = tree_ranks(&report->tree);
    AUTO_RANKSET rankset *unrecorded = rankset_difference(reached, report->flags[RANK_RECORDED]);
    if (!reached)
        return NOT_TRIED("it started, but the report of the hang has no rank");
    if (!unrecorded)
        return FINE("the report of the hang has the MPI calls of %s", ranks_phrase(reached).text);
    return FINDING(grade_of_fault(site), site->settings.record ? NULL : "Unset ATP_RECORD.",
                   "the report of the hang lacks the MPI calls of %s",
                   ranks_phrase(unrecorded).text);
}

// No rank leaves a barrier before all have entered it, whatever their clocks say.
static struct finding judge_clocks(const struct site *site) {
    if (!site_runs_jobs(site))
        return NOT_TRIED(NO_JOB_RAN);
    if (has_one_host(site))
        return NOT_TRIED("one host has one clock");
    if (!site_has_mpi(site) || site_splits_world(site))
        return NOT_TRIED("comparing them needs MPI");
    const struct observation *ahead = site->finished.items, *behind = ahead;
    nanos earliest = INT64_MAX, latest = 0;
    ARRAY_EACH (rank, site->finished) {
        ahead = rank->entered > ahead->entered ? rank : ahead;
        behind = rank->left < behind->left ? rank : behind;
        earliest = MIN(earliest, rank->entered);
        latest = MAX(latest, rank->left);
    }
    nanos skew = ahead->entered - behind->left;
    if (skew < NOTABLE_SKEW)
        return FINE("they agree to within %s",
                    duration_format(MAX(latest - earliest, 10 * MILLISECOND)).text);
    return FINDING(GRADE_WARNING,
                   "Times in logs will disagree. Ask your administrator to synchronize the clocks.",
                   "%s is %s ahead of %s", ahead->host, duration_format(skew).text, behind->host);
}

static struct finding judge_report(const struct site *site, const struct trial *trial) {
    if (!trial->output)
        return NOT_TRIED(site->crash.output ? "it needs an MPI library and its recorder"
                                            : "the fault above must be fixed first");
    if (!findings_report_is_whole(site, trial))
        return FINDING(GRADE_FAILED, NULL, "%s", flaw_of(site, trial).text);
    return FINE("the report names rank %u, and has every rank's stack", trial->report->size - 1);
}

static struct finding judge_crash(const struct site *site) {
    return judge_report(site, &site->crash);
}

static struct finding judge_hang(const struct site *site) {
    return judge_report(site, &site->hang);
}

static const struct {
    const char *name;
    struct finding (*judge)(const struct site *site);
} topics[] = {{"launcher", judge_launcher},
              {"hosts", judge_hosts},
              {"MPI library", judge_library},
              {"state directory", judge_state_directory},
              {"output directory", judge_output_directory},
              {"PMIx", judge_pmix},
              {"ptrace", judge_ptrace},
              {"recorder", judge_recorder},
              {"clocks", judge_clocks},
              {"crash", judge_crash},
              {"hang", judge_hang}};

void findings_write(const struct site *site, struct buffer *text) {
    const char *const row = "%-17s %-10s %s\n";
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        struct finding finding = topics[i].judge(site);
        buffer_format(text, row, topics[i].name, grade_names[finding.grade], finding.text);
        if (finding.remedy)
            buffer_format(text, row, "", "", finding.remedy);
        free(finding.text);
    }
}
