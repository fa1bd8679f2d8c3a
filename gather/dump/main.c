// atp-dump: snapshots a running job, lists jobs, and ends holds.
#include <getopt.h>

#include "common/duration.h"
#include "common/helpers/event_names.h"
#include "common/log.h"
#include "common/settings.h"
#include "gather/core/core_request.h"
#include "gather/counters/counting.h"
#include "gather/dump/ask.h"
#include "gather/launcher/launcher_end.h"
#include "gather/launcher/scheduler.h"
#include "gather/loops/loop_notes.h"
#include "gather/profile/profiler.h"
#include "gather/worker/saving.h"
#include "gather/worker/trace_delivery.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/intern.h"

#define LONGEST_SAMPLING (600 * SECOND)
#define PATIENCE (20 * SECOND)   // for hosts to answer, once they have polled
#define CLOCK_SLACK (2 * SECOND) // a process's start time is known only roughly
#define CORE_TIME (300 * SECOND)

struct options {
    bool snapshot, list, release, json;
    bool hang, paced; // --hang and --interval were given
    const char *job, *cores;
    struct request request;
    struct settings settings;
    char *state_dir;
};

static void print_help(void) {
    puts(
        "Usage: atp-dump --hang [OPTION...] [JOBID]   show where the ranks are, and why they wait\n"
        "       atp-dump --profile TIME [JOBID]       profile a running job for that long\n"
        "       atp-dump --list                       list your running jobs\n"
        "       atp-dump --release [JOBID]            let go of a job that is held for a "
        "debugger\n\n"
        "  --samples=N      read the stacks N times, to see which ranks move (3)\n"
        "  --interval=TIME  time between samples (50ms, or 10ms for a profile)\n"
        "  --counters=LIST  in a profile, also count events such as cycles,instructions\n"
        "  --cores=SET      also write core files of these ranks, such as 0,4-5\n"
        "  --kill           end the job afterwards; without this it keeps running\n"
        "  --json           print the report as JSON, and save nothing\n"
        "  --help, --version\n\n"
        "JOBID is an id from --list, a Slurm id or the launcher's pid. See atp-dump(1).");
}

static bool take_option(struct options *options, int option, struct error *error) {
    uint64_t number;
    AUTO_RANKSET rankset *ranks = NULL;
    options->snapshot |= !strchr("lr", option);
    options->list |= option == 'l';
    options->release |= option == 'r';
    options->json |= option == 'j';
    options->hang |= option == 'H';
    options->paced |= option == 'i';
    options->request.kill |= option == 'k';
    switch (option) {
    case 's':
        if (!text_number(optarg, 10000, &number) || !number)
            return error_set(error, "--samples: '%s' is not a number from 1 to 10000", optarg);
        options->request.samples = number;
        return true;
    case 'i':
        return duration_parse(optarg, SECOND, &options->request.interval, error) ||
               error_set(error, "--interval: %s", error->text);
    case 'p':
        options->request.kind = REQUEST_PROFILE_FETCH;
        if (!duration_parse(optarg, SECOND, &options->request.duration, error))
            return error_set(error, "--profile: %s", error->text);
        return options->request.duration ||
               error_set(error, "--profile: the time must be more than 0");
    case 'c':
        options->cores = optarg;
        return rankset_parse(optarg, RANK_LIMIT, &ranks, error) ||
               error_set(error, "--cores: %s", error->text);
    case 'C':
        options->request.counters = intern(optarg) ?: "";
        return true;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case 'V':
        puts("atp-dump " ATP_VERSION);
        exit(EXIT_SUCCESS);
    default:
        return option != '?' || error_set(error, "see atp-dump --help");
    }
}

static bool choose_counters(struct options *options, struct error *error) {
    struct request *request = &options->request;
    if (!request->duration)
        return !request->counters || error_set(error, "--counters goes with --profile");
    request->counters = request->counters ?: intern(options->settings.counters);
    return !request->counters || event_names_check(request->counters, error) ||
           error_set(error, "--counters: %s", error->text);
}

