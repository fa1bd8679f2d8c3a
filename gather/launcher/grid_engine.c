// Grid Engine, through its commands: qstat, qconf, qdel and qrsh. It has no launcher of its own, so
// its jobs are listed whole. Task 3 of array 4711 is called 4711_3.
#include <stdio.h>
#include <time.h>

#include "common/duration.h"
#include "gather/launcher/scheduler.h"
#include "tree-merge/model/intern.h"

#define ANSWER_TIME (10 * SECOND)
#define DIGITS "0123456789"
// Or qstat cuts QUEUE@HOST at 30 characters. With -1, for "as wide as needed", 8.1.9 crashes.
#define QUEUE_COLUMN "SGE_LONG_QNAMES=320"

enum { WORD_LIMIT = 12 };
// The words of a job's line. Its queue follows, and in an array the task comes last.
enum { JOB_WORD, NAME_WORD = 2, DATE_WORD = 5, TIME_WORD, FIRST_QUEUE_WORD };

// The slots that one job has on one host. Strings are interned.
struct share {
    const char *job, *name, *host;
    const char *environment; // the parallel one, or NULL
    nanos started, limit;    // the limit is 0 if the job has asked for none
    unsigned slots;          // for tasks that qrsh starts
};
typedef ARRAY(struct share) share_list;

struct words {
    const char *items[WORD_LIMIT];
    size_t count;
};

static struct words split(char *line) {
    struct words words = {.count = 0};
    for (char *word; words.count < WORD_LIMIT && (word = strsep(&line, " "));)
        if (*word)
            words.items[words.count++] = word;
    return words;
}

static bool is_number(const char *word) {
    return *word && !word[strspn(word, DIGITS)];
}

// "JOB PRIORITY NAME USER STATE DATE TIME QUEUE@HOST MASTER|SLAVE [TASK]"
static bool read_job(const struct words *words, struct share *share) {
    struct tm local = {.tm_isdst = -1};
    if (words->count <= FIRST_QUEUE_WORD || !is_number(words->items[JOB_WORD]) ||
        !strptime(words->items[DATE_WORD], "%m/%d/%Y", &local) ||
        !strptime(words->items[TIME_WORD], "%T", &local))
        return false;
    const char *at = strchr(words->items[FIRST_QUEUE_WORD], '@'), *job = words->items[JOB_WORD];
    const char *last = words->items[words->count - 1];
    *share =
        (struct share){.job = is_number(last) ? intern_format("%s_%s", job, last) : intern(job),
                       .name = intern(words->items[NAME_WORD]),
                       .host = at ? intern(at + 1) : NULL,
                       .started = MIN(MAX(mktime(&local), 0), UINT32_MAX) * SECOND};
    return at != NULL;
}

// The job's line is followed by one for each further slot, and by what it has asked for.
static void read_details(const struct words *words, struct share *share) {
    if (words->count > 2 && strcmp(words->items[0], "Granted") == 0 &&
        strcmp(words->items[1], "PE:") == 0)
        share->environment = intern(words->items[2]);
    if (words->count > 2 && strcmp(words->items[1], "jobname:") == 0)
        share->name = intern(words->items[2]);
    for (size_t i = 0; i < words->count; i++) {
        share->slots +=
            i > 0 && strchr(words->items[i - 1], '@') && !strcmp(words->items[i], "SLAVE");
        if (text_starts(words->items[i], "h_rt="))
            duration_parse(words->items[i] + strlen("h_rt="), SECOND, &share->limit, NULL);
    }
}

// Of the user's running jobs. The caller frees the items.
static share_list find_shares(nanos deadline) {
    AUTO_FREE char *table =
        subprocess_output((const char *[]){"/usr/bin/env", QUEUE_COLUMN, "qstat", "-s", "r", "-g",
                                           "t", "-r", "-u", "$user", NULL},
                          deadline);
    share_list shares = {0};
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        struct words words = split(line);
        struct share share;
        if (read_job(&words, &share))
            *ARRAY_ADD(shares) = share;
        if (shares.count)
            read_details(&words, &shares.items[shares.count - 1]);
    }
    return shares;
}

