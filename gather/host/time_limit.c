#include "gather/host/time_limit.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/log.h"
#include "gather/launcher/scheduler.h"

#define END_FILE "end"
// No limit is under a minute, and short jobs need not bother the scheduler.
#define FIRST_QUERY (15 * SECOND)
#define QUERY_INTERVAL (3600 * SECOND)
#define QUERY_TIME (60 * SECOND)
// Schedulers look at limits about twice a minute, and a site may allow some more time. Much later
// than that, the limit must have been raised.
#define EARLIEST_SIGNAL (-5 * SECOND)
#define LATEST_SIGNAL (900 * SECOND)

static void query(const struct launch *launch, const struct job_dir *dir) {
    AUTO(buffer_release) struct buffer text = {0};
    nanos end;
    descriptors_close_others(-1, -1);
    if (!scheduler_end_time(launch, clock_now() + QUERY_TIME, &end)) {
        log_line("the scheduler gave no time limit");
        return;
    }
    buffer_format(&text, "%" PRId64, end / SECOND);
    job_dir_put(dir, END_FILE, &text, FILE_REPLACE);
}

void time_limit_tend(struct time_limit *limit, const struct launch *launch,
                     const struct job_dir *dir) {
    nanos end;
    if (!limit->next_query)
        limit->next_query = clock_now() + FIRST_QUERY;
    if (clock_now() < limit->next_query)
        return;
    limit->next_query = clock_now() + QUERY_INTERVAL;
    if (launch->scheduler == SCHEDULER_NONE || scheduler_stated_end_time(&end))
        return;
    if (fork() == 0) {
        query(launch, dir);
        _exit(EXIT_SUCCESS);
    }
}

static bool read_end(const struct job_dir *dir, nanos *end) {
    AUTO(buffer_release) struct buffer text = {0};
    uint64_t seconds;
    if (!job_dir_get(dir, END_FILE, &text) || !text_number(text.data, UINT32_MAX, &seconds))
        return false;
    *end = (nanos)seconds * SECOND;
    return true;
}

bool time_limit_is_reached(const struct job_dir *dir) {
    nanos end;
    if (!scheduler_stated_end_time(&end) && !read_end(dir, &end))
        return false;
    nanos overdue = clock_wall() - end;
    return overdue > EARLIEST_SIGNAL && overdue < LATEST_SIGNAL;
}