static bool read_options(struct options *options, int argc, char **argv, struct error *error) {
    static const struct option table[] = {{"hang", 0, 0, 'H'},
                                          {"list", 0, 0, 'l'},
                                          {"release", 0, 0, 'r'},
                                          {"samples", 1, 0, 's'},
                                          {"interval", 1, 0, 'i'},
                                          {"cores", 1, 0, 'c'},
                                          {"kill", 0, 0, 'k'},
                                          {"json", 0, 0, 'j'},
                                          {"profile", 1, 0, 'p'},
                                          {"help", 0, 0, 'h'},
                                          {"version", 0, 0, 'V'},
                                          {"counters", 1, 0, 'C'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "h", table, NULL)) != -1;)
        if (!take_option(options, option, error))
            return false;
    options->job = argv[optind];
    if (options->snapshot + options->list + options->release != 1 ||
        (options->hang && options->request.duration))
        return error_set(
            error, "give one of --hang, --profile, --list and --release; see atp-dump --help");
    if (options->request.duration && options->cores)
        return error_set(error, "--cores cannot go with --profile");
    if (options->request.duration) {
        options->request.samples = 1;
        options->request.interval =
            options->paced ? MAX(options->request.interval, MILLISECOND) : PROFILE_INTERVAL;
    }
    if (argc - optind > !options->list)
        return error_set(error, "unexpected argument '%s'", argv[optind + !options->list]);
    if (options->json && options->cores)
        return error_set(error, "--cores needs a stored report, so it cannot go with --json");
    if (options->request.interval > LONGEST_SAMPLING / options->request.samples)
        return error_set(error, "--samples times --interval is more than the limit of 10 minutes");
    return settings_read(&options->settings, error) && choose_counters(options, error);
}

static void set_budget(struct options *options, const struct running_job *job) {
    nanos patience = getenv("ATP_MAX_ANALYSIS_TIME")
                         ? options->settings.max_analysis_time
                         : PATIENCE + 2 * request_poll_interval(job->job_info.hosts);
    options->request.without_values = !options->settings.values;
    options->request.budget = options->request.samples * options->request.interval + patience +
                              (options->cores ? CORE_TIME : 0);
    options->request.time = clock_wall();
}

static bool request_cores(struct options *options, const struct running_job *job,
                          const struct report_dir *dir, struct error *error) {
    AUTO_RANKSET rankset *ranks = NULL;
    uint32_t size = job->job_info.launch.size;
    if (!rankset_parse(options->cores, size ? size : RANK_LIMIT, &ranks, error))
        return error_set(error, "--cores: %s", error->text);
    if (!size && rankset_count(ranks) == RANK_LIMIT)
        return error_set(error, "--cores: the size of this job is not known in advance; "
                                "name its ranks, as in --cores=0-3");
    if (rankset_count(ranks) > options->settings.max_cores)
        return error_set(error, "--cores: that is more than the %u that ATP_MAX_CORES allows",
                         options->settings.max_cores);
    AUTO_FREE char *list = rankset_format(ranks);
    AUTO_FREE char *directory = options->settings.core_dir
                                    ? path_absolute(options->settings.core_dir)
                                    : report_dir_find(dir, true, error);
    options->request.cores = intern(list);
    options->request.core_directory = intern(directory);
    return directory != NULL;
}

// A job of another version of ATP is read like one without it.
static bool can_ask_agents(const struct running_job *job) {
    return job->reach != JOB_AGENTLESS && !job->job_info.other_version;
}

// Hosts whose agents are silent are visited like those of a job without ATP.
static struct report *take_report(const struct options *options, const struct running_job *job,
                                  struct error *error) {
    struct agents_answer answer = {0};
    if (can_ask_agents(job))
        answer = ask_agents(job, options->state_dir, options->request, error);
    if (answer.interrupted || (options->request.duration && can_ask_agents(job)))
        return answer.report;
    AUTO_REPORT struct report *report = answer.report;
    AUTO_RANKSET rankset *covered = report ? report_covered(report) : NULL;
    if (report && (rankset_count(covered) == report->size || options->request.kill))
        return TAKE(report);
    log_line("reading the ranks that no agent has answered for from outside");
    report = report ? report : report_create();
    if (job->job_info.other_version)
        report_note(
            report,
            "The job was started under another version of ATP, so its MPI records were not read.");
    if (!ask_hosts(job, &options->request, report, can_ask_agents(job) ? NULL : error))
        return NULL;
    return TAKE(report);
}

// What atp-run became may be a script, or the launcher of an outer step.
static bool is_own_launcher(const struct running_job *job, struct known_process process) {
    enum launcher kind = job->job_info.launch.launcher;
    if (job->reach == JOB_AGENTLESS)
        return process_is_launcher(process, false) || process_is_launcher(process, true);
    return kind != LAUNCHER_NONE && !launcher_starts_steps(kind) &&
           process_is_launcher(process, false);
}

// Agents have killed their ranks already, but the launcher may be on a host without any.
static void end_job(const struct running_job *job) {
    const struct launch *launch = &job->job_info.launch;
    nanos launched = job->job_info.launched ? job->job_info.launched : job->job_info.started;
    struct known_process launcher = process_older_than(job_launcher(job), launched + CLOCK_SLACK);
    bool is_certain = is_own_launcher(job, launcher);
    if (!can_ask_agents(job) && job_launcher(job))
        process_signal(launcher, SIGTERM);
    else if (!can_ask_agents(job))
        scheduler_cancel(launch);
    if (is_certain && !process_await_end(launcher, clock_now() + LAUNCHER_PATIENCE)) {
        error_print(EXIT_SUCCESS, LAUNCHER_HANGS);
        process_signal(launcher, SIGKILL);
    }
}

