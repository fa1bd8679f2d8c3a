#include "gather/check/site.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"
#include "tree-merge/storage/report_load.h"

#define HANG_TIMEOUT (3 * SECOND)
// A launcher gets this many times ATP_MAX_ANALYSIS_TIME to start a job.
enum { START_FACTOR = 3 };

// So that the user's own settings neither hold these jobs nor make them write more than a report.
static const char *const fixed_options[] = {
    "--hang-action=abort", "--hold-time=0", "--hold-at-start=0", "--profile=0",
    "--counters=",         "--max-cores=0", "--trace=0",         NULL};

struct folders {
    char *state, *output;
};

bool rank_lacks_atp(const struct observation *rank) {
    return !rank->has_atp;
}

bool rank_lacks_mpi(const struct observation *rank) {
    return !rank->has_mpi;
}

bool rank_lacks_recorder(const struct observation *rank) {
    return !rank->has_recorder;
}

static bool has_own_folders(const struct observation *rank) {
    return (!rank->state.is_shared && !rank->state.error) ||
           (!rank->output.is_shared && !rank->output.error);
}

size_t ranks_count(observation_list ranks, rank_test *test) {
    size_t count = 0;
    ARRAY_EACH (rank, ranks)
        count += test(rank);
    return count;
}

bool site_runs_jobs(const struct site *site) {
    const struct trial *job = &site->healthy;
    return job->status == 0 && !job->timed_out && !trial_printed_summary(job) &&
           site->started.count && site->finished.count == site->started.count;
}

bool site_has_mpi(const struct site *site) {
    return site->started.count && !ranks_count(site->started, rank_lacks_mpi);
}

bool site_splits_world(const struct site *site) {
    ARRAY_EACH (rank, site->finished)
        if (rank->has_mpi && rank->world_size != site->started.count)
            return true;
    return false;
}

static void add_option(command_line *line, const char *option, const char *value) {
    AUTO_FREE char *word = text_format("--%s=%s", option, value);
    command_line_add(line, word);
}

static void add_installation_of(command_line *line, const char *command) {
    AUTO_FREE char *path = path_of_command(command);
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
    if (real)
        command_line_add(line, dirname(dirname(real)));
}

// A scheduler's launcher comes with no MPI library, but the user's compiler wrapper does.
static void add_mpi_installations(command_line *line, char *const *words) {
    for (; *words; words++)
        if (launch_is_launcher(text_basename(*words)) &&
            !launch_is_step_launcher(text_basename(*words)))
            add_installation_of(line, *words);
    add_installation_of(line, "mpicc");
}

// The watchdog must not take a slow MPI_Init for the hang.
static nanos hang_timeout(const struct site *site) {
    nanos timeout = HANG_TIMEOUT;
    ARRAY_EACH (rank, site->finished)
        timeout = MAX(timeout, 2 * MIN(rank->init_time, site->healthy.limit));
    return timeout;
}

static void add_atp_run(command_line *line, const struct site *site, const struct folders *folders,
                        const char *job) {
    AUTO_FREE char *reports = text_format("%s/%s", folders->output, job);
    command_line_add(line, site->atp_run);
    command_line_add_all(line, fixed_options);
    add_option(line, "state-dir", folders->state);
    add_option(line, "output-dir", reports);
    add_option(line, "hang-timeout",
               strcmp(job, JOB_HANG) == 0
                   ? short_format("%" PRId64 "ms", hang_timeout(site) / MILLISECOND).text
                   : "off");
    if (strcmp(job, JOB_SWEEP) == 0)
        add_option(line, "enabled", "0");
    command_line_add(line, "--");
}

// How long the ranks of a failing job wait for ATP, from their start.
static nanos time_for_report(const struct site *site) {
    return 3 * hang_timeout(site) + site->settings.max_analysis_time;
}

