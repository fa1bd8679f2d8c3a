#include "gather/agent/step_end.h"

#include <unistd.h>

#include "common/log.h"
#include "common/settings.h"
#include "gather/protocol/host_file.h"
#include "gather/protocol/job_info.h"
#include "gather/protocol/result.h"
#include "gather/transport/fallback_parts.h"
#include "gather/worker/lost_hosts.h"
#include "gather/worker/saving.h"
#include "gather/worker/trace_delivery.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/model/intern.h"

// For a file server to learn that a dead agent's locks are released.
#define UNLOCK_TIME (50 * MILLISECOND)
// Slurm treats all hosts alike, so a few stand for all.
enum { HOSTS_LOOKED_AT = 8 };

static bool is_any_file_locked(const struct job_dir *dir) {
    number_list hosts = job_dir_numbers(dir, HOST_FILE);
    bool found = false;
    for (size_t i = 0; i < MIN(hosts.count, HOSTS_LOOKED_AT) && !found; i++)
        found = job_dir_find_lock(dir, host_file_name(HOST_FILE, hosts.items[i]).text, NULL) ==
                LOCK_HELD;
    free(hosts.items);
    return found;
}

static bool has_live_agents(const struct job_dir *dir) {
    if (!is_any_file_locked(dir))
        return false;
    clock_pause(UNLOCK_TIME);
    return is_any_file_locked(dir);
}

static bool is_recent(const struct job_dir *dir, const struct request *request) {
    nanos age;
    return job_dir_age(dir, request_key(REQUEST_KEY, request->number).text, &age) &&
           age < request->budget + MARK_LIFETIME;
}

static bool ends_job(const struct request *request) {
    enum request_effect effect = request_type(request)->effect;
    return effect == EFFECT_FAILED || effect == EFFECT_TERMINATING || request->kill;
}

// Whether the agents have said all that there is to say about the job's end.
static bool has_settled_end(const struct job_dir *dir, const struct request *request) {
    AUTO(buffer_release) struct buffer text = {0};
    AUTO(result_release) struct result result = {0};
    if (ends_job(request) && request_type(request)->delivery != DELIVER_REPORT)
        return true;
    return job_dir_get(dir, request_key(RESULT_KEY, request->number).text, &text) &&
           result_decode(&text, &result) && (result.kill || (result.reported && ends_job(request)));
}

static bool leads_to_last_report(const struct request *request) {
    const struct request_type *type = request_type(request);
    return type->delivery == DELIVER_IF_KILLED || (ends_job(request) && !type->only_if_stalled);
}

// What the agents have left of their last report.
struct remains {
    struct request request; // numbered 0 if there is none
    struct reduction parts;
};

static void remains_release(struct remains *remains) {
    reduction_release(&remains->parts);
}

static void keep_fuller(const struct job_dir *dir, const struct request *request,
                        struct remains *best) {
    struct remains found = {.request = *request};
    reduction_init(&found.parts, NULL, 0, request->number, (struct schedule){0});
    fallback_parts_scan(dir, request->number, &found.parts);
    bool is_fuller = rankset_count(found.parts.covered) >= rankset_count(best->parts.covered);
    remains_release(is_fuller ? best : &found);
    if (is_fuller)
        *best = found;
}

// Returns false if no report is owed.
static bool find_remains(const struct job_dir *dir, struct remains *remains) {
    struct request request;
    for (uint32_t number = request_next_number(dir) - 1; number > 0; number--) {
        if (request_poll(dir, number, &request) != POLL_FOUND || !is_recent(dir, &request))
            break;
        if (has_settled_end(dir, &request))
            return false;
        if (leads_to_last_report(&request))
            keep_fuller(dir, &request, remains);
    }
    return true;
}

static struct report *create_empty_report(const struct job_dir *dir,
                                          const struct request *request) {
    AUTO(buffer_release) struct buffer text = {0};
    struct job_info info;
    struct report *report = report_create();
    report->trigger = MAX(request_type(request)->trigger, TRIGGER_KILLED);
    report->time = request->time;
    if (job_dir_get(dir, JOB_INFO_FILE, &text) && job_info_decode(&text, &info)) {
        report->job_id = intern(info.launch.id);
        report->size = info.launch.size;
        report->command = info.command;
    }
    return report;
}

static void report_remains(const struct job_dir *dir, uint64_t key,
                           const struct settings *settings) {
    AUTO(remains_release) struct remains remains = {.request = request_make(REQUEST_HOST_LOST, 0)};
    if (!find_remains(dir, &remains))
        return;
    AUTO_REPORT struct report *report = create_empty_report(dir, &remains.request);
    reduction_finish(&remains.parts, report);
    AUTO_RANKSET rankset *uncollected = rankset_range(0, report->size);
    rankset_remove(&uncollected, remains.parts.covered);
    const struct request_type *type = request_type(&remains.request);
    bool is_terminated = type->trigger == TRIGGER_TERMINATED || type->part == PART_PROFILE;
    if (!is_terminated && !(settings->ignored & 1U << TRIGGER_KILLED))
        lost_hosts_explain(dir, &remains.request, SILENCE_IF_MARKED, uncollected, report);
    if (!report->failures.count && !(is_terminated && remains.parts.covered))
        return;
    report_note(report, "Slurm ended the step before its hosts had made this report. It holds what "
                        "they had saved by then.");
    report_judge(report);
    AUTO(buffer_release) struct buffer summary = {0};
    AUTO_FREE char *parent = settings_output_dir(settings);
    struct report_dir store = {parent, report->job_id, remains.request.nonce};
    bool is_saved = saving_write(&store, report, STDERR_FILENO, SAVING_PATIENCE, &summary);
    file_write_all(STDERR_FILENO, summary.data, summary.size);
    buffer_release(&summary);
    trace_deliver(&(struct trace_delivery){settings, &store, is_saved, key,
                                           .deadline = clock_now() + FAILED_JOB_PATIENCE},
                  &summary);
    file_write_all(STDERR_FILENO, summary.data, summary.size);
}

static void finish_step(const struct job_dir *dir, uint64_t key, const struct settings *settings,
                        bool has_failed) {
    if (!job_dir_exists(dir) || (has_failed && has_live_agents(dir)))
        return;
    if (has_failed)
        report_remains(dir, key, settings);
    log_line("removing %s", dir->path);
    job_dir_remove(dir);
}

void step_end_serve(bool has_failed) {
    struct settings settings;
    settings_read(&settings, NULL);
    log_start(settings.log_dir, "end of srun", NULL);
    AUTO_FREE char *state_dir = settings_state_dir(&settings);
    AUTO(job_dirs_release) found_dir_list dirs = job_dirs_find(state_dir, JOB_DIR_PATIENCE);
    ARRAY_EACH (found, dirs)
        if (launch_is_of_srun(found->key, getenv(SRUN_VARIABLE)))
            finish_step(&found->dir, found->key, &settings, has_failed);
}
