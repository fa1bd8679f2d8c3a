#include "debugger-glue/client/mi_session.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "debugger-glue/gdb/host_protocol.h"
#include "debugger-glue/gdb/mi.h"

enum { ANSWER_LIMIT = 16 << 20 };
#define CUT_NOTE "\n[The rest is left out: the answer is longer than 16 MiB.]\n"

static void send(struct mi_session *gdb, const char *text) {
    if (gdb->child.input >= 0)
        file_write_all(gdb->child.input, text, strlen(text));
}

// A command may run and stop the rank many times, as a script does. gdb reads the next line only
// when all that is over, so the answer to an idle command behind it marks the end.
void mi_session_remind(struct mi_session *gdb) {
    send(gdb, short_format("%" PRIu64 "-gdb-show confirm\n", gdb->sentinel).text);
}

static void send_request(struct mi_session *gdb) {
    send(gdb, gdb->request);
    gdb->sentinel++;
    mi_session_remind(gdb);
}

static void begin(struct mi_session *gdb, char *request) {
    free(gdb->request);
    gdb->request = request;
    gdb->busy = gdb->child.output >= 0;
    gdb->failed = gdb->resumes = gdb->interrupted = gdb->stopped_by_us = false;
    buffer_release(&gdb->answer);
    buffer_add(&gdb->answer, "");
    send_request(gdb);
}

static void add_answer(struct mi_session *gdb, const char *text) {
    struct buffer *answer = &gdb->answer;
    if (answer->size >= ANSWER_LIMIT)
        return;
    buffer_add(answer, text);
    if (answer->size >= ANSWER_LIMIT)
        buffer_add(answer, CUT_NOTE);
}

static void add_line(struct mi_session *gdb, const char *text) {
    add_answer(gdb, text);
    add_answer(gdb, "\n");
}

void mi_session_start(struct mi_session *gdb, const struct debugged_job *job) {
    AUTO(command_line_release) command_line options = {0};
    command_line_add(&options, "--machine");
    AUTO(command_line_release)
    command_line command = target_open_command(job, gdb->target, false, &options);
    struct error error = {"its host has no valid name"};
    bool started = command.count && target_start_command(&gdb->child, &command, &error);
    begin(gdb, text_copy("-interpreter-exec console atp-prepare-for-prompt\n"));
    if (!started)
        add_line(gdb, error.text);
}

void mi_session_run(struct mi_session *gdb, const char *command, bool resumes) {
    AUTO_FREE char *quoted = mi_quote(command);
    begin(gdb, text_format("-interpreter-exec console %s\n", quoted));
    gdb->resumes = resumes;
}

void mi_session_complete(struct mi_session *gdb, const char *beginning) {
    AUTO_FREE char *quoted = mi_quote(beginning);
    begin(gdb, text_format("-complete %s\n", quoted));
}

void mi_session_interrupt(struct mi_session *gdb) {
    gdb->interrupted = true;
    if (gdb->running || !gdb->resumes) // otherwise take_running does it
        send(gdb, (char[]){gdb->running ? RELAY_STOP_RANK : RELAY_INTERRUPT_GDB, '\0'});
}

void mi_session_quit(struct mi_session *gdb) {
    gdb->busy = gdb->child.output >= 0;
    gdb->has_process = false;
    gdb->sentinel++;
    send(gdb, "-gdb-exit\n");
}

static void disconnect(struct mi_session *gdb, const char *reason) {
    gdb->failed |= gdb->has_process;
    if (gdb->has_process)
        add_line(gdb, reason);
    gdb->has_process = gdb->busy = gdb->running = false;
}

// A signal to srun would kill gdb outright, with its breakpoints still in the rank.
void mi_session_drop(struct mi_session *gdb) {
    subprocess_leave(&gdb->child);
    disconnect(gdb, "gdb did not answer, and was told to detach.");
}

void mi_session_release(struct mi_session *gdb) {
    subprocess_leave(&gdb->child);
    buffer_release(&gdb->answer);
    buffer_release(&gdb->unread);
    memory_release(&gdb->request);
}

