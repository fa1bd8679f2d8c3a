#include "gather/host/time_limit.h"

#include <errno.h>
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
// Before the limit: for learning that it has been raised, and for a report. And after it.
#define LAST_QUERY_LEAD (30 * SECOND)
#define REPORT_LEAD (10 * SECOND)
#define USUAL_DELAY (30 * SECOND)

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

// It is read only once, since a job that has been suspended since would give a wrong time.
static void query_clock(const struct launch *launch, const struct job_dir *dir) {
    nanos now;
    if (job_dir_get(dir, CLOCK_FILE, NULL) ||
        !scheduler_clock(launch, clock_now() + QUERY_TIME, &now))
        return;
    write_time(dir, CLOCK_FILE, now);
    log_line("the scheduler's clock is %+" PRId64 " s from this host's",
             (now - clock_wall()) / SECOND);
}

static void query(const struct launch *launch, const struct job_dir *dir) {
    nanos end;
    descriptors_close_others(-1, -1);
    bool has_limit = scheduler_end_time(launch, clock_now() + QUERY_TIME, &end);
    if (has_limit || scheduler_stated_end_time(&end))
        query_clock(launch, dir);
    if (has_limit)
        write_time(dir, END_FILE, end);
    else
        log_line("the scheduler gave no time limit");
}

static nanos scheduler_now(const struct job_dir *dir) {
    nanos then, age;
    bool is_known = read_time(dir, CLOCK_FILE, &then) && job_dir_age(dir, CLOCK_FILE, &age);
    return is_known ? then + age : clock_wall();
}

static void take_answer(struct time_limit *limit, const struct job_dir *dir) {
    nanos end = 0, now = clock_now();
    limit->next_check = now + CHECK_INTERVAL;
    if (!read_time(dir, END_FILE, &end) && limit->end && errno == ENOENT)
        limit->next_query = now; // someone has removed it
    if (end && end != limit->end) {
        limit->due = now + end - scheduler_now(dir);
        log_line("the time limit is in %" PRId64 " s", (limit->due - now) / SECOND);
    }
    limit->end = end;
    if (end && now < limit->due - LAST_QUERY_LEAD)
        limit->next_query = MIN(limit->next_query, limit->due - LAST_QUERY_LEAD);
}

void time_limit_tend(struct time_limit *limit, const struct launch *launch,
                     const struct job_dir *dir) {
    if (launch->scheduler == SCHEDULER_NONE)
        return;
    if (!limit->next_query)
        limit->next_query = limit->next_check = clock_now() + FIRST_QUERY;
    if (clock_now() >= limit->next_check)
        take_answer(limit, dir);
    if (clock_now() < limit->next_query)
        return;
    limit->next_query = clock_now() + QUERY_INTERVAL;
    if (fork() == 0) {
        query(launch, dir);
        _exit(EXIT_SUCCESS);
    }
}

bool time_limit_is_near(const struct time_limit *limit) {
    nanos overdue = clock_now() - limit->due;
    return limit->end && overdue > -REPORT_LEAD && overdue < USUAL_DELAY;
}

static bool is_time_for_signal(const struct job_dir *dir, nanos end) {
    nanos overdue = scheduler_now(dir) - end;
    return overdue > EARLIEST_SIGNAL && overdue < LATEST_SIGNAL;
}

bool time_limit_is_reached(const struct job_dir *dir) {
    nanos end;
    return (scheduler_stated_end_time(&end) && is_time_for_signal(dir, end)) ||
           (read_time(dir, END_FILE, &end) && is_time_for_signal(dir, end));
}
