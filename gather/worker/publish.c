#include "gather/worker/publish.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

#include "common/duration.h"
#include "gather/core/core_request.h"
#include "gather/core/core_select.h"
#include "gather/protocol/client_reply.h"
#include "tree-merge/analysis/equivalence_class.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/intern.h"

void conclusion_prepare(struct conclusion *conclusion, const struct incident *incident) {
    const struct request *request = &incident->request;
    bool may_print = request->purpose == PURPOSE_REPORT &&
                     (incident->rang || local_ranks_has(incident->ranks_here, request->collector));
    bool ending = request->trigger == TRIGGER_TERMINATED || request->trigger == TRIGGER_KILLED;
    *conclusion = (struct conclusion){
        .incident = incident,
        .store = {incident->output_dir, incident->ranks_here->launch.id, request->nonce},
        .job_stderr = may_print ? local_ranks_borrow_stderr(incident->ranks_here, ending) : -1,
    };
}

void conclusion_release(struct conclusion *conclusion) {
    descriptor_release(&conclusion->job_stderr);
}

// The descriptor is shared with a rank, and may be non-blocking.
void conclusion_print(int job_stderr, const struct buffer *text) {
    struct pollfd watched = {job_stderr, POLLOUT, 0};
    for (size_t done = 0; job_stderr >= 0 && done < text->size && poll(&watched, 1, 1000) > 0;) {
        ssize_t length = write(job_stderr, text->data + done, MIN(text->size - done, PIPE_BUF));
        if (length < 0 && errno != EAGAIN)
            return;
        done += MAX(length, 0);
    }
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

static bool is_news(const struct incident *incident, const struct report *report) {
    AUTO_RANKSET rankset *seen = tree_ranks(&report->tree);
    // All ranks killed at once is a cancellation, except that Hydra does it after a failure.
    if (report->trigger == TRIGGER_KILLED)
        return report->failures.count && (seen || report->size == 1 ||
                                          incident->ranks_here->launch.launcher == LAUNCHER_HYDRA);
    if (report->failures.count || !incident->request.if_stalled)
        return true;
    if (report->flags[RANK_PROGRESSING])
        return false;
    if (report->trigger == TRIGGER_TERMINATED)
        return !is_computing(report);
    // A job that was suspended, or is being debugged, does not hang.
    return !report->flags[RANK_TRACED] &&
           !(seen && rankset_covers(report->flags[RANK_STOPPED], seen));
}

static void announce_hold(const struct incident *incident, nanos time, struct buffer *summary) {
    const char *id = incident->ranks_here->launch.id;
    buffer_format(
        summary,
        "The job is held%s%s. Attach with: atp-gdb %s   End it with: atp-gdb --release %s\n",
        time ? " for " : "", time ? duration_format(time).text : "", id, id);
}

static void announce_action(const struct incident *incident, const struct report *report,
                            struct outcome *outcome, struct buffer *summary) {
    const struct settings *settings = incident->post->settings;
    if (trigger_is_failure(report->trigger) && report->trigger != TRIGGER_KILLED &&
        settings->hold_time)
        announce_hold(incident, settings->hold_time, summary);
    if (report->trigger != TRIGGER_TIMEOUT)
        return;
    // Ranks that were not heard from may be making progress.
    outcome->kill = settings->hang_action != HANG_CONTINUE && !outcome->uncollected;
    if (!outcome->kill)
        buffer_format(summary, "The job goes on%s.\n",
                      outcome->uncollected ? ", since not all hosts answered" : "");
    else if (settings->hang_action == HANG_HOLD)
        announce_hold(incident, settings->hold_time, summary);
    else
        buffer_add(summary, "ATP now aborts the job.\n");
}

static void plan_cores(const struct incident *incident, struct report *report,
                       struct outcome *outcome) {
    const struct settings *settings = incident->post->settings;
    if (report->trigger != TRIGGER_CRASH || !settings->max_cores)
        return;
    ARRAY_EACH (local, incident->ranks_here->locals)
        if (!outcome->cores && core_request_limit(local->target.pid))
            outcome->cores = core_select(report, settings->max_cores);
    AUTO_FREE char *directory = settings->core_dir ? path_absolute(settings->core_dir) : NULL;
    if (outcome->cores)
        report->core_directory = intern(directory);
    else
        report_note(report, "No core files: ulimit -c is 0.");
}

static void publish(struct conclusion *conclusion, struct report *report, struct outcome *outcome) {
    AUTO(buffer_release) struct buffer summary = {0};
    report_judge(report);
    const struct failure *first = report->failures.items;
    ARRAY_EACH (failure, report->failures)
        first = failure->time < first->time ? failure : first;
    outcome->first = report->failures.count ? rankset_share(first->ranks) : NULL;
    plan_cores(conclusion->incident, report, outcome);
    free(report_dir_write(&conclusion->store, report, &summary));
    announce_action(conclusion->incident, report, outcome, &summary);
    conclusion_print(conclusion->job_stderr, &summary);
    if (!outcome->cores)
        conclusion_release(conclusion);
}

static struct answer_way way_to_client(const struct gathering *work) {
    return (struct answer_way){work->incident->client, work->dir, work->request->number};
}

static void answer(struct gathering *work, const struct report *report) {
    AUTO(buffer_release) struct buffer packed = {0};
    report_pack(report, &packed);
    if (work->incident->client < 0 && work->request->by_agent && work->kvs)
        kvs_put(work->kvs, incident_key("answer", work->number).text, &packed);
    else
        answer_give(way_to_client(work), &packed);
    ((struct conclusion *)work->context)->answered = true;
}

void conclusion_of_parts(struct gathering *work, struct outcome *outcome) {
    enum purpose purpose = work->request->purpose;
    outcome->kill = work->request->kill;
    outcome->reported = purpose == PURPOSE_REPORT && is_news(work->incident, work->part);
    if (outcome->reported)
        publish(work->context, work->part, outcome);
    else if (purpose != PURPOSE_REPORT && purpose != PURPOSE_PROBE)
        answer(work, work->part);
}

void conclusion_of_cores(struct gathering *work, struct outcome *outcome) {
    struct conclusion *conclusion = work->context;
    AUTO(buffer_release) struct buffer text = {0};
    const char *own = work->incident->post->settings->core_dir;
    core_request_describe(work->part, own ? own : "the report", true, &text);
    conclusion_print(conclusion->job_stderr, &text);
    conclusion_release(conclusion);
}

void conclusion_tell_progress(struct gathering *work, uint32_t ranks) {
    struct conclusion *conclusion = work->context;
    if (work->request->purpose != PURPOSE_ANSWER ||
        clock_now() < MAX(work->start, conclusion->progress_told_at) + SECOND / 2)
        return;
    conclusion->progress_told_at = clock_now();
    answer_give_progress(way_to_client(work), ranks);
}

void conclusion_relay(struct gathering *work) {
    struct conclusion *conclusion = work->context;
    AUTO(buffer_release) struct buffer packed = {0};
    if (work->incident->client < 0 || conclusion->answered)
        return;
    struct short_string key = incident_key("answer", work->number);
    nanos deadline = MIN(clock_now() + 5 * SECOND, work->start + work->budget * 97 / 100);
    while (work->kvs && !kvs_get(work->kvs, 0, key.text, &packed) && clock_now() < deadline)
        clock_pause(5 * MILLISECOND);
    if (!packed.size)
        report_pack(work->part, &packed);
    answer_give(way_to_client(work), &packed);
}

void conclusion_leave_part(struct conclusion *conclusion, struct report *part,
                           const struct outcome *outcome) {
    const struct incident *incident = conclusion->incident;
    incident->result->kill = outcome->kill;
    // One host alone cannot tell that the job has stalled.
    if (incident->request.purpose != PURPOSE_REPORT ||
        (incident->request.if_stalled && !outcome->reported))
        return;
    incident->result->reported = true;
    report_judge(part);
    report_dir_write_part(&conclusion->store, part, NULL);
}
