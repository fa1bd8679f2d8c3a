#include "viewer/list/find_reports.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "common/files.h"
#include "gather/postmortem/core_file.h"
#include "tree-merge/analysis/signature.h"
#include "tree-merge/storage/report_load.h"

static void deliver(const struct report_visitor *visitor, const char *path, struct report *report) {
    if (!report->signature)
        report->signature = signature_of(report);
    visitor->on_report(visitor->context, path, report);
}

static void load_whole(const struct report_visitor *visitor, const char *path) {
    struct error error;
    struct origin origin;
    AUTO_REPORT struct report *report = report_load((char *[]){(char *)path}, 1, &origin, &error);
    origin_release(&origin);
    if (report)
        deliver(visitor, path, report);
    else
        visitor->on_error(visitor->context, &error);
}

static char *path_in(const char *directory, const char *name) {
    if (strcmp(directory, ".") == 0)
        return text_copy(name);
    return text_format("%s%s%s", directory, text_ends(directory, "/") ? "" : "/", name);
}

// False unless the directory has a report.json of ATP's that can be read.
static bool load_outline(const struct report_visitor *visitor, const char *directory) {
    AUTO_FREE char *file = path_in(directory, "report.json");
    AUTO(buffer_release) struct buffer text = {0};
    struct stat status;
    if (stat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        !file_read(file, REPORT_BYTE_LIMIT, &text, NULL))
        return false;
    AUTO_REPORT struct report *report = report_read_json_outline(text.data, text.size, NULL);
    if (report)
        deliver(visitor, directory, report);
    return report != NULL;
}

static bool is_subdirectory(const char *path, const struct dirent *entry) {
    struct stat status;
    return entry->d_type == DT_DIR ||
           (entry->d_type == DT_UNKNOWN && lstat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static void search(const struct report_visitor *visitor, const char *directory);

static void search_entries(const struct report_visitor *visitor, const char *directory) {
    struct error error;
    DIR *entries = opendir(directory);
    if (!entries) {
        error_system(&error, "cannot search %s", directory);
        visitor->on_error(visitor->context, &error);
        return;
    }
    for (struct dirent *entry; (entry = readdir(entries));) {
        AUTO_FREE char *path = path_in(directory, entry->d_name);
        if (entry->d_name[0] != '.' && is_subdirectory(path, entry))
            search(visitor, path);
    }
    closedir(entries);
}

// Other tools write a report.json too, so only a directory of ATP's name must hold a report.
static void search(const struct report_visitor *visitor, const char *directory) {
    if (load_outline(visitor, directory))
        return;
    if (fnmatch("atp.*-[0-9]*", text_basename(directory), 0) == 0)
        load_whole(visitor, directory);
    else
        search_entries(visitor, directory);
}

bool find_reports(char *const *paths, size_t count, struct report_visitor visitor,
                  struct error *error) {
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (stat(paths[i], &status) != 0)
            return error_system(error, "cannot list %s", paths[i]);
        if (core_file_recognize(paths[i]))
            return error_set(error, "cannot list %s: it is a core file; open it without --list",
                             paths[i]);
        AUTO_FREE char *path = text_copy(paths[i]);
        for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
            path[--length] = '\0';
        (S_ISDIR(status.st_mode) ? search : load_whole)(&visitor, path);
    }
    return true;
}
