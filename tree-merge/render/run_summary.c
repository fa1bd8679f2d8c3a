#include "tree-merge/render/run_summary.h"

#include <time.h>

#include "common/duration.h"

static struct short_string format_time(nanos time, const char *format) {
    struct short_string text = {""};
    struct tm parts;
    if (time && localtime_r(&(time_t){time / SECOND}, &parts))
        strftime(text.text, sizeof text.text, format, &parts);
    return text;
}

struct short_string run_date(nanos time) {
    return format_time(time, "%Y-%m-%d %H:%M:%S");
}

// The two times may be by the clocks of different hosts.
struct short_string run_duration(const struct job_run *run, nanos time) {
    return run->started && time > run->started ? duration_format(time - run->started)
                                               : (struct short_string){""};
}

char *run_command_line(const struct job_run *run, const char *command) {
    struct buffer line = {0};
    for (const char *const *argument = run->arguments; argument && *argument; argument++) {
        AUTO_FREE char *word = text_quote(*argument);
        buffer_format(&line, "%s%s", line.size ? " " : "", word);
    }
    if (!line.size && command)
        buffer_add(&line, command);
    return buffer_take(&line);
}

static void write_field(struct buffer *out, const char *label, const char *value) {
    if (value && *value)
        buffer_format(out, "%-11s%s\n", label, value);
}

void run_summary_write(const struct report *report, struct buffer *out) {
    const struct job_run *run = &report->run;
    if (!run->started && !run->arguments)
        return;
    AUTO_FREE char *command = run_command_line(run, report->command);
    write_field(out, "Started:", format_time(run->started, "%Y-%m-%d %H:%M:%S %Z").text);
    write_field(out, "Run time:", run_duration(run, report->time).text);
    write_field(out, "Job name:", run->name);
    write_field(out, "Directory:", run->directory);
    write_field(out, "Command:", command);
    write_field(out,
                "Profile:", report->profile_so_far ? "in the folder profile of this report" : NULL);
}