static int show_report(const struct options *options, const struct report_dir *dir,
                       struct report *report) {
    AUTO(buffer_release) struct buffer text = {0};
    AUTO_RANKSET rankset *seen = tree_ranks(&report->tree);
    report->core_directory = options->settings.core_dir ? options->request.core_directory : NULL;
    counting_note_ignored(options->request.counters, report);
    loop_notes_add(report, INT64_MAX);
    report_judge(report);
    if (options->json)
        report_write_json(report, &text);
    nanos patience = MAX(options->settings.max_analysis_time, SAVING_PATIENCE);
    bool is_delivered = options->json || saving_write(dir, report, STDOUT_FILENO, patience, &text);
    if (report->flags[RANK_CORED])
        core_request_describe(report, options->request.core_directory, false, &text);
    if (!file_write_all(STDOUT_FILENO, text.data, text.size))
        return error_print(EXIT_FAILURE, "cannot write to standard output: %m");
    if (!seen)
        return error_print(EXIT_FAILURE, "no rank of job %s could be read", dir->job_id);
    bool lacks_cores = options->cores && !report->flags[RANK_CORED];
    return is_delivered && !lacks_cores ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void show_trace(const struct options *options, const struct report_dir *dir,
                       const struct running_job *job) {
    AUTO(buffer_release) struct buffer text = {0};
    trace_deliver_after_kill(dir, job->job_info.launch.key,
                             clock_now() + options->settings.max_analysis_time, &text);
    file_write_all(STDOUT_FILENO, text.data, text.size);
}

static int snapshot(struct options *options, const struct running_job *job) {
    struct error error;
    AUTO_FREE char *output_dir = settings_output_dir(&options->settings);
    struct report_dir dir = {output_dir, job->job_info.launch.id, options->request.nonce};
    if (options->cores && !request_cores(options, job, &dir, &error))
        return error_print(EXIT_FAILURE, "%s", error.text);
    AUTO_REPORT struct report *report = take_report(options, job, &error);
    if (!report)
        return error_print(EXIT_FAILURE, "%s", error.text);
    int status = show_report(options, &dir, report);
    if (options->request.kill)
        end_job(job);
    if (options->request.kill && !options->json && status == EXIT_SUCCESS)
        show_trace(options, &dir, job);
    return status;
}

static int release(struct options *options, const struct running_job *job) {
    struct error error;
    if (job->job_info.other_version)
        return error_print(EXIT_FAILURE,
                           "job %s was started under another version of ATP; release it with that "
                           "version's atp-dump",
                           job->job_info.launch.id);
    if (job->reach == JOB_AGENTLESS)
        return error_print(EXIT_FAILURE, "job %s was started without ATP, so it is not held",
                           job->job_info.launch.id);
    options->request.kind = REQUEST_RELEASE;
    AUTO_REPORT struct report *reached =
        ask_agents(job, options->state_dir, options->request, &error).report;
    AUTO_RANKSET rankset *covered = reached ? report_covered(reached) : NULL;
    if (reached && rankset_count(covered) < reached->size)
        return error_print(EXIT_FAILURE,
                           "only %u of %u ranks were reached; run this on the other hosts too",
                           rankset_count(covered), reached->size);
    return reached ? EXIT_SUCCESS : error_print(EXIT_FAILURE, "%s", error.text);
}

static int list(const struct options *options) {
    job_list jobs = jobs_find(options->state_dir);
    if (jobs.count)
        jobs_print(jobs, stdout);
    else
        puts("You have no running jobs.");
    free(jobs.items);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    struct options options = {.request = request_make(REQUEST_SNAPSHOT, 0)};
    struct error error;
    struct running_job job;
    if (!read_options(&options, argc, argv, &error))
        return error_print(EXIT_USAGE, "%s", error.text);
    if (!log_start(options.settings.log_dir, "atp-dump", &error))
        return error_print(EXIT_FAILURE, "%s", error.text);
    AUTO_FREE char *state_dir = options.state_dir = settings_state_dir(&options.settings);
    if (options.list)
        return list(&options);
    if (!jobs_choose(state_dir, options.job, &job))
        return EXIT_FAILURE;
    log_set_job(job.job_info.launch.id);
    set_budget(&options, &job);
    return options.release ? release(&options, &job) : snapshot(&options, &job);
}
