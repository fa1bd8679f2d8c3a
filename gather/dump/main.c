// atp-dump: snapshots a running job, lists jobs, and ends holds.
#include <getopt.h>

#include "common/duration.h"
#include "common/settings.h"
#include "gather/core/core_request.h"
#include "gather/dump/ask.h"
#include "gather/launcher/child.h"
#include "gather/profile/profiler.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/storage/report_dir.h"

#define LONGEST_SAMPLING (600 * SECOND)
#define CORE_TIME (300 * SECOND)

struct wish {
    bool snapshot, list, release, json;
    bool hang, paced; // --hang and --interval were given
    const char *job, *cores;
    struct bell bell;
    struct settings settings;
    char *state_dir;
};

static void print_help(void) {
    puts("Usage: atp-dump --hang [OPTION...] [JOBID]   snapshot a running job, which goes on\n"
         "       atp-dump --profile TIME [JOBID]       sample it for that long\n"
         "       atp-dump --list                       list your running jobs\n"
         "       atp-dump --release [JOBID]            end the hold on a job\n\n"
         "  --samples=N      looks that tell blocked ranks from moving ones (3)\n"
         "  --interval=TIME  between them (50ms), or between a profile's samples (10ms)\n"
         "  --cores=SET      also write core files of these ranks, such as 0,4-5\n"
         "  --kill           end the job after the snapshot\n"
         "  --json           print the report instead of storing it\n"
         "  --help, --version\n\n"
         "JOBID is an id from --list, a Slurm id or the launcher's pid. See atp-dump(1).");
}

