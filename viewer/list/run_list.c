#include "viewer/list/run_list.h"

#include <sys/stat.h>
#include <unistd.h>

#include "tree-merge/analysis/failure_hint.h"
#include "tree-merge/analysis/signature.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/storage/report_load.h"
#include "viewer/list/find_reports.h"

// Messages that do not arrive have suspects at both ends, of which one host may be common to all.
static const char *host_of_suspects(const struct report *report) {
    ARRAY_EACH (cause, report->causes)
        ARRAY_EACH (claim, cause->claims)
            if (claim->kind == CLAIM_HOSTS && claim->object && !claim->detail)
                return claim->object;
    const struct host *host =
        report->suspects ? report_host_of(report, rankset_first(report->suspects)) : NULL;
    return host && rankset_covers(host->ranks, report->suspects) ? host->name : NULL;
}

static void add_run(void *context, const char *path, const struct report *report) {
    struct run_list *list = context;
    *ARRAY_ADD(list->runs) = (struct listed_run){.path = text_copy(path),
                                                 .signature = report->signature,
                                                 .job_id = report->job_id,
                                                 .command = report->command,
                                                 .host = host_of_suspects(report),
                                                 .run = report->run,
                                                 .time = report->time,
                                                 .size = report->size};
    ARRAY_EACH (host, report->hosts) {
        list->first_host = list->first_host ? list->first_host : host->name;
        list->has_several_hosts |= host->name != list->first_host;
    }
}

static void add_error(void *context, const struct error *error) {
    struct run_list *list = context;
    if (!list->unreadable++)
        list->first_error = intern(error->text);
}

static int order_runs(const void *left, const void *right) {
    const struct listed_run *a = left, *b = right;
    int order = text_order(a->signature, b->signature);
    order = order ? order : ORDER(b->time, a->time);
    order = order ? order : text_order(a->job_id, b->job_id);
    return order ? order : strverscmp(a->path, b->path);
}

static bool is_same_incident(const struct listed_run *a, const struct listed_run *b) {
    return a->signature == b->signature && a->time == b->time && a->job_id == b->job_id;
}

static bool is_same_file(const char *path, const char *other) {
    struct stat one, two;
    return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
           one.st_ino == two.st_ino;
}

// One of the paths may lie under another.
static void drop_repeated_runs(struct run_list *list) {
    size_t kept = 0;
    ARRAY_EACH (run, list->runs) {
        const struct listed_run *last = kept ? &list->runs.items[kept - 1] : NULL;
        if (last && is_same_incident(last, run) && is_same_file(last->path, run->path))
            free(run->path);
        else
            list->runs.items[kept++] = *run;
    }
    list->runs.count = kept;
}

static int order_names(const void *a, const void *b) {
    return text_order(*(const char *const *)a, *(const char *const *)b);
}

// It says nothing of a host if no run has used another.
static struct recurring_host find_recurring_host(const struct run_list *list,
                                                 const struct listed_run *runs, size_t count) {
    enum { FEWEST_RUNS = 3, RAREST_SHARE = 3 };
    AUTO_FREE const char **names = NEW(const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        names[i] = runs[i].host;
    qsort(names, count, sizeof *names, order_names);
    struct recurring_host most = {0};
    for (size_t i = 0, streak = 0; i < count; i++) {
        streak = i && names[i] == names[i - 1] ? streak + 1 : 1;
        if (names[i] && streak > most.runs)
            most = (struct recurring_host){names[i], streak};
    }
    bool stands_out = most.runs >= FEWEST_RUNS && most.runs * RAREST_SHARE > count;
    return stands_out && list->has_several_hosts ? most : (struct recurring_host){0};
}

static const char *reason_of(const struct report *report) {
    const struct failure *failure = report_leading_failure(report);
    if (!failure)
        return report->suspects ? report->verdict : NULL;
    if (failure_message_tells(failure))
        return failure->message;
    return failure_hint(report, failure) ?: failure->cause;
}

static void describe_group(struct run_group *group) {
    struct origin origin;
    struct error error;
    AUTO_REPORT struct report *newest = report_load(&group->runs->path, 1, &origin, &error);
    origin_release(&origin);
    group->title = newest ? signature_title(newest) : intern(error.text);
    group->message = newest ? reason_of(newest) : NULL;
}

static int order_groups(const void *left, const void *right) {
    const struct run_group *a = left, *b = right;
    int order = ORDER(b->count, a->count);
    order = order ? order : ORDER(b->runs->time, a->runs->time);
    return order ? order : text_order(a->runs->signature, b->runs->signature);
}

static void form_groups(struct run_list *list) {
    ARRAY_EACH (run, list->runs) {
        if (run == list->runs.items || run->signature != run[-1].signature)
            ARRAY_ADD(list->groups)->runs = run;
        list->groups.items[list->groups.count - 1].count++;
    }
    ARRAY_EACH (group, list->groups) {
        describe_group(group);
        group->host = find_recurring_host(list, group->runs, group->count);
    }
    ARRAY_SORT(list->groups, order_groups);
    if (list->groups.count > 1)
        list->host = find_recurring_host(list, list->runs.items, list->runs.count);
}

bool run_list_read(struct run_list *list, char *const *paths, size_t count, struct error *error) {
    char *usual[] = {".", getenv("ATP_OUTPUT_DIR")};
    if (!count) {
        paths = usual;
        count = usual[1] && access(usual[1], F_OK) == 0 ? 2 : 1;
    }
    *list = (struct run_list){0};
    if (!find_reports(paths, count, (struct report_visitor){add_run, add_error, list}, error))
        return false;
    ARRAY_SORT(list->runs, order_runs);
    if (count > 1)
        drop_repeated_runs(list);
    form_groups(list);
    return true;
}

void run_list_release(struct run_list *list) {
    ARRAY_EACH (run, list->runs)
        free(run->path);
    free(list->runs.items);
    free(list->groups.items);
    *list = (struct run_list){0};
}
