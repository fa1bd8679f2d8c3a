#include "viewer/model/report_source.h"

#include <string.h>
#include <unistd.h>

#include "gather/loops/loop_notes.h"
#include "gather/postmortem/core_report.h"
#include "tree-merge/model/intern.h"
#include "viewer/model/resymbolize.h"

static void forget_diff(struct report_source *input) {
    if (input->diff)
        diff_release(input->diff);
    memory_release(&input->diff);
}

static void adopt(struct report_source *input, struct report *report) {
    report_destroy(&input->report);
    input->report = report;
    if (loop_notes_add(report, INT64_MAX))
        input->origin.is_verbatim = false;
    if (!input->resolves_symbols && !resymbolize_finds_files(report))
        return;
    if (resymbolize_report(report))
        input->origin.is_verbatim = false;
    else if (input->resolves_symbols && !input->origin.is_of_cores)
        input->remark = "--debug-dir resolved no frame: nothing there has a matching build id";
}

static bool load(struct report_source *input, char *const *paths, size_t count,
                 struct error *error) {
    struct origin origin;
    struct report *report = core_report_load_any(paths, count, &origin, error);
    if (!report) {
        input->are_several = origin.are_several;
        origin_release(&origin);
        return false;
    }
    origin_release(&input->origin);
    input->origin = origin;
    adopt(input, report);
    return true;
}

// Reports are in the working directory, unless ATP_OUTPUT_DIR sent them elsewhere.
static char *find_newest(const char *job_id) {
    const char *output = getenv("ATP_OUTPUT_DIR");
    char *path = report_newest(".", job_id);
    return path || !output || !*output ? path : report_newest(output, job_id);
}

static bool open_newest(struct report_source *input, struct error *error) {
    char *newest = access("report.json", F_OK) == 0 ? NULL : find_newest(NULL);
    input->found = newest ? newest : text_copy(".");
    if (load(input, &input->found, 1, error))
        return true;
    if (report_load_finds_nothing(input->found))
        error_set(error, "there is no report here; name one, or a running job (atp-dump --list)");
    return false;
}

static bool open_job(struct report_source *input, struct error *error) {
    const char *job = report_source_job(input);
    struct dump dump;
    struct report *snapshot = dump_start(&dump, job, error) ? dump_finish(&dump, error) : NULL;
    if (snapshot) {
        input->is_live = true;
        adopt(input, snapshot);
        return true;
    }
    if (input->is_live)
        return false;
    if (!(input->found = find_newest(job)))
        return error_set(error, "there is no file %s, and %s", job, error->text);
    input->remark = intern_format("this is the last report of job %s, since %s", job, error->text);
    return load(input, &input->found, 1, error);
}

static bool may_be_job(const char *name) {
    return *name && *name != '-' && !strchr(name, '/') && !text_starts(name, "atp.") &&
           !text_ends(name, ".json") && !text_ends(name, ".dot") && access(name, F_OK) != 0;
}

bool report_source_open(struct report_source *input, struct error *error) {
    if (input->is_live || (input->name_count == 1 && may_be_job(input->names[0])))
        return open_job(input, error);
    if (!input->name_count)
        return open_newest(input, error);
    return load(input, input->names, input->name_count, error);
}

bool report_source_reload(struct report_source *input, struct error *error) {
    const char *path = input->origin.path;
    if (text_starts(path, "/dev/std") || text_starts(path, "/dev/fd/"))
        return error_set(error, "this report came through a pipe, and cannot be read again");
    if (input->diff)
        return error_set(error, "a comparison of two reports cannot be refreshed");
    if (input->found)
        return load(input, &input->found, 1, error);
    return load(input, input->names, input->name_count, error);
}

void report_source_compare(struct report_source *input, const struct report *before,
                           struct view_options options) {
    forget_diff(input);
    input->diff = NEW(struct diff, 1);
    diff_init(input->diff, before, input->report, options);
}

void report_source_advance(struct report_source *input, struct report *snapshot) {
    AUTO_REPORT struct report *before = TAKE(input->report);
    adopt(input, snapshot);
    report_source_compare(input, before, (struct view_options){0});
}

const char *report_source_job(const struct report_source *input) {
    if (input->name_count)
        return input->names[0];
    return input->report ? input->report->job_id : NULL;
}

void report_source_release(struct report_source *input) {
    forget_diff(input);
    report_destroy(&input->report);
    origin_release(&input->origin);
    memory_release(&input->found);
}
