#include "debugger-glue/gdb/mi_session.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "debugger-glue/gdb/mi.h"
#include "debugger-glue/gdb/relay.h"

enum { ANSWER_LIMIT = 16 << 20 };
#define CUT_NOTE "\n[The rest is left out: the answer is longer than 16 MiB.]\n"

static void send(struct debugger *debugger, const char *text) {
    if (debugger->child.input >= 0)
        file_write_all(debugger->child.input, text, strlen(text));
}

// A command may run and stop the rank many times, as a script does. gdb reads the next line only
// when all that is over, so the answer to an idle command behind it marks the end.
void debugger_remind(struct debugger *debugger) {
    send(debugger, phrase_format("%" PRIu64 "-gdb-show confirm\n", debugger->sentinel).text);
}

static void send_request(struct debugger *debugger) {
    send(debugger, debugger->request);
    debugger->sentinel++;
    debugger_remind(debugger);
}

static void begin(struct debugger *debugger, char *request) {
    free(debugger->request);
    debugger->request = request;
    debugger->busy = debugger->child.output >= 0;
    debugger->failed = debugger->resumes = debugger->interrupted = debugger->stopped_by_us = false;
    buffer_release(&debugger->answer);
    buffer_add(&debugger->answer, "");
    send_request(debugger);
}

static void add_answer(struct debugger *debugger, const char *text) {
    struct buffer *answer = &debugger->answer;
    if (answer->size >= ANSWER_LIMIT)
        return;
    buffer_add(answer, text);
    if (answer->size >= ANSWER_LIMIT)
        buffer_add(answer, CUT_NOTE);
}

static void add_line(struct debugger *debugger, const char *text) {
    add_answer(debugger, text);
    add_answer(debugger, "\n");
}

void debugger_start(struct debugger *debugger, const struct job *job) {
    AUTO(command_line_release) command_line options = {0};
    command_line_add(&options, "--machine");
    AUTO(command_line_release)
    command_line command = subject_open_command(job, debugger->subject, false, &options);
    struct error error = {"its host has no valid name"};
    bool started =
        command.count && child_start(&debugger->child, command.items, CHILD_APART, &error);
    begin(debugger, text_copy("-interpreter-exec console atp-prepare-for-prompt\n"));
    if (!started)
        add_line(debugger, error.text);
}

void debugger_run(struct debugger *debugger, const char *command, bool resumes) {
    AUTO_FREE char *quoted = mi_quote(command);
    begin(debugger, text_format("-interpreter-exec console %s\n", quoted));
    debugger->resumes = resumes;
}

void debugger_complete(struct debugger *debugger, const char *beginning) {
    AUTO_FREE char *quoted = mi_quote(beginning);
    begin(debugger, text_format("-complete %s\n", quoted));
}

void debugger_interrupt(struct debugger *debugger) {
    debugger->interrupted = true;
    if (debugger->running || !debugger->resumes) // otherwise take_running does it
        send(debugger, (char[]){debugger->running ? RELAY_STOP_RANK : RELAY_INTERRUPT_GDB, '\0'});
}

void debugger_quit(struct debugger *debugger) {
    debugger->busy = debugger->child.output >= 0;
    debugger->has_process = false;
    debugger->sentinel++;
    send(debugger, "-gdb-exit\n");
}

static void disconnect(struct debugger *debugger, const char *reason) {
    debugger->failed |= debugger->has_process;
    if (debugger->has_process)
        add_line(debugger, reason);
    debugger->has_process = debugger->busy = debugger->running = false;
}

// A signal to srun would kill gdb outright, with its breakpoints still in the rank.
void debugger_drop(struct debugger *debugger) {
    child_leave(&debugger->child);
    disconnect(debugger, "gdb did not answer, and was told to detach.");
}

void debugger_release(struct debugger *debugger) {
    child_leave(&debugger->child);
    buffer_release(&debugger->answer);
    buffer_release(&debugger->unread);
    memory_release(&debugger->request);
}

