#include "gather/worker/publish.h"

#include "common/duration.h"
#include "common/log.h"
#include "gather/core/core_request.h"
#include "gather/core/core_select.h"
#include "gather/host/job_stderr.h"
#include "gather/loops/loop_notes.h"
#include "gather/protocol/client_reply.h"
#include "gather/worker/lost_hosts.h"
#include "gather/worker/saving.h"
#include "gather/worker/trace_delivery.h"
#include "tree-merge/analysis/equivalence_class.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/render/summary.h"

#define PROGRESS_INTERVAL (500 * MILLISECOND)
#define RELAY_TIME (5 * SECOND)
#define RELAY_POLL (5 * MILLISECOND)
// In percent of the round's time. Soon after the first, another host would collect and print too.
enum { SAVING_DUE = 75, RELAY_DUE = 97 };

void publisher_init(struct publisher *publisher, const struct work *work) {
    const struct request *request = &work->request;
    bool may_print = request_type(request)->delivery == DELIVER_REPORT &&
                     (work->sent_here || local_ranks_has(work->ranks, request->collector));
    bool ending = request_type(request)->setting == WHILE_JOB_ENDS;
    *publisher = (struct publisher){
        .work = work,
        .dir = {work->output_dir, work->ranks->launch.id, request->nonce},
        .job_stderr = may_print ? job_stderr_borrow(work->ranks, ending) : -1,
    };
}

void publisher_release(struct publisher *publisher) {
    descriptor_release(&publisher->job_stderr);
}

static bool is_computing(const struct report *report) {
    AUTO(equivalence_classes_release) class_list classes = equivalence_classes_find(report, NULL);
    ARRAY_EACH (peers, classes)
        if (peers->in_mpi)
            return false;
    ARRAY_EACH (process, report->processes)
        if (process->state == 'R')
            return true;
    return false;
}

static bool is_worth_reporting(const struct work *work, const struct report *report) {
    AUTO_RANKSET rankset *seen = tree_ranks(&report->tree);
    // All ranks killed at once is a cancellation, unless the launcher does it after a failure.
    if (report->trigger == TRIGGER_KILLED)
        return report->failures.count &&
               (seen || report->size == 1 ||
                launcher_traits(work->ranks->launch.launcher)->kills_at_once);
    if (report->failures.count || !request_type(&work->request)->only_if_stalled)
        return true;
    if (report->flags[RANK_PROGRESSING])
        return false;
    if (report->trigger != TRIGGER_TIMEOUT)
        return !is_computing(report);
    // A job that was suspended, or is being debugged, does not hang.
    return !report->flags[RANK_TRACED] &&
           !(seen && rankset_covers(report->flags[RANK_STOPPED], seen));
}

// A debugger can move a rank out of any wait.
static bool is_certain_deadlock(struct report *report) {
    report_judge(report);
    return report->certain && !report->flags[RANK_TRACED];
}

static void announce_hold(const struct work *work, nanos time, struct buffer *summary) {
    const char *id = work->ranks->launch.id;
    buffer_format(
        summary,
        "The job is held%s%s. Attach with: atp-gdb %s   End it with: atp-gdb --release %s\n",
        time ? " for " : "", time ? duration_format(time).text : "", id, id);
}

static void announce_action(const struct work *work, const struct report *report,
                            struct result *result, struct buffer *summary) {
    const struct settings *settings = work->settings;
    if (trigger_is_failure(report->trigger) && report->trigger != TRIGGER_KILLED &&
        settings->hold_time)
        announce_hold(work, settings->hold_time, summary);
    if (report->trigger != TRIGGER_TIMEOUT)
        return;
    // Ranks that were not heard from may be making progress.
    bool is_in_doubt = result->uncollected && !result->certain;
    result->kill = settings->hang_action != HANG_CONTINUE && !is_in_doubt;
    if (!result->kill)
        buffer_format(summary, "The job goes on%s.\n",
                      is_in_doubt ? ", since not all hosts answered" : "");
    else if (settings->hang_action == HANG_HOLD)
        announce_hold(work, settings->hold_time, summary);
    else
        buffer_add(summary, "ATP now aborts the job.\n");
}

