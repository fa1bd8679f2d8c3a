#include "tree-merge/storage/report_dir.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "tree-merge/dot/dot.h"
#include "tree-merge/json/json.h"
#include "tree-merge/render/summary.h"

#define PROFILE_FOLDER "profile"

// Makes `path` appear with its marker already in it. Renaming fails if another host was first.
static bool claim(const struct report_dir *store, const char *path, const char *marker,
                  struct error *error) {
    AUTO_FREE char *draft = text_format("%s/.atp.XXXXXX", store->parent);
    if (!directory_make(store->parent, error))
        return false;
    if (!mkdtemp(draft))
        return error_system(error, "cannot write in %s", store->parent);
    AUTO_FREE char *file = text_format("%s/%s", draft, marker);
    bool usable = file_publish(file, "", 0, FILE_REPLACE, NULL) &&
                  (rename(draft, path) == 0 || errno == ENOTEMPTY || errno == EEXIST);
    if (!usable)
        error_system(error, "cannot create %s", path);
    directory_remove(draft);
    path_refresh(path); // it has just been found absent
    return usable;
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

char *report_dir_find(const struct report_dir *store, bool create, struct error *error) {
    struct short_string marker = short_format(".incident-%016" PRIx64, store->incident);
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *path = text_format("%s/atp.%s-%u", store->parent, store->job_id, number);
        AUTO_FREE char *file = text_format("%s/%s", path, marker.text);
        if (number == 1) // another host may have made one just now
            path_refresh(path);
        if (!exists(path) && !(create && claim(store, path, marker.text, error)))
            return NULL;
        if (exists(file))
            return TAKE(path);
    }
}

static bool put_file(const char *directory, const char *name, struct buffer *contents,
                     struct error *error) {
    AUTO_FREE char *path = text_format("%s/%s", directory, name);
    bool written = file_publish(path, contents->data, contents->size, FILE_REPLACE, error);
    buffer_release(contents);
    return written;
}

// report.json comes last, so whoever sees it finds the others too. It is still tried when they
// fail, since they can be made from it.
static bool put_files(const char *directory, const struct report *report, struct error *error) {
    struct buffer contents = {0};
    summary_write(report, SUMMARY_WHOLE, &contents);
    bool whole = put_file(directory, "report.txt", &contents, error);
    report_write_dot(report, true, &contents);
    whole &= put_file(directory, "atpMergedBT.dot", &contents, error);
    report_write_dot(report, false, &contents);
    whole &= put_file(directory, "atpMergedBT_line.dot", &contents, error);
    report_write_json(report, &contents);
    return put_file(directory, "report.json", &contents, error) && whole;
}

static void tell(const char *directory, const struct error *error, const char *saved,
                 const char *lost, struct buffer *summary) {
    AUTO_FREE char *word = directory ? text_quote(directory) : text_copy(error->text);
    AUTO_FREE char *safe = text_escape(word, "");
    buffer_format(summary, "%s%s\n", directory ? saved : lost, safe);
}

static void save_profile(const char *parent, const struct report *profile, struct buffer *summary) {
    struct error error;
    AUTO_FREE char *directory = text_format("%s/" PROFILE_FOLDER, parent);
    bool stored = directory_make(directory, &error) && put_files(directory, profile, &error);
    tell(stored ? directory : NULL, &error, "The profile up to then: atpview ",
         "The profile was not saved: ", summary);
}

char *report_dir_save(const struct report_dir *store, const struct report *report,
                      struct buffer *summary) {
    struct error error;
    AUTO_FREE char *directory = report_dir_find(store, true, &error);
    bool stored = directory && put_files(directory, report, &error);
    tell(stored ? directory : NULL, &error, "Explore it with: atpview ",
         "The report was not saved: ", summary);
    if (stored && report->profile_so_far)
        save_profile(directory, report->profile_so_far, summary);
    return stored ? TAKE(directory) : NULL;
}

bool report_dir_write_part(const struct report_dir *store, const struct report *part,
                           struct error *error) {
    AUTO_FREE char *directory = report_dir_find(store, true, error);
    if (!directory)
        return false;
    AUTO_RANKSET rankset *ranks = report_covered(part);
    struct buffer contents = {0};
    report_write_json(part, &contents);
    return put_file(directory, short_format("part-%u.json", rankset_first(ranks)).text, &contents,
                    error);
}