static share_list shares_of(const char *job, nanos deadline) {
    share_list shares = find_shares(deadline);
    size_t kept = 0;
    ARRAY_EACH (share, shares)
        if (strcmp(share->job, job) == 0)
            shares.items[kept++] = *share;
    shares.count = kept;
    return shares;
}

static bool is_listed(const scheduler_entry_list *entries, const char *job) {
    ARRAY_EACH (entry, *entries)
        if (strcmp(entry->launch.id, job) == 0)
            return true;
    return false;
}

static void list(scheduler_entry_list *entries) {
    share_list shares = find_shares(clock_now() + ANSWER_TIME);
    ARRAY_EACH (share, shares) {
        struct scheduler_entry entry = {
            {.scheduler = SCHEDULER_GRID_ENGINE}, share->name, share->started};
        snprintf(entry.launch.id, sizeof entry.launch.id, "%s", share->job);
        snprintf(entry.launch.scheduler_job, sizeof entry.launch.scheduler_job, "%s", share->job);
        if (!is_listed(entries, entry.launch.id))
            *ARRAY_ADD(*entries) = entry;
    }
    free(shares.items);
}

static char *hosts(const char *job) {
    share_list shares = shares_of(job, clock_now() + ANSWER_TIME);
    struct buffer lines = {0};
    ARRAY_EACH (share, shares)
        buffer_format(&lines, "%s\n", share->host);
    free(shares.items);
    return buffer_take(&lines);
}

// It calls the task of an array 4711.3.
static void cancel(const char *job) {
    struct short_string name = short_format("%s", job);
    char *task = strchr(name.text, '_');
    if (task)
        *task = '.';
    free(subprocess_output((const char *[]){"qdel", name.text, NULL}, clock_now() + ANSWER_TIME));
}

static char *end_time(const char *job, nanos deadline) {
    share_list shares = shares_of(job, deadline);
    long long end = 0;
    ARRAY_EACH (share, shares)
        end = share->limit ? share->started / SECOND + share->limit / SECOND : end;
    free(shares.items);
    return end ? text_format("%lld", end) : NULL;
}

static bool controls_tasks(const char *environment) {
    AUTO_FREE char *settings = subprocess_output(
        (const char *[]){"qconf", "-sp", environment, NULL}, clock_now() + ANSWER_TIME);
    char *line = strstr(settings, "\ncontrol_slaves ");
    struct words words = split(line ? strsep(&(char *){line + 1}, "\n") : NULL);
    return words.count == 2 && strcmp(words.items[1], "TRUE") == 0;
}

// Each task takes a slot, and the launcher's daemon has one. Where none is left, ssh must do.
static bool has_room_for_tasks(const char *job) {
    share_list shares = shares_of(job, clock_now() + ANSWER_TIME);
    const char *environment = NULL;
    bool has_room = true;
    ARRAY_EACH (share, shares) {
        environment = share->environment ? share->environment : environment;
        has_room &= share->slots > 1;
    }
    free(shares.items);
    return has_room && environment && controls_tasks(environment);
}

// The last answer is kept, since each of the job's hosts needs it.
static bool qrsh_can_enter(const char *job) {
    static const char *asked;
    static bool answer;
    if (*job && intern(job) != asked) {
        asked = intern(job);
        answer = has_room_for_tasks(job);
    }
    return *job && answer;
}

// It learns the job only from these variables, and gives a task no terminal.
static void add_qrsh_options(command_line *line, const char *job, const char *host, bool terminal) {
    const char *task = strchr(job, '_');
    setenv("JOB_ID", short_format("%.*s", (int)strspn(job, DIGITS), job).text, true);
    setenv("SGE_TASK_ID", task ? task + 1 : "undefined", true);
    command_line_add_all(line, (const char *[]){"-inherit", "-noshell", host, NULL});
}

const struct scheduler_driver grid_engine_driver = {
    .program = "qconf", // PBS has a qstat too
    .list = list,
    .hosts = hosts,
    .cancel = cancel,
    .end_time = end_time,
    .shell = "qrsh",
    .shell_can_enter = qrsh_can_enter,
    .add_shell_options = add_qrsh_options,
};