static void cut_signal_notice(struct buffer *answer, const char *signal) {
    char *notice = strstr(answer->data, phrase_format(" received signal %s", signal).text);
    while (notice && notice > answer->data && notice[-1] != '\n')
        notice--;
    if (notice)
        answer->data[answer->size = notice - answer->data] = '\0';
}

static void take_running(struct debugger *debugger) {
    if (debugger->interrupted && !debugger->running)
        send(debugger, (char[]){RELAY_STOP_RANK, '\0'});
    debugger->running = true;
    debugger->has_run |= debugger->sentinel > 1; // attaching counts as running too
}

static void take_stop(struct debugger *debugger, const struct mi_record *record) {
    const char *signal = mi_text(&record->results, "signal-name");
    debugger->running = false;
    if (!signal || !text_among(signal, STOP_SIGNAL_NAME " SIGSTOP"))
        return;
    debugger->stopped_by_us = debugger->interrupted;
    // The signal was meant for an earlier command, which had just ended by itself.
    bool is_stale =
        !debugger->interrupted && debugger->resumes && strcmp(signal, STOP_SIGNAL_NAME) == 0;
    if (is_stale || debugger->interrupted)
        cut_signal_notice(&debugger->answer, signal);
    if (is_stale)
        send_request(debugger);
}

static void take_result(struct debugger *debugger, const struct mi_record *record) {
    const char *message = mi_text(&record->results, "msg");
    const struct mi_value *matches = mi_member(&record->results, "matches");
    if (record->token) {
        debugger->busy &= record->token != debugger->sentinel;
    } else if (mi_is(record, MI_RESULT, "error") && message) {
        debugger->failed = true;
        if (!strstr(debugger->answer.data, message)) // it is usually logged too
            add_line(debugger, message);
    } else if (matches) {
        ARRAY_EACH (match, matches->items)
            add_line(debugger, match->text ? match->text : "");
    }
}

void debugger_take_line(struct debugger *debugger, const char *line) {
    AUTO(mi_record_release) struct mi_record record;
    buffer_add(&debugger->answer, "");
    if (!mi_parse(line, &record)) // from the remote shell, or from a shell command
        add_line(debugger, line + (text_starts(line, "atp-gdb: ") ? strlen("atp-gdb: ") : 0));
    else if (record.kind == MI_CONSOLE || record.kind == MI_TARGET || record.kind == MI_LOG)
        add_answer(debugger, record.text);
    else if (record.kind == MI_RESULT)
        take_result(debugger, &record);
    else if (mi_is(&record, MI_EXEC, "running"))
        take_running(debugger);
    else if (mi_is(&record, MI_EXEC, "stopped"))
        take_stop(debugger, &record);
    else if (mi_is(&record, MI_NOTIFY, "thread-group-started"))
        debugger->has_process = true;
    else if (mi_is(&record, MI_NOTIFY, "thread-group-exited"))
        debugger->has_process = false;
}

static void take_lines(struct debugger *debugger, size_t fresh) {
    struct buffer *unread = &debugger->unread;
    char *start = unread->data, *end = start + unread->size;
    for (char *at = end - fresh; (at = memchr(at, '\n', end - at)); start = ++at) {
        *at = '\0';
        debugger_take_line(debugger, start);
    }
    if (end - start > ANSWER_LIMIT) {
        debugger_take_line(debugger, start);
        start = end;
    }
    unread->size = end - start;
    if (start != unread->data)
        memmove(unread->data, start, unread->size + 1);
}

void debugger_read(struct debugger *debugger) {
    char bytes[1 << 16];
    ssize_t size = read(debugger->child.output, bytes, sizeof bytes);
    if (size > 0) {
        buffer_append(&debugger->unread, bytes, size);
        take_lines(debugger, size);
    } else if (size == 0 || errno != EINTR) {
        if (debugger->unread.size)
            debugger_take_line(debugger, debugger->unread.data);
        child_finish(&debugger->child);
        disconnect(debugger, "The connection to gdb was lost.");
    }
}
