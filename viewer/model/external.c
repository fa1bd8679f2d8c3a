#include "viewer/model/external.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "tree-merge/json/json.h"

// Nothing reads its output until it has ended, so that must not go into a pipe.
bool dump_start(struct dump *dump, const char *job, struct error *error) {
    AUTO_FREE char *program = path_beside_program("atp-dump");
    struct subprocess_options options = {.input = STREAM_NULL,
                                         .output = STREAM_MEMORY,
                                         .errors = STREAM_MEMORY,
                                         .interruptible = true};
    return subprocess_start(
        &dump->process, (const char *[]){program, "--hang", "--json", job, NULL}, options, error);
}

bool dump_is_under_way(const struct dump *dump) {
    return dump->process.pid != 0;
}

bool dump_is_done(const struct dump *dump) {
    return dump_is_under_way(dump) && subprocess_has_ended(&dump->process);
}

static bool read_from_start(int descriptor, struct buffer *text) {
    lseek(descriptor, 0, SEEK_SET);
    return file_read_descriptor(descriptor, REPORT_BYTE_LIMIT, text);
}

static void repeat_error(struct buffer *text, struct error *error) {
    static const char name[] = "atp-dump: ";
    while (text->size && text->data[text->size - 1] == '\n')
        text->data[--text->size] = '\0';
    const char *message = text->size ? text->data : "atp-dump failed without saying why";
    error_set(error, "%s", message + (text_starts(message, name) ? strlen(name) : 0));
}

struct report *dump_finish(struct dump *dump, struct error *error) {
    AUTO(buffer_release) struct buffer text = {0};
    struct report *report = NULL;
    struct error cause;
    bool succeeded = subprocess_wait(&dump->process) == 0;
    if (!read_from_start(succeeded ? dump->process.output : dump->process.errors, &text))
        error_system(error, "cannot read the snapshot");
    else if (!succeeded)
        repeat_error(&text, error);
    else if (!(report = report_parse(text.data, text.size, &cause)))
        error_set(error, "cannot read the snapshot: %s", cause.text);
    subprocess_finish(&dump->process);
    return report;
}

void dump_cancel(struct dump *dump) {
    if (!dump_is_under_way(dump))
        return;
    kill(dump->process.pid, SIGTERM);
    subprocess_finish(&dump->process);
}

static char *write_copy_in(const char *directory, int length, const struct buffer *json) {
    AUTO_FREE char *path = text_format("%.*s/.atpview-XXXXXX.json", length, directory);
    AUTO_CLOSE int descriptor = mkostemps(path, (int)strlen(".json"), O_CLOEXEC);
    if (descriptor >= 0 && file_write_all(descriptor, json->data, json->size))
        return TAKE(path);
    if (descriptor >= 0)
        unlink(path);
    return NULL;
}

// Beside the original if that can be, since atp-gdb looks for cores where the report is.
static char *write_copy(const struct report *report, const char *original, struct error *error) {
    AUTO(buffer_release) struct buffer json = {0};
    report_write_json(report, &json);
    AUTO_FREE char *real = original ? realpath(original, NULL) : NULL;
    char *path = real && !text_starts(real, "/dev/")
                     ? write_copy_in(real, (int)(text_basename(real) - real) - 1, &json)
                     : NULL;
    const char *scratch = getenv("TMPDIR");
    scratch = scratch && *scratch ? scratch : "/tmp";
    if (!path && !(path = write_copy_in(scratch, (int)strlen(scratch), &json)))
        error_system(error, "cannot write a copy of the report in %s", scratch);
    return path;
}

// As system() does: while the command runs, Ctrl-C is meant for it.
static bool run_in_foreground(const char *const *arguments) {
    struct sigaction ignore = {.sa_handler = SIG_IGN}, interrupt, quit;
    struct subprocess process;
    struct error error;
    sigaction(SIGINT, &ignore, &interrupt);
    sigaction(SIGQUIT, &ignore, &quit);
    bool started = subprocess_start(&process, arguments,
                                    (struct subprocess_options){.interruptible = true}, &error);
    bool succeeded =
        started ? subprocess_finish(&process) == 0 : error_print(false, "%s", error.text);
    sigaction(SIGINT, &interrupt, NULL);
    sigaction(SIGQUIT, &quit, NULL);
    return succeeded;
}

static uint32_t id_in_json(const struct report *report, node_id node) {
    AUTO(layout_release) struct layout layout;
    layout_init(&layout, &report->tree, report->suspects);
    return layout.of[node].position;
}

bool debugger_run(const struct report *report, const struct origin *origin, uint32_t rank,
                  node_id node) {
    struct error error;
    AUTO_FREE char *copy = origin->is_verbatim ? NULL : write_copy(report, origin->path, &error);
    if (!origin->is_verbatim && !copy)
        return error_print(false, "%s", error.text);
    struct short_string ranks = short_format("%u", rank);
    struct short_string id = short_format("%u", id_in_json(report, node));
    AUTO_FREE char *program = path_beside_program("atp-gdb");
    const char *arguments[] = {program,   "--report", copy ? copy : origin->path,
                               "--ranks", ranks.text, "--node",
                               id.text,   NULL};
    bool succeeded = run_in_foreground(arguments);
    if (copy)
        unlink(copy);
    return succeeded;
}
