#include "gather/snapshot/python_rank.h"

#include "common/proc.h"
#include "gather/inspect/lead_thread.h"
#include "gather/python/source.h"
#include "signal-handler/shm/uncaught_exception.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/model/script_site.h"

static time_t started(const struct rank_capture *rank) {
    return (rank->dumped ? rank->dumped : proc_start_time(rank->target.start)) / SECOND;
}

static struct python_exception exception_from_rank(const struct rank_capture *rank) {
    struct python_exception exception = {0};
    AUTO_FREE struct uncaught_exception *copy = shm_uncaught_exception(rank->target.shm);
    if (!copy)
        return exception;
    exception.type = intern(copy->type);
    exception.message = python_message_line(copy->message);
    for (size_t i = MIN(copy->depth, UNCAUGHT_FRAME_LIMIT); i-- > 0;) {
        const struct uncaught_frame *frame = &copy->frames[i];
        *ARRAY_ADD(exception.traceback.frames) = (struct python_frame){
            intern(frame->function), intern(frame->file), .position.line = frame->line};
        if (i == UNCAUGHT_FRAME_LIMIT / 2 && copy->depth > UNCAUGHT_FRAME_LIMIT)
            ARRAY_ADD(exception.traceback.frames)->function = intern(FRAME_TRUNCATED);
    }
    return exception;
}

// From outside, a message is only the exception's arguments. Python has printed what its class
// makes of them.
static void take_printed_message(const struct rank_capture *rank,
                                 struct python_exception *exception) {
    if (!rank->target.shm)
        return;
    AUTO_FREE struct rank_output *output = NEW(struct rank_output, 1);
    AUTO_FREE char *opening = text_format("\n%s: ", exception->type);
    shm_output(rank->target.shm, NULL, output);
    for (const char *at = output->text[OUTPUT_ERROR]; (at = strstr(at, opening)); at++)
        exception->message = python_message_line(at + strlen(opening));
}

static struct frame innermost_own_line(const struct python_stack *traceback) {
    ARRAY_EACH (entry, traceback->frames) {
        struct frame frame = python_report_frame(entry);
        if (frame_kind(&frame) == KIND_USER)
            return frame;
    }
    return traceback->frames.count ? python_report_frame(traceback->frames.items)
                                   : (struct frame){.language = LANGUAGE_PYTHON};
}

static void add_exception(struct report *report, const struct rank_capture *rank,
                          const struct python_exception *exception, bool is_uncaught) {
    uint32_t number = rank->target.rank;
    *ARRAY_ADD(report->exceptions) =
        (struct script_exception){rankset_range(number, number + 1), is_uncaught, exception->type,
                                  exception->message, innermost_own_line(&exception->traceback)};
}

// The rank's own copy has the message as Python has printed it. Its traceback lacks columns and
// variables, and so serves only once Python has freed its own.
static struct python_exception find_uncaught(const struct rank_capture *rank,
                                             const struct captured_thread *lead) {
    struct python_reader reader;
    struct python_exception found = {0};
    if (python_open_reader(&rank->space, &reader))
        found = python_uncaught_exception(&reader, lead->capture.tid, &lead->python);
    struct python_exception copy = exception_from_rank(rank);
    if (!found.type)
        return copy;
    if (copy.type)
        found.message = copy.message;
    else
        take_printed_message(rank, &found);
    python_exception_release(&copy);
    return found;
}

static void examine_lead(struct report *report, const struct rank_capture *rank,
                         struct captured_thread *lead) {
    struct python_reader reader;
    pid_t tid = lead->capture.tid;
    bool is_readable = python_open_reader(&rank->space, &reader);
    AUTO(python_exception_release) struct python_exception exception = find_uncaught(rank, lead);
    bool is_uncaught = exception.type != NULL;
    if (!is_uncaught && is_readable)
        exception = python_handled_exception(&reader, tid);
    if (exception.type)
        add_exception(report, rank, &exception, is_uncaught);
    if (is_uncaught && tid == rank->target.pid)
        python_add_traceback(&lead->python, &exception);
    if (is_readable && python_thread_is_collecting(&reader, tid))
        rankset_add(&report->flags[RANK_COLLECTING], rank->target.rank);
}

// The notes name no rank, so that those of all hosts merge.
void python_rank_prepare(struct report *report, struct rank_capture *rank) {
    const struct python_runtime *runtime = &rank->space.python;
    if (!runtime->address)
        return;
    if (!runtime->layout)
        report_note(report,
                    "ATP cannot read this release of Python %u.%u, so the stacks have only native "
                    "frames. It reads the final releases of 3.%u to 3.%u.",
                    runtime->major, runtime->minor, python_layouts[0].minor,
                    python_layouts[python_layout_count - 1].minor);
    struct captured_thread *lead = lead_thread(rank, LEAD_FOR_SNAPSHOT);
    if (lead && lead->trace.depth)
        examine_lead(report, rank, lead);
    time_t since = started(rank);
    ARRAY_EACH (thread, rank->threads) {
        python_name_callees(&thread->python, since);
        if (thread->python.is_unreadable)
            report_note(report, "A thread's Python frames changed while they were read, or are "
                                "damaged, so its stack has only native frames.");
    }
}

static const char *blame_exception(const struct script_exception *exception, const char *cause) {
    AUTO_FREE char *text = script_exception_text(exception);
    if (exception->is_uncaught)
        return intern_format("uncaught %s", text);
    return intern_format("%s%swhile handling %s (raised at %s)", cause ? cause : "",
                         cause ? ", " : "", text, script_site_place(&exception->place).text);
}

const char *python_rank_source(const struct rank_capture *rank, const struct frame *frame) {
    bool is_absolute = frame->file && frame->file[0] == '/';
    return is_absolute ? source_line_text(frame->file, frame->line, started(rank)) : NULL;
}

void python_rank_explain_failure(const struct report *report, const struct rank_capture *rank,
                                 struct failure *failure) {
    const struct script_exception *exception = report_exception_of(report, rank->target.rank);
    if (exception && !failure->signal)
        failure->cause = blame_exception(exception, failure->cause);
    if (failure->cause && rankset_has(report->flags[RANK_COLLECTING], rank->target.rank))
        failure->cause = intern_format("%s, during Python's garbage collection", failure->cause);
    if (exception && exception->is_uncaught && !failure->signal) {
        AUTO_FREE char *text = script_exception_text(exception);
        failure->message = intern(text); // rather than some line of its traceback
    }
}
