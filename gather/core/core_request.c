#include "gather/core/core_request.h"

#include <sys/resource.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/core/core_select.h"
#include "gather/core/core_write.h"
#include "tree-merge/analysis/wording.h"

uint64_t core_request_limit(pid_t pid) {
    struct rlimit limit;
    return prlimit(pid, RLIMIT_CORE, NULL, &limit) == 0 ? limit.rlim_cur : 0;
}

static bool write_core(const struct core_plan *plan, const struct target *target,
                       struct error *error) {
    uint64_t written,
        limit = plan->dying ? MIN(plan->limit, core_request_limit(target->pid)) : plan->limit;
    if (!plan->directory)
        return error_set(error, "the report directory cannot be written");
    if (!limit)
        return error_set(error, "%s is 0", plan->limit ? "ulimit -c" : "ATP_MAX_CORE_SIZE");
    AUTO_FREE char *path =
        text_format("%s/%s", plan->directory, core_file_name(plan->job_id, target->rank).text);
    return directory_make(plan->directory, error) &&
           core_write(target, path, limit, plan->deadline, &written, error);
}

void core_request_write(const struct core_plan *plan, const struct target *target,
                        struct report *part) {
    struct error error;
    if (rankset_has(plan->ranks, target->rank)) {
        if (write_core(plan, target, &error))
            rankset_add(&part->flags[RANK_CORED], target->rank);
        else
            report_note(part, "No core of rank %u: %s.", target->rank, error.text);
    }
    if (plan->dying && target_is_running(target))
        prlimit(target->pid, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL);
}

void core_request_write_live(const struct request *request, const struct settings *settings,
                             const struct target *target, nanos deadline, struct report *part) {
    AUTO_RANKSET rankset *ranks = NULL;
    if (!request->cores || !rankset_parse(request->cores, 0, &ranks, NULL) || !ranks)
        return;
    struct core_plan plan = {ranks,        request->core_directory,
                             part->job_id, settings->max_core_size / rankset_count(ranks),
                             false,        deadline};
    core_request_write(&plan, target, part);
}

void core_request_describe(const struct report *report, const char *place, bool with_failures,
                           struct buffer *out) {
    enum { SHOWN = 2 };
    const rankset *ranks = report->flags[RANK_CORED];
    AUTO_FREE char *safe = text_escape(place, "");
    if (ranks)
        buffer_format(out, "The %s of %s %s in %s.\n", agree(ranks, "core", "cores"),
                      ranks_phrase(ranks).text, agree(ranks, "is", "are"), safe);
    size_t failures = with_failures ? report->notes.count : 0;
    for (size_t i = 0; i < MIN(failures, SHOWN); i++)
        buffer_format(out, "%s\n", report->notes.items[i]);
    if (failures > SHOWN)
        buffer_format(out, "No core of %zu more either.\n", failures - SHOWN);
}
