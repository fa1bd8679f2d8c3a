#include "gather/host/time_limit.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/log.h"
#include "gather/launcher/scheduler.h"

#define END_FILE "end"
// The scheduler's time when this file was written. Its age gives the rest.
#define CLOCK_FILE "scheduler-clock"
// No limit is under a minute, and short jobs need not bother the scheduler.
#define FIRST_QUERY (15 * SECOND)
#define QUERY_INTERVAL (3600 * SECOND)
#define CHECK_INTERVAL (5 * SECOND)
#define QUERY_TIME (60 * SECOND)
// Schedulers look at limits about twice a minute, and a site may allow some more time. Much later
// than that, the limit must have been raised.
#define EARLIEST_SIGNAL (-5 * SECOND)
#define LATEST_SIGNAL (900 * SECOND)

static void write_time(const struct job_dir *dir, const char *name, nanos time) {
    AUTO(buffer_release) struct buffer text = {0};
    buffer_format(&text, "%" PRId64, time / SECOND);
    job_dir_put(dir, name, &text, FILE_REPLACE);
}

static bool read_time(const struct job_dir *dir, const char *name, nanos *time) {
    AUTO(buffer_release) struct buffer text = {0};
    uint64_t seconds;
    if (!job_dir_get(dir, name, &text) || !text_number(text.data, UINT32_MAX, &seconds))
        return false;
    *time = (nanos)seconds * SECOND;
    return true;
}

// The clock is read only once, since a job that has been suspended since would give a wrong time.
static void query(const struct launch *launch, const struct job_dir *dir) {
    nanos end, now;
    descriptors_close_others(-1, -1);
    if (!scheduler_end_time(launch, clock_now() + QUERY_TIME, &end)) {
        log_line("the scheduler gave no time limit");
        return;
    }
    write_time(dir, END_FILE, end);
    if (job_dir_get(dir, CLOCK_FILE, NULL) ||
        !scheduler_clock(launch, clock_now() + QUERY_TIME, &now))
        return;
    write_time(dir, CLOCK_FILE, now);
    log_line("the scheduler's clock is %+" PRId64 " s from this host's",
             (now - clock_wall()) / SECOND);
}

static bool is_answer_removed(struct time_limit *limit, const struct job_dir *dir) {
    if (clock_now() < limit->next_check)
        return false;
    limit->next_check = clock_now() + CHECK_INTERVAL;
    bool had_answer = limit->has_answer;
    limit->has_answer = job_dir_get(dir, END_FILE, NULL);
    return had_answer && !limit->has_answer;
}

void time_limit_tend(struct time_limit *limit, const struct launch *launch,
                     const struct job_dir *dir) {
    if (!limit->next_query)
        limit->next_query = limit->next_check = clock_now() + FIRST_QUERY;
    if (launch->scheduler == SCHEDULER_NONE ||
        (!is_answer_removed(limit, dir) && clock_now() < limit->next_query))
        return;
    limit->next_query = clock_now() + QUERY_INTERVAL;
    if (fork() == 0) {
        query(launch, dir);
        _exit(EXIT_SUCCESS);
    }
}

static nanos scheduler_now(const struct job_dir *dir) {
    nanos then, age;
    bool is_known = read_time(dir, CLOCK_FILE, &then) && job_dir_age(dir, CLOCK_FILE, &age);
    return is_known ? then + age : clock_wall();
}

bool time_limit_is_reached(const struct job_dir *dir) {
    nanos end;
    if (!scheduler_stated_end_time(&end) && !read_time(dir, END_FILE, &end))
        return false;
    nanos overdue = scheduler_now(dir) - end;
    return overdue > EARLIEST_SIGNAL && overdue < LATEST_SIGNAL;
}
