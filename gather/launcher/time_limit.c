#include "gather/launcher/time_limit.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "gather/protocol/unix_socket.h"

#define END_FILE "end"
#define END_VARIABLE "SLURM_JOB_END_TIME"
// No limit is under a minute, and short jobs need not bother the controller.
#define FIRST_QUERY (15 * SECOND)
#define QUERY_INTERVAL (3600 * SECOND)

static void query(uint64_t job, const struct job_dir *dir) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    descriptors_close_others(-1, -1);
    alarm(60);
    setenv("SLURM_TIME_FORMAT", "%s", true);
    FILE *answer = popen(short_format("squeue -h -o %%e -j %" PRIu64, job).text, "r");
    char line[64];
    if (answer && fgets(line, sizeof line, answer))
        job_dir_put(dir, END_FILE, &(struct buffer){line, strcspn(line, "\n"), 0}, FILE_REPLACE);
}

void time_limit_tend(struct time_limit *limit, const struct job_dir *dir) {
    uint64_t job;
    if (!limit->next_query)
        limit->next_query = clock_now() + FIRST_QUERY;
    if (clock_now() < limit->next_query)
        return;
    limit->next_query = clock_now() + QUERY_INTERVAL;
    if (!getenv(END_VARIABLE) && text_number(getenv("SLURM_JOB_ID"), UINT32_MAX, &job) &&
        fork() == 0) {
        query(job, dir);
        _exit(EXIT_SUCCESS);
    }
}

// Slurm looks at limits twice a minute, and a site may allow some more time. Much later than
// that, the limit must have been raised.
bool time_limit_is_reached(const struct job_dir *dir) {
    AUTO(buffer_release) struct buffer text = {0};
    uint64_t end;
    if (!text_number(getenv(END_VARIABLE), UINT32_MAX, &end) &&
        !(job_dir_get(dir, END_FILE, &text) && text_number(text.data, UINT32_MAX, &end)))
        return false;
    nanos overdue = clock_wall() - (nanos)end * SECOND;
    return overdue > -5 * SECOND && overdue < 900 * SECOND;
}
