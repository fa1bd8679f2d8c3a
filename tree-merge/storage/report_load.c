#include "tree-merge/storage/report_load.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "common/files.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/dot/dot_parse.h"
#include "tree-merge/dot/dot_read.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define PART_NAMES "part-*.json"

typedef ARRAY(char *) path_list;

struct loader {
    ARRAY(struct report *) reports;
    rankset *seen; // the ranks of the reports that are not parts
    nanos time;    // of the last such report
    struct origin *origin;
    struct error *error;
};

static void ids_release(file_node_list *ids) {
    free(ids->items);
    *ids = (file_node_list){0};
}

static bool opens_with(const char *text, size_t size, const char *opening) {
    return size >= strlen(opening) && memcmp(text, opening, strlen(opening)) == 0;
}

static const char *foreign_kind(const char *text, size_t size) {
    static const char *const kinds[][2] = {
        {"\xff\xfe", "it is in UTF-16: convert it with iconv -f UTF-16 -t UTF-8"},
        {"\xfe\xff", "it is in UTF-16: convert it with iconv -f UTF-16 -t UTF-8"},
        {"\x1f\x8b", "it is compressed: unpack it with gunzip"},
        {"\x28\xb5\x2f\xfd", "it is compressed: unpack it with unzstd"},
        {"\177ELF", "it is a program or a library, not a report or a core file"},
        {"ATP: ", "it is the summary: open the report.json beside it"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (opens_with(text, size, kinds[i][0]))
            return kinds[i][1];
    return "it is neither an ATP report in JSON nor a .dot file";
}

static struct report *parse_with_ids(const char *text, size_t size, file_node_list *ids,
                                     struct error *error) {
    if (opens_with(text, size, BYTE_ORDER_MARK)) {
        text += strlen(BYTE_ORDER_MARK);
        size -= strlen(BYTE_ORDER_MARK);
    }
    size_t blanks = 0;
    while (blanks < size && isspace((unsigned char)text[blanks]))
        blanks++;
    if (blanks < size && (text[blanks] == '{' || text[blanks] == '['))
        return report_read_json_with_ids(text, size, ids, error);
    if (!dot_graph_recognize(text, size)) {
        error_set(error, "%s", blanks == size ? "it is empty" : foreign_kind(text, size));
        return NULL;
    }
    struct report *report = report_read_dot(text, size, error);
    if (report)
        report_judge(report);
    return report;
}

struct report *report_parse(const char *text, size_t size, struct error *error) {
    AUTO(ids_release) file_node_list ids = {0};
    return parse_with_ids(text, size, &ids, error);
}

static void paths_release(path_list *paths) {
    ARRAY_EACH (path, *paths)
        free(*path);
    free(paths->items);
}

static int order_paths(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static path_list list_matching(const char *directory, const char *pattern) {
    path_list paths = {0};
    DIR *entries = opendir(directory);
    for (struct dirent *entry; entries && (entry = readdir(entries));)
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0)
            *ARRAY_ADD(paths) = text_format("%s%s%s", directory,
                                            text_ends(directory, "/") ? "" : "/", entry->d_name);
    if (entries)
        closedir(entries);
    ARRAY_SORT(paths, order_paths);
    return paths;
}

char *report_newest(const char *parent, const char *job_id) {
    AUTO(paths_release) path_list paths = list_matching(parent, "atp.*-[0-9]*");
    AUTO_FREE char *prefix = job_id ? text_format("atp.%s-", job_id) : text_copy("");
    const char *newest = NULL;
    double latest = 0;
    ARRAY_EACH (path, paths) {
        struct stat status;
        if (!text_starts(text_basename(*path), prefix) || stat(*path, &status) != 0)
            continue;
        double time = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / SECOND;
        if (S_ISDIR(status.st_mode) && time >= latest) {
            newest = *path;
            latest = time;
        }
    }
    return newest ? text_copy(newest) : NULL;
}

// Parts of one incident have different ranks, unless one was both collected and left behind.
static bool check_fit(struct loader *loader, const struct report *report, const char *path) {
    const struct report *first = loader->reports.count ? loader->reports.items[0] : report;
    if (first->job_id != report->job_id || (report->job_id && first->size != report->size))
        return error_set(loader->error, "%s and %s are of different jobs: compare them with --diff",
                         loader->origin->path, path);
    if (fnmatch(PART_NAMES, text_basename(path), 0) == 0)
        return true;
    AUTO_RANKSET rankset *ranks = tree_ranks(&report->tree);
    if ((!report->time || report->time != loader->time) && rankset_meets(loader->seen, ranks))
        return error_set(loader->error,
                         "%s and %s are not parts of one report: compare them with --diff",
                         loader->origin->path, path);
    rankset_join(&loader->seen, ranks);
    loader->time = report->time;
    return true;
}

static bool load_file(struct loader *loader, const char *path, bool is_alone) {
    AUTO(buffer_release) struct buffer text = {0};
    struct error cause;
    struct stat status;
    if (!file_read(path, REPORT_BYTE_LIMIT, &text, loader->error))
        return false;
    AUTO(ids_release) file_node_list ids = {0};
    AUTO_REPORT struct report *report = parse_with_ids(text.data, text.size, &ids, &cause);
    if (!report)
        return error_set(loader->error, "cannot read %s: %s", path, cause.text);
    loader->origin->are_several = !is_alone && !check_fit(loader, report, path);
    if (loader->origin->are_several)
        return false;
    if (!loader->reports.count) {
        loader->origin->path = text_copy(path);
        loader->origin->nodes = ids;
        ids.items = NULL;
    }
    loader->origin->is_verbatim = !loader->reports.count && text.data[0] == '{' &&
                                  stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                                  !text_starts(path, "/dev/");
    *ARRAY_ADD(loader->reports) = TAKE(report);
    return true;
}

// A partial report beats none, so a file that cannot be read only leaves a note.
static bool load_parts(struct loader *loader, path_list files, bool is_alone) {
    size_t before = loader->reports.count, failed = 0;
    for (size_t i = 0; i < files.count; i++)
        failed += !load_file(loader, files.items[i], is_alone && files.count == 1);
    if (loader->reports.count <= before)
        return false;
    if (failed)
        report_note(loader->reports.items[before], "%zu of %zu files %s left out: %s.", failed,
                    files.count, failed == 1 ? "was" : "were", loader->error->text);
    return true;
}

static path_list list_report_files(const char *directory) {
    static const char *const graphs[] = {"atpMergedBT_line.dot", "atpMergedBT.dot", "*.dot"};
    path_list files = list_matching(directory, "report.json");
    AUTO(paths_release) path_list parts = list_matching(directory, PART_NAMES);
    ARRAY_EACH (part, parts)
        *ARRAY_ADD(files) = TAKE(*part);
    AUTO_FREE char *newest = files.count ? NULL : report_newest(directory, NULL);
    if (newest)
        return list_report_files(newest);
    for (size_t i = 0; !files.count && i < COUNT_OF(graphs); i++)
        files = list_matching(directory, graphs[i]);
    return files;
}

static bool is_readable_directory(const char *path) {
    DIR *directory = opendir(path);
    if (directory)
        closedir(directory);
    return directory != NULL;
}

bool report_load_finds_nothing(const char *path) {
    AUTO(paths_release) path_list files = list_report_files(path);
    return !files.count && is_readable_directory(path);
}

static bool load_path(struct loader *loader, const char *path, bool is_alone) {
    if (!is_readable_directory(path))
        return load_file(loader, path, is_alone);
    AUTO(paths_release) path_list files = list_report_files(path);
    if (!files.count)
        return error_set(loader->error, "there is no report in %s", path);
    if (files.count > 1 && text_ends(files.items[0], ".dot"))
        return error_set(loader->error, "there are %zu .dot files in %s: name one, such as %s",
                         files.count, path, files.items[0]);
    return load_parts(loader, files, is_alone);
}

static void loader_release(struct loader *loader) {
    ARRAY_EACH (report, loader->reports)
        report_destroy(report);
    free(loader->reports.items);
    rankset_release(&loader->seen);
}

struct report *report_load(char *const *paths, size_t count, struct origin *origin,
                           struct error *error) {
    AUTO(loader_release) struct loader loader = {.origin = origin, .error = error};
    *origin = (struct origin){0};
    for (size_t i = 0; i < count; i++)
        if (!load_path(&loader, paths[i], count == 1))
            return NULL;
    origin->files = loader.reports.count;
    if (!origin->files) {
        error_set(error, "no report was named");
        return NULL;
    }
    if (origin->files > 1) {
        ids_release(&origin->nodes);
        report_merge_all(loader.reports.items[0], loader.reports.items + 1, origin->files - 1);
        report_judge(loader.reports.items[0]);
    }
    return TAKE(loader.reports.items[0]);
}

void origin_release(struct origin *origin) {
    free(origin->path);
    ids_release(&origin->nodes);
    *origin = (struct origin){0};
}