static bool take_option(struct wish *wish, int option, struct error *error) {
    uint64_t number;
    AUTO_RANKSET rankset *ranks = NULL;
    wish->snapshot |= !strchr("lr", option);
    wish->list |= option == 'l';
    wish->release |= option == 'r';
    wish->json |= option == 'j';
    wish->hang |= option == 'H';
    wish->paced |= option == 'i';
    wish->bell.kill |= option == 'k';
    switch (option) {
    case 's':
        if (!text_number(optarg, 10000, &number) || !number)
            return error_set(error, "--samples: '%s' is not a number from 1 to 10000", optarg);
        wish->bell.samples = number;
        return true;
    case 'i':
        return duration_parse(optarg, SECOND, &wish->bell.interval, error) ||
               error_set(error, "--interval: %s", error->text);
    case 'p':
        wish->bell.trigger = TRIGGER_PROFILE;
        if (!duration_parse(optarg, SECOND, &wish->bell.duration, error))
            return error_set(error, "--profile: %s", error->text);
        return wish->bell.duration || error_set(error, "--profile: the time must be more than 0");
    case 'c':
        wish->cores = optarg;
        return rankset_parse(optarg, RANK_LIMIT, &ranks, error) ||
               error_set(error, "--cores: %s", error->text);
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

static bool read_options(struct wish *wish, int argc, char **argv, struct error *error) {
    static const struct option options[] = {
        {"hang", 0, 0, 'H'},    {"list", 0, 0, 'l'},     {"release", 0, 0, 'r'},
        {"samples", 1, 0, 's'}, {"interval", 1, 0, 'i'}, {"cores", 1, 0, 'c'},
        {"kill", 0, 0, 'k'},    {"json", 0, 0, 'j'},     {"profile", 1, 0, 'p'},
        {"help", 0, 0, 'h'},    {"version", 0, 0, 'V'},  {0}};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        if (!take_option(wish, option, error))
            return false;
    wish->job = argv[optind];
    if (wish->snapshot + wish->list + wish->release != 1 || (wish->hang && wish->bell.duration))
        return error_set(
            error, "give one of --hang, --profile, --list and --release; see atp-dump --help");
    if (wish->bell.duration && wish->cores)
        return error_set(error, "--cores cannot go with --profile");
    if (wish->bell.duration) {
        wish->bell.samples = 1;
        wish->bell.interval =
            wish->paced ? MAX(wish->bell.interval, MILLISECOND) : PROFILE_INTERVAL;
    }
    if (argc - optind > !wish->list)
        return error_set(error, "unexpected argument '%s'", argv[optind + !wish->list]);
    if (wish->json && wish->cores)
        return error_set(error, "--cores needs a stored report, so it cannot go with --json");
    if (wish->bell.interval > LONGEST_SAMPLING / wish->bell.samples)
        return error_set(error, "--samples times --interval is more than the limit of 10 minutes");
    return settings_read(&wish->settings, error);
}

static void set_budget(struct wish *wish, const struct job *job) {
    nanos patience = getenv("ATP_MAX_ANALYSIS_TIME")
                         ? wish->settings.max_analysis_time
                         : 20 * SECOND + 2 * bell_interval(job->listing.hosts);
    wish->bell.budget =
        wish->bell.samples * wish->bell.interval + patience + (wish->cores ? CORE_TIME : 0);
    wish->bell.time = clock_wall();
}

static bool order_cores(struct wish *wish, const struct job *job, const struct store *store,
                        struct error *error) {
    AUTO_RANKSET rankset *ranks = NULL;
    uint32_t size = job->listing.launch.size;
    if (!rankset_parse(wish->cores, size ? size : RANK_LIMIT, &ranks, error))
        return error_set(error, "--cores: %s", error->text);
    if (rankset_count(ranks) > wish->settings.max_cores)
        return error_set(error, "--cores: that is more than the %u that ATP_MAX_CORES allows",
                         wish->settings.max_cores);
    AUTO_FREE char *list = rankset_format(ranks);
    AUTO_FREE char *directory = wish->settings.core_dir ? path_absolute(wish->settings.core_dir)
                                                        : store_directory(store, true, error);
    wish->bell.cores = intern(list);
    wish->bell.core_directory = intern(directory);
    return directory != NULL;
}

// The agents start on one bell and answer on another, and serve the job as usual in between.
static struct report *take_profile(const struct wish *wish, const struct job *job,
                                   struct error *error) {
    struct bell bell = wish->bell;
    bell.purpose = PURPOSE_START_PROFILE;
    bell.kill = false;
    AUTO_REPORT struct report *roll = ask_agents(job, wish->state_dir, bell, error);
    if (!roll)
        return NULL;
    for (nanos end = clock_now() + bell.duration; clock_now() < end;
         clock_pause(MIN(end - clock_now(), SECOND / 2))) {
        if (!job_is_running(job, wish->state_dir)) {
            ask_show_progress(NULL);
            error_set(error,
                      "job %s has ended; if it did so normally, the profile is with its output",
                      job->listing.launch.id);
            return NULL;
        }
        ask_show_progress(phrase_format("Sampling: %s left",
                                        duration_format((end - clock_now()) / SECOND * SECOND).text)
                              .text);
    }
    bell = wish->bell;
    bell.time = clock_wall();
    return ask_agents(job, wish->state_dir, bell, error);
}

// Hosts whose agents are silent are visited like those of a job without ATP.
static struct report *take_report(const struct wish *wish, const struct job *job,
                                  struct error *error) {
    if (wish->bell.duration && job->reach != JOB_BARE)
        return take_profile(wish, job, error);
    AUTO_REPORT struct report *report =
        job->reach == JOB_BARE ? NULL : ask_agents(job, wish->state_dir, wish->bell, error);
    AUTO_RANKSET rankset *covered = report ? report_covered(report) : NULL;
    if (report && (rankset_count(covered) == report->size || wish->bell.kill))
        return TAKE(report);
    report = report ? report : report_create();
    if (!ask_hosts(job, &wish->bell, report, job->reach == JOB_BARE ? error : NULL))
        return NULL;
    return TAKE(report);
}

static void end_bare_job(const struct job *job) {
    if (job_launcher(job))
        kill(job_launcher(job), SIGTERM);
    else
        free(child_output((const char *[]){"scancel", job->listing.launch.id, NULL}));
}

static int show_report(const struct wish *wish, const struct store *store, struct report *report) {
    AUTO(buffer_release) struct buffer text = {0};
    AUTO_RANKSET rankset *seen = tree_ranks(&report->tree);
    report->core_directory = wish->settings.core_dir ? wish->bell.core_directory : NULL;
    report_judge(report);
    if (wish->json)
        report_write_json(report, &text);
    AUTO_FREE char *directory = wish->json ? NULL : store_report(store, report, &text);
    if (report->traits[TRAIT_CORED])
        host_cores_describe(report, wish->bell.core_directory, false, &text);
    if (!file_write_all(STDOUT_FILENO, text.data, text.size))
        return complain(EXIT_FAILURE, "cannot write to standard output: %m");
    if (!seen)
        return complain(EXIT_FAILURE, "no rank of job %s could be read", store->job_id);
    bool lacks_cores = wish->cores && !report->traits[TRAIT_CORED];
    return (wish->json || directory) && !lacks_cores ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int snapshot(struct wish *wish, const struct job *job) {
    struct error error;
    AUTO_FREE char *output_dir = settings_output_dir(&wish->settings);
    struct store store = {output_dir, job->listing.launch.id, wish->bell.nonce};
    if (wish->cores && !order_cores(wish, job, &store, &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    AUTO_REPORT struct report *report = take_report(wish, job, &error);
    if (!report)
        return complain(EXIT_FAILURE, "%s", error.text);
    int status = show_report(wish, &store, report);
    if (wish->bell.kill && job->reach == JOB_BARE)
        end_bare_job(job);
    return status;
}

static int release(struct wish *wish, const struct job *job) {
    struct error error;
    if (job->reach == JOB_BARE)
        return complain(EXIT_FAILURE, "job %s was started without ATP, so it is not held",
                        job->listing.launch.id);
    wish->bell.purpose = PURPOSE_RELEASE;
    AUTO_REPORT struct report *roll = ask_agents(job, wish->state_dir, wish->bell, &error);
    AUTO_RANKSET rankset *covered = roll ? report_covered(roll) : NULL;
    if (roll && rankset_count(covered) < roll->size)
        return complain(EXIT_FAILURE,
                        "only %u of %u ranks were reached; run this on the other hosts too",
                        rankset_count(covered), roll->size);
    return roll ? EXIT_SUCCESS : complain(EXIT_FAILURE, "%s", error.text);
}

static int list(const struct wish *wish) {
    job_list jobs = jobs_find(wish->state_dir);
    if (jobs.count)
        jobs_print(jobs, stdout);
    else
        puts("You have no running jobs.");
    free(jobs.items);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    struct wish wish = {.bell = bell_make(TRIGGER_REQUEST, 0)};
    struct error error;
    struct job job;
    wish.bell.purpose = PURPOSE_ANSWER;
    wish.bell.samples = DEFAULT_SAMPLES;
    if (!read_options(&wish, argc, argv, &error))
        return complain(EXIT_USAGE, "%s", error.text);
    AUTO_FREE char *state_dir = wish.state_dir = settings_state_dir(&wish.settings);
    if (wish.list)
        return list(&wish);
    if (!jobs_choose(state_dir, wish.job, &job))
        return EXIT_FAILURE;
    set_budget(&wish, &job);
    return wish.release ? release(&wish, &job) : snapshot(&wish, &job);
}