static void plan_cores(const struct work *work, struct report *report, struct result *result) {
    const struct settings *settings = work->settings;
    if (report->trigger != TRIGGER_CRASH || !settings->max_cores)
        return;
    ARRAY_EACH (rank, work->ranks->list)
        if (!result->cores && core_request_limit(rank->target.pid))
            result->cores = core_select(report, settings->max_cores);
    AUTO_FREE char *directory = settings->core_dir ? path_absolute(settings->core_dir) : NULL;
    if (result->cores)
        report->core_directory = intern(directory);
    else
        report_note(report, "No core files: ulimit -c is 0.");
}

// The launcher may be about to end, so a slow directory holds back only the summary's last line.
// After `due` this worker may itself be ended at any moment.
static bool save_report(const struct publisher *publisher, const struct report *report, nanos due,
                        struct buffer *summary) {
    nanos quick = clock_now() + QUICK_SAVING, longest = clock_now() + SAVING_PATIENCE;
    struct saving saving = saving_start(&publisher->dir, report);
    summary_write(report, SUMMARY_SCREEN, summary);
    if (!saving_await(&saving, MIN(quick, due))) {
        job_stderr_write(publisher->job_stderr, summary);
        buffer_release(summary);
        publisher->work->status->published = true;
        saving_await(&saving, MAX(quick, MIN(due, longest)));
    }
    return saving_finish(&saving, summary);
}

static void add_trace(const struct publisher *publisher, const struct result *result, bool is_saved,
                      nanos due) {
    AUTO(buffer_release) struct buffer line = {0};
    struct trace_delivery delivery = {
        .report = &publisher->dir, .is_saved = is_saved, .deadline = due};
    trace_add_to_report(publisher->work, delivery, result, &line);
    job_stderr_write(publisher->job_stderr, &line);
}

static void store_and_print(struct publisher *publisher, struct report *report, nanos saving_due,
                            struct result *result) {
    AUTO(buffer_release) struct buffer summary = {0};
    report_judge(report);
    const struct failure *first = report->failures.items;
    ARRAY_EACH (failure, report->failures)
        first = failure->time < first->time ? failure : first;
    result->first = report->failures.count ? rankset_share(first->ranks) : NULL;
    const char *note = request_type(&publisher->work->request)->note;
    if (note)
        report_note(report, "%s", note);
    if (publisher->work->request.kind == REQUEST_PROFILE_END) // otherwise there is no time
        loop_notes_add(report, saving_due - QUICK_SAVING);
    plan_cores(publisher->work, report, result);
    bool is_saved = save_report(publisher, report, saving_due, &summary);
    announce_action(publisher->work, report, result, &summary);
    job_stderr_write(publisher->job_stderr, &summary);
    publisher->work->status->published = true;
    add_trace(publisher, result, is_saved, saving_due);
    if (!result->cores)
        publisher_release(publisher);
}

static struct reply_path path_to_client(const struct collection *collection) {
    return (struct reply_path){collection->work->client, collection->dir,
                               collection->request->number};
}

static void send_reply(const struct collection *collection, const struct buffer *packed) {
    collection->work->status->published = true;
    reply_send(path_to_client(collection), packed);
}

static void reply(struct collection *collection, const struct report *report) {
    AUTO(buffer_release) struct buffer packed = {0};
    report_pack(report, &packed);
    if (collection->work->client < 0 && collection->request->relayed && collection->kvs)
        kvs_put(collection->kvs, request_key(REPLY_KEY, collection->number).text, &packed);
    else
        send_reply(collection, &packed);
    ((struct publisher *)collection->context)->replied = true;
}

// A launcher that ends the job while its failed rank still waits has seen another one die.
static enum silence meaning_of_silence(const struct collection *collection) {
    bool has_other_death = collection->request->kind == REQUEST_HOST_LOST || collection->is_hurried;
    return has_other_death ? SILENCE_IS_DEATH : SILENCE_IS_NO_DEATH;
}

