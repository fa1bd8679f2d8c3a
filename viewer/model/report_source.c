#include "viewer/model/report_source.h"

#include <string.h>
#include <unistd.h>

#include "tree-merge/model/intern.h"
#include "viewer/model/resymbolize.h"

static void forget_diff(struct subject *subject) {
    if (subject->diff)
        diff_release(subject->diff);
    memory_release(&subject->diff);
}

static void adopt(struct subject *subject, struct report *report) {
    report_destroy(&subject->report);
    subject->report = report;
    if (!subject->resolves_symbols)
        return;
    if (late_symbols_resolve(report))
        subject->origin.is_verbatim = false;
    else
        subject->remark = "--debug-dir resolved no frame: nothing there has a matching build id";
}

static bool load(struct subject *subject, char *const *paths, size_t count, struct error *error) {
    struct origin origin;
    struct report *report = report_load(paths, count, &origin, error);
    if (!report) {
        origin_release(&origin);
        return false;
    }
    origin_release(&subject->origin);
    subject->origin = origin;
    adopt(subject, report);
    return true;
}

// Reports are in the working directory, unless ATP_OUTPUT_DIR sent them elsewhere.
static char *find_newest(const char *job_id) {
    const char *output = getenv("ATP_OUTPUT_DIR");
    char *path = report_newest(".", job_id);
    return path || !output || !*output ? path : report_newest(output, job_id);
}

static bool open_newest(struct subject *subject, struct error *error) {
    char *newest = access("report.json", F_OK) == 0 ? NULL : find_newest(NULL);
    subject->found = newest ? newest : text_copy(".");
    if (load(subject, &subject->found, 1, error))
        return true;
    if (text_starts(error->text, "there is no report in"))
        error_set(error, "there is no report here; name one, or a running job (atp-dump --list)");
    return false;
}

static bool open_job(struct subject *subject, struct error *error) {
    const char *job = subject_job(subject);
    struct dump dump;
    struct report *snapshot = dump_start(&dump, job, error) ? dump_finish(&dump, error) : NULL;
    if (snapshot) {
        subject->is_live = true;
        adopt(subject, snapshot);
        return true;
    }
    if (subject->is_live)
        return false;
    if (!(subject->found = find_newest(job)))
        return error_set(error, "there is no file %s, and %s", job, error->text);
    subject->remark =
        intern_format("this is the last report of job %s, since %s", job, error->text);
    return load(subject, &subject->found, 1, error);
}

static bool may_be_job(const char *name) {
    return *name && *name != '-' && !strchr(name, '/') && !text_starts(name, "atp.") &&
           !text_ends(name, ".json") && !text_ends(name, ".dot") && access(name, F_OK) != 0;
}

bool subject_open(struct subject *subject, struct error *error) {
    if (subject->is_live || (subject->name_count == 1 && may_be_job(subject->names[0])))
        return open_job(subject, error);
    if (!subject->name_count)
        return open_newest(subject, error);
    return load(subject, subject->names, subject->name_count, error);
}

bool subject_reload(struct subject *subject, struct error *error) {
    const char *path = subject->origin.path;
    if (text_starts(path, "/dev/std") || text_starts(path, "/dev/fd/"))
        return error_set(error, "this report came through a pipe, and cannot be read again");
    if (subject->diff)
        return error_set(error, "a comparison of two reports is not read again");
    if (subject->found)
        return load(subject, &subject->found, 1, error);
    return load(subject, subject->names, subject->name_count, error);
}

void subject_compare(struct subject *subject, const struct report *before,
                     struct view_options options) {
    forget_diff(subject);
    subject->diff = NEW(struct diff, 1);
    diff_init(subject->diff, before, subject->report, options);
}

void subject_advance(struct subject *subject, struct report *snapshot) {
    AUTO_REPORT struct report *before = TAKE(subject->report);
    adopt(subject, snapshot);
    subject_compare(subject, before, (struct view_options){0});
}

const char *subject_job(const struct subject *subject) {
    if (subject->name_count)
        return subject->names[0];
    return subject->report ? subject->report->job_id : NULL;
}

void subject_release(struct subject *subject) {
    forget_diff(subject);
    report_destroy(&subject->report);
    origin_release(&subject->origin);
    memory_release(&subject->found);
}
