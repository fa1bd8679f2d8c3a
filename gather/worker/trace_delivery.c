#include "gather/worker/trace_delivery.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/subprocess.h"
#include "gather/host/cgroup.h"
#include "gather/protocol/unix_socket.h"
#include "gather/trace/event_file.h"

static void explain_absence(const struct trace_delivery *delivery, struct buffer *line) {
    if (!delivery->settings->record)
        buffer_add(line, "There is no trace, since ATP_RECORD is 0.");
    else if (delivery->obstacle)
        buffer_format(line, "There is no trace: its events could not be written in %s: %s.",
                      delivery->report->parent, strerror(delivery->obstacle));
    else
        buffer_add(line, "There is no trace: no rank has recorded its MPI calls. That takes "
                         "MPI_Init, an MPI library that ATP knows, and `ulimit -f` above 33 MiB.");
}

// Returns false if it has not ended by the deadline.
static bool read_all(int descriptor, nanos deadline, struct buffer *text) {
    while (socket_is_readable(descriptor, deadline)) {
        char bytes[1024];
        ssize_t count = read(descriptor, bytes, sizeof bytes);
        if (count <= 0)
            return true;
        buffer_append(text, bytes, count);
    }
    return false;
}

static void make_archive(const struct trace_delivery *delivery, const char *folder,
                         struct buffer *line) {
    AUTO_FREE char *program = path_beside_program("atp-trace");
    AUTO_FREE char *word = text_quote(folder);
    struct short_string after = short_format("--after=%u", delivery->request);
    // Slurm fails a step in which anything was killed for memory.
    struct cgroup cgroup = cgroup_of_process(getpid());
    struct short_string memory =
        short_format("--memory=%" PRIu64, cgroup_memory_room(&cgroup) / 4 * 3);
    const char *words[] = {program, after.text, memory.text, folder, NULL};
    struct subprocess process;
    struct subprocess_options options = {STREAM_NULL, STREAM_PIPE, STREAM_WITH_OUTPUT,
                                         .own_session = true};
    AUTO(buffer_release) struct buffer said = {0};
    bool has_ended = !subprocess_start(&process, words, options, NULL) ||
                     read_all(process.output, delivery->deadline, &said);
    bool has_succeeded = has_ended && process.pid && subprocess_wait(&process) == 0;
    subprocess_leave(&process);
    if (has_ended && said.size)
        buffer_append(line, said.data, said.size - has_succeeded);
    if (!has_ended)
        buffer_format(line,
                      "The trace will be in %s/traces.otf2.\nIf the job's end cuts that short, "
                      "make it with: atp-trace %s",
                      folder, word);
    else if (!has_succeeded)
        buffer_format(line, "The trace is not made yet. Make it with: atp-trace %s", word);
}

static void deliver(const struct trace_delivery *delivery, struct buffer *line) {
    const struct report_dir *report = delivery->report;
    AUTO_FREE char *events = event_folder(report->parent, report->job_id, delivery->job_key);
    AUTO_FREE char *word = text_quote(events);
    if (!delivery->is_saved) { // so its file system may hang
        if (delivery->obstacle || !delivery->settings->record)
            explain_absence(delivery, line);
        else
            buffer_format(line, "The trace is not made. Try: atp-trace %s", word);
        return;
    }
    AUTO_FREE char *directory = report_dir_find(report, false, NULL);
    AUTO_FREE char *folder = text_format("%s/trace", directory ? directory : events);
    path_refresh(events);
    if (rename(events, folder) == 0)
        make_archive(delivery, folder, line);
    else if (errno == ENOENT)
        explain_absence(delivery, line);
    else
        buffer_format(line, "The trace cannot be moved into the report: %s. Try: atp-trace %s",
                      strerror(errno), word);
}

void trace_deliver(const struct trace_delivery *delivery, struct buffer *summary) {
    AUTO(buffer_release) struct buffer line = {0};
    if (!delivery->settings->trace)
        return;
    if (HAVE_OTF2)
        deliver(delivery, &line);
    else
        buffer_add(&line, "There is no trace, since this ATP was built without the OTF2 library.");
    AUTO_FREE char *safe = text_escape(line.data, "\n");
    buffer_format(summary, "%s\n", safe);
}

void trace_deliver_after_kill(const struct report_dir *report, uint64_t job_key, nanos deadline,
                              struct buffer *summary) {
    AUTO_FREE char *events = event_folder(report->parent, report->job_id, job_key);
    const struct settings traced = {.trace = true, .record = true};
    path_refresh(events);
    if (access(events, F_OK) == 0)
        trace_deliver(&(struct trace_delivery){&traced, report, true, job_key, WRITER_CLOSED,
                                               .deadline = deadline},
                      summary);
}

// Each of these gives a profiled job a report, if only of its profile.
static bool ends_trace(const struct work *work, const struct result *result) {
    const struct request_type *type = request_type(&work->request);
    enum request_kind kind = work->request.kind;
    return result->kill || (type->delivery == DELIVER_REPORT &&
                            (type->effect != EFFECT_NONE || kind == REQUEST_PROFILE_END ||
                             kind == REQUEST_TIME_LIMIT || kind == REQUEST_PROFILE_AT_LIMIT));
}

void trace_begin_request(const struct work *work) {
    trace_writer_flush(work->trace, work->request.number);
}

void trace_add_to_report(const struct work *work, struct trace_delivery delivery,
                         const struct result *result, struct buffer *summary) {
    if (!ends_trace(work, result))
        return;
    if (trace_writer_is_finished(work->trace)) {
        if (!trace_writer_obstacle(work->trace))
            buffer_add(summary, "The trace ended with an earlier report of this job.\n");
        return;
    }
    if (work->request.kind != REQUEST_PROFILE_END)
        delivery.deadline = MIN(delivery.deadline, clock_now() + FAILED_JOB_PATIENCE);
    if (delivery.is_saved) // it may have only just started
        trace_writer_await(work->trace, delivery.deadline);
    delivery.settings = work->settings;
    delivery.job_key = work->ranks->launch.key;
    delivery.request = work->request.number;
    delivery.obstacle = trace_writer_obstacle(work->trace);
    trace_deliver(&delivery, summary);
}

// Once the ranks are let go, the launcher may kill the writer.
void trace_end_request(const struct work *work, const struct result *result) {
    if (!ends_trace(work, result))
        return;
    trace_writer_finish(work->trace);
    trace_writer_await(work->trace, clock_now() + FAILED_JOB_PATIENCE);
}
