#include "debugger-glue/client/job.h"

#include <stdio.h>
#include <string.h>

#include "common/files.h"
#include "common/subprocess.h"
#include "gather/postmortem/core_report.h"
#include "tree-merge/json/json.h"
#include "tree-merge/storage/report_load.h"

// atp-dump says what went wrong on our standard error.
static int run_dump(const char *first, const char *second, const char *id, struct buffer *output) {
    AUTO_FREE char *dump = path_beside_program("atp-dump");
    const char *words[6] = {dump, first, second};
    words[second ? 3 : 2] = id ? "--" : NULL;
    words[second ? 4 : 3] = id;
    struct subprocess child;
    struct error error;
    struct subprocess_options options = {.input = STREAM_NULL, .output = STREAM_PIPE};
    if (!subprocess_start(&child, words, options, &error))
        return error_print(EXIT_FAILURE, "%s", error.text);
    file_read_descriptor(child.output, REPORT_BYTE_LIMIT, output);
    int status = subprocess_finish(&child);
    return status > EXIT_USAGE ? error_print(EXIT_FAILURE, "atp-dump ended with status %d", status)
                               : status;
}

int job_find(struct debugged_job *job, const char *id) {
    AUTO(buffer_release) struct buffer json = {0};
    struct error error;
    int status = run_dump("--hang", "--json", id, &json);
    if (status == 0 && !(job->report = report_read_json(json.data, json.size, &error)))
        return error_print(EXIT_FAILURE, "cannot read what atp-dump printed: %s", error.text);
    return status;
}

bool job_end_hold(const struct debugged_job *job) {
    AUTO(buffer_release) struct buffer output = {0};
    int status = run_dump("--release", NULL, job->report->job_id, &output);
    fputs(output.data ? output.data : "", stdout);
    return status == 0;
}

static bool find_node(struct debugged_job *job, const struct origin *origin, const char *id,
                      struct error *error) {
    if (!origin->nodes.count)
        return error_set(error, "--node needs one report.json as ATP writes it; "
                                "atpview --format json makes one");
    uint64_t wanted = UINT64_MAX;
    text_number(id, INT64_MAX, &wanted);
    ARRAY_EACH (known, origin->nodes)
        if ((uint64_t)known->id == wanted) {
            job->node = known->node;
            return true;
        }
    return error_set(error, "%s has no node %s", origin->path, id);
}

static char *core_directory_of(const struct report *report, const char *file) {
    const char *named = report->core_directory;
    if (named && named[0] == '/')
        return text_copy(named);
    char *directory = realpath(file, NULL) ?: path_absolute(file), *slash = strrchr(directory, '/');
    if (slash)
        slash[slash == directory] = '\0';
    if (!named)
        return directory;
    char *inside = text_format("%s/%s", directory, named);
    free(directory);
    return inside;
}

int job_load(struct debugged_job *job, const char *path, const char *node) {
    AUTO(origin_release) struct origin origin = {0};
    struct error error;
    job->report = report_load((char *const[]){(char *)path}, 1, &origin, &error);
    if (!job->report || (node && !find_node(job, &origin, node, &error)))
        return error_print(EXIT_FAILURE, "%s", error.text);
    job->core_directory = core_directory_of(job->report, origin.path);
    return EXIT_SUCCESS;
}

int job_load_cores(struct debugged_job *job, char *const *paths, size_t count) {
    AUTO(origin_release) struct origin origin = {0};
    struct error error;
    if (!(job->report = core_report_load(paths, count, &origin, &error)))
        return error_print(EXIT_FAILURE, "%s", error.text);
    ARRAY_EACH (note, job->report->notes)
        error_print(0, "%s", *note);
    return EXIT_SUCCESS;
}

void job_release(struct debugged_job *job) {
    report_destroy(&job->report);
    memory_release(&job->core_directory);
}