static void cut_signal_notice(struct buffer *answer, const char *signal) {
    char *notice = strstr(answer->data, short_format(" received signal %s", signal).text);
    while (notice && notice > answer->data && notice[-1] != '\n')
        notice--;
    if (notice)
        answer->data[answer->size = notice - answer->data] = '\0';
}

static void take_running(struct mi_session *gdb) {
    if (gdb->interrupted && !gdb->running)
        send(gdb, (char[]){RELAY_STOP_RANK, '\0'});
    gdb->running = true;
    gdb->has_run |= gdb->sentinel > 1; // attaching counts as running too
}

static void take_stop(struct mi_session *gdb, const struct mi_record *record) {
    const char *signal = mi_text(&record->results, "signal-name");
    gdb->running = false;
    if (!signal || !text_among(signal, STOP_SIGNAL_NAME " SIGSTOP"))
        return;
    gdb->stopped_by_us = gdb->interrupted;
    // The signal was meant for an earlier command, which had just ended by itself.
    bool is_stale = !gdb->interrupted && gdb->resumes && strcmp(signal, STOP_SIGNAL_NAME) == 0;
    if (is_stale || gdb->interrupted)
        cut_signal_notice(&gdb->answer, signal);
    if (is_stale)
        send_request(gdb);
}

static void take_result(struct mi_session *gdb, const struct mi_record *record) {
    const char *message = mi_text(&record->results, "msg");
    const struct mi_value *matches = mi_member(&record->results, "matches");
    if (record->token) {
        gdb->busy &= record->token != gdb->sentinel;
    } else if (mi_is(record, MI_RESULT, "error") && message) {
        gdb->failed = true;
        if (!strstr(gdb->answer.data, message)) // it is usually logged too
            add_line(gdb, message);
    } else if (matches) {
        ARRAY_EACH (match, matches->items)
            add_line(gdb, match->text ? match->text : "");
    }
}

void mi_session_take_line(struct mi_session *gdb, const char *line) {
    AUTO(mi_record_release) struct mi_record record;
    buffer_add(&gdb->answer, "");
    if (!mi_parse(line, &record)) // from the remote shell, or from a shell command
        add_line(gdb, line + (text_starts(line, "atp-gdb: ") ? strlen("atp-gdb: ") : 0));
    else if (record.kind == MI_CONSOLE || record.kind == MI_TARGET || record.kind == MI_LOG)
        add_answer(gdb, record.text);
    else if (record.kind == MI_RESULT)
        take_result(gdb, &record);
    else if (mi_is(&record, MI_EXEC, "running"))
        take_running(gdb);
    else if (mi_is(&record, MI_EXEC, "stopped"))
        take_stop(gdb, &record);
    else if (mi_is(&record, MI_NOTIFY, "thread-group-started"))
        gdb->has_process = true;
    else if (mi_is(&record, MI_NOTIFY, "thread-group-exited"))
        gdb->has_process = false;
}

static void take_lines(struct mi_session *gdb, size_t fresh) {
    struct buffer *unread = &gdb->unread;
    char *start = unread->data, *end = start + unread->size;
    for (char *at = end - fresh; (at = memchr(at, '\n', end - at)); start = ++at) {
        *at = '\0';
        mi_session_take_line(gdb, start);
    }
    if (end - start > ANSWER_LIMIT) {
        mi_session_take_line(gdb, start);
        start = end;
    }
    unread->size = end - start;
    if (start != unread->data)
        memmove(unread->data, start, unread->size + 1);
}

void mi_session_read(struct mi_session *gdb) {
    char bytes[1 << 16];
    ssize_t size = read(gdb->child.output, bytes, sizeof bytes);
    if (size > 0) {
        buffer_append(&gdb->unread, bytes, size);
        take_lines(gdb, size);
    } else if (size == 0 || errno != EINTR) {
        if (gdb->unread.size)
            mi_session_take_line(gdb, gdb->unread.data);
        subprocess_finish(&gdb->child);
        disconnect(gdb, "The connection to gdb was lost.");
    }
}
