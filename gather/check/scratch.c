#include "gather/check/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"
#include "common/subprocess.h"

#define FILE_SERVER_PATIENCE (20 * SECOND)
#define AGENT_PATIENCE (10 * SECOND)
#define AGENT_POLL (100 * MILLISECOND)
#define ORIGIN_FILE ".origin"
#define VISITOR_PREFIX ".visitor."

enum { OPEN_FOLDERS = 8, REPORT_LIMIT = 64 << 20 };

// The number that `function` prints in a process of its own, or `otherwise`.
static int ask(void (*function)(const void *), const void *argument, int otherwise) {
    AUTO_FREE char *answer =
        subprocess_function_output(function, argument, clock_now() + FILE_SERVER_PATIENCE);
    uint64_t number;
    return text_number(answer, INT32_MAX, &number) ? (int)number : otherwise;
}

// Returns 0 or the error.
static int leave_file(const char *folder, const char *name) {
    AUTO_FREE char *file = text_format("%s/%s", folder, name);
    return directory_make(folder, NULL) && file_publish(file, "", 0, FILE_REPLACE, NULL) ? 0
                                                                                         : errno;
}

static void create(const void *path) {
    AUTO_FREE char *copy = text_copy(path);
    int absent = 0;
    for (char *parent = dirname(copy); access(parent, F_OK) != 0 && errno == ENOENT;
         parent = dirname(parent))
        absent++;
    leave_file(path, ORIGIN_FILE);
    printf("%d", absent);
}

int scratch_create(const char *path) {
    return ask(create, path, 0);
}

static void visit(const void *path) {
    printf("%d",
           leave_file(path, short_format(VISITOR_PREFIX "%s.%d", proc_host_name(), getpid()).text));
}

static void look_for_origin(const void *path) {
    AUTO_FREE char *file = text_format("%s/" ORIGIN_FILE, (const char *)path);
    printf("%d", access(file, F_OK) == 0);
}

struct scratch_access scratch_visit(const char *path) {
    int error = ask(visit, path, ETIMEDOUT);
    return (struct scratch_access){error != ETIMEDOUT && ask(look_for_origin, path, false), error};
}

static unsigned count_entries(const char *path, const char *pattern) {
    unsigned count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0;
    closedir(folder);
    return count;
}

static void count_visitors(const void *path) {
    printf("%u", count_entries(path, VISITOR_PREFIX "*"));
}

unsigned scratch_visitors(const char *path) {
    return ask(count_visitors, path, 0);
}

// Whatever else is in the folder has a hidden name.
static void await_agents(const void *path) {
    nanos deadline = clock_now() + AGENT_PATIENCE;
    while (count_entries(path, "*") && clock_now() < deadline)
        clock_pause(AGENT_POLL);
}

void scratch_await_agents(const char *path) {
    ask(await_agents, path, 0);
}

struct removal {
    const char *path;
    int parents;
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    remove(path);
    return 0;
}

static void remove_tree(const void *argument) {
    const struct removal *removal = argument;
    nftw(removal->path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    AUTO_FREE char *copy = text_copy(removal->path);
    char *parent = dirname(copy);
    for (int left = removal->parents; left > 0 && rmdir(parent) == 0; left--)
        parent = dirname(parent);
}

void scratch_remove(const char *path, int parents) {
    if (text_starts(text_basename(path), SCRATCH_PREFIX))
        ask(remove_tree, &(struct removal){path, parents}, 0);
}

static int print_if_report(const char *path, const struct stat *status, int kind,
                           struct FTW *place) {
    AUTO(buffer_release) struct buffer text = {0};
    if (strcmp(path + place->base, "report.json") == 0 &&
        file_read(path, REPORT_LIMIT, &text, NULL) && text.size)
        printf("%s" REPORT_END, text.data);
    return 0;
}

static void print_reports(const void *folder) {
    nftw(folder, print_if_report, OPEN_FOLDERS, FTW_PHYS);
}

char *scratch_read_reports(const char *path, const char *job) {
    AUTO_FREE char *folder = text_format("%s/%s", path, job);
    return subprocess_function_output(print_reports, folder, clock_now() + FILE_SERVER_PATIENCE);
}