static bool is_last_chance(const struct collection *collection) {
    const struct request *request = collection->request;
    return collection->part->profile_so_far &&
           (request_type(request)->effect != EFFECT_NONE || request->kind == REQUEST_TIME_LIMIT);
}

static void publish_profile_alone(struct collection *collection, const struct result *result) {
    AUTO(buffer_release) struct buffer summary = {0};
    struct publisher *publisher = collection->context;
    struct report *profile = collection->part->profile_so_far;
    report_note(profile, PROFILE_CUT_SHORT);
    report_judge(profile);
    nanos due = collection_time_at(collection, SAVING_DUE);
    bool is_saved = save_report(publisher, profile, due, &summary);
    job_stderr_write(publisher->job_stderr, &summary);
    publisher->work->status->published = true;
    add_trace(publisher, result, is_saved, due);
}

void publish_parts(struct collection *collection, struct result *result) {
    enum request_delivery delivery = request_type(collection->request)->delivery;
    result->kill = collection->request->kill;
    if (delivery == DELIVER_REPORT)
        lost_hosts_explain(collection->dir, collection->request, meaning_of_silence(collection),
                           result->uncollected, collection->part);
    bool needs_certainty = request_type(collection->request)->only_if_certain;
    result->certain = needs_certainty && is_certain_deadlock(collection->part);
    result->reported = delivery == DELIVER_REPORT && result->certain == needs_certainty &&
                       is_worth_reporting(collection->work, collection->part);
    if (result->reported)
        store_and_print(collection->context, collection->part,
                        collection_time_at(collection, SAVING_DUE), result);
    else if (delivery == DELIVER_REPORT && is_last_chance(collection))
        publish_profile_alone(collection, result);
    else if (delivery == DELIVER_TO_CLIENT)
        reply(collection, collection->part);
    else if (needs_certainty)
        log_line("%s deadlock is certain", result->certain ? "a" : "no");
    else if (delivery == DELIVER_REPORT)
        log_line("no report: the job is making progress, is suspended, or was cancelled");
}

void publish_cores(struct collection *collection, struct result *result) {
    struct publisher *publisher = collection->context;
    AUTO(buffer_release) struct buffer text = {0};
    const char *own = collection->work->settings->core_dir;
    core_request_describe(collection->part, own ? own : "the report", true, &text);
    job_stderr_write(publisher->job_stderr, &text);
    publisher_release(publisher);
}

void publish_progress(struct collection *collection, uint32_t ranks) {
    struct publisher *publisher = collection->context;
    if (request_type(collection->request)->delivery != DELIVER_TO_CLIENT ||
        clock_now() < MAX(collection->start, publisher->progress_told_at) + PROGRESS_INTERVAL)
        return;
    publisher->progress_told_at = clock_now();
    reply_send_progress(path_to_client(collection), ranks);
}

void publish_relay(struct collection *collection) {
    struct publisher *publisher = collection->context;
    AUTO(buffer_release) struct buffer packed = {0};
    if (collection->work->client < 0 || publisher->replied)
        return;
    struct short_string key = request_key(REPLY_KEY, collection->number);
    nanos deadline = MIN(clock_now() + RELAY_TIME, collection_time_at(collection, RELAY_DUE));
    while (collection->kvs && !kvs_get(collection->kvs, 0, key.text, &packed) &&
           clock_now() < deadline)
        clock_pause(RELAY_POLL);
    if (!packed.size)
        report_pack(collection->part, &packed);
    send_reply(collection, &packed);
}

void publish_uncollected_part(struct publisher *publisher, struct report *part,
                              const struct result *result) {
    const struct work *work = publisher->work;
    work->status->summary.kill = result->kill;
    // One host alone cannot tell that the job has stalled.
    const struct request_type *type = request_type(&work->request);
    if (type->delivery != DELIVER_REPORT ||
        ((type->only_if_stalled || type->only_if_certain) && !result->reported))
        return;
    work->status->summary.reported = true;
    log_line("nobody has collected this host's part, so it is stored by itself");
    report_judge(part);
    report_dir_write_part(&publisher->dir, part, NULL);
}