static void run_job(struct site *site, const struct folders *folders, const char *job,
                    struct trial *trial) {
    bool fails = trial == &site->crash || trial == &site->hang;
    nanos start_time = START_FACTOR * site->settings.max_analysis_time;
    nanos limit = start_time + (fails ? time_for_report(site) : 0);
    nanos lifetime = fails ? time_for_report(site) : limit;
    AUTO_FREE char *program = path_beside_program(RANK_PROGRAM);
    AUTO(command_line_release) command_line line = {0};
    add_atp_run(&line, site, folders, job);
    command_line_add_all(&line, (const char *const *)site->launcher);
    // A program without MPI is a rank only if atp-run itself starts it.
    if (fails && !site_has_mpi(site))
        command_line_add(&line, site->atp_run);
    command_line_add_all(
        &line, (const char *[]){program, job, short_format("%" PRId64, lifetime / SECOND + 1).text,
                                folders->state, folders->output, site->wanted_library, NULL});
    add_mpi_installations(&line, site->launcher);
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "Running the %s job...\n", job);
    trial_run(trial, &line, limit);
}

// Hosts that cannot reach each other may each report what they saw. Frees `texts`.
static void take_report(struct trial *trial, enum trigger expected, char *texts) {
    for (char *rest = texts, *text; (text = strsep(&rest, REPORT_END));) {
        AUTO_REPORT struct report *report = *text ? report_parse(text, strlen(text), NULL) : NULL;
        if (report && (!trial->report || trial->report->trigger != expected)) {
            report_destroy(&trial->report);
            trial->report = TAKE(report);
        }
    }
    free(texts);
}

static bool can_try_crash(const struct site *site) {
    return !trials_interruption() && site_runs_jobs(site) && !site_splits_world(site) &&
           !ranks_count(site->started, rank_lacks_atp);
}

static bool can_try_hang(const struct site *site) {
    return can_try_crash(site) && !ranks_count(site->finished, rank_lacks_recorder);
}

static void run_jobs(struct site *site, const struct folders *folders) {
    run_job(site, folders, JOB_HEALTHY, &site->healthy);
    site->started = observations_read(site->healthy.output, false);
    site->finished = observations_read(site->healthy.output, true);
    site->library = observation_read_text(site->healthy.output, TOPIC_LIBRARY);
    // Under an unknown launcher, every process takes itself for rank 0.
    site->library[strcspn(site->library, "\n")] = '\0';
    if (can_try_crash(site)) {
        run_job(site, folders, JOB_CRASH, &site->crash);
        take_report(&site->crash, TRIGGER_CRASH, scratch_read_reports(folders->output, JOB_CRASH));
    }
    if (can_try_hang(site)) {
        run_job(site, folders, JOB_HANG, &site->hang);
        take_report(&site->hang, TRIGGER_TIMEOUT, scratch_read_reports(folders->output, JOB_HANG));
    }
    if (ranks_count(site->started, has_own_folders)) {
        run_job(site, folders, JOB_SWEEP, &site->sweep);
        take_report(&site->crash, TRIGGER_CRASH,
                    observation_read_text(site->sweep.output, JOB_CRASH));
        take_report(&site->hang, TRIGGER_TIMEOUT,
                    observation_read_text(site->sweep.output, JOB_HANG));
    }
}

void site_try(struct site *site) {
    site->state_dir = settings_state_dir(&site->settings);
    site->output_dir = settings_output_dir(&site->settings);
    struct short_string name =
        short_format(SCRATCH_PREFIX "%s.%d.%" PRIx64, proc_host_name(), getpid(), clock_wall());
    AUTO_FREE char *state = text_format("%s/%s.state", site->state_dir, name.text);
    AUTO_FREE char *output = text_format("%s/%s.output", site->output_dir, name.text);
    trials_catch_interruptions();
    int state_parents = scratch_create(state), output_parents = scratch_create(output);
    run_jobs(site, &(struct folders){state, output});
    scratch_await_agents(state);
    scratch_remove(output, output_parents);
    scratch_remove(state, state_parents);
}

void site_release(struct site *site) {
    trial_release(&site->healthy);
    trial_release(&site->crash);
    trial_release(&site->hang);
    trial_release(&site->sweep);
    free(site->started.items);
    free(site->finished.items);
    free(site->library);
    free(site->state_dir);
    free(site->output_dir);
}
