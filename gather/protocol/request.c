#include "gather/protocol/request.h"

#include <unistd.h>

#include "common/hash_index.h"
#include "gather/protocol/json_message.h"
#include "tree-merge/model/intern.h"

#define SAMPLE_INTERVAL (50 * MILLISECOND)
#define SHORTEST_POLL_INTERVAL (250 * MILLISECOND)
// Limits on what is read, such that sums and products of these times cannot overflow.
#define LONGEST_INTERVAL (3600 * SECOND)
#define LONGEST_TIME (INT64_MAX / 100)
enum { MOST_SAMPLES = 100000 };

// clang-format off
const struct request_type request_types[REQUEST_KIND_COUNT] = {
    [REQUEST_CRASH] = {"crash", TRIGGER_CRASH,
        PART_STACKS,  DELIVER_REPORT,    WHILE_RANK_WAITS, EFFECT_FAILED,      .samples = 2},
    [REQUEST_ABORT] = {"abort", TRIGGER_ABORT,
        PART_STACKS,  DELIVER_REPORT,    WHILE_RANK_WAITS, EFFECT_FAILED,      .samples = 2},
    [REQUEST_EXIT] = {"exit", TRIGGER_EXIT,
        PART_STACKS,  DELIVER_REPORT,    WHILE_RANK_WAITS, EFFECT_FAILED,      .samples = 2},
    [REQUEST_KILLED] = {"killed", TRIGGER_KILLED,
        PART_STACKS,  DELIVER_REPORT,    WHILE_JOB_ENDS,   EFFECT_FAILED,      .samples = 1},
    [REQUEST_HOST_LOST] = {"host-lost", TRIGGER_KILLED,
        PART_STACKS,  DELIVER_REPORT,    WHILE_JOB_ENDS,   EFFECT_FAILED,      .samples = 1},
    [REQUEST_LAST_STACKS] = {"last-stacks", TRIGGER_KILLED,
        PART_STACKS,  DELIVER_IF_KILLED, WHILE_JOB_RUNS,   EFFECT_NONE,        .samples = 1,
        .avoids_pmix = true},
    [REQUEST_SIGTERM_PROBE] = {"sigterm-probe", TRIGGER_TERMINATED,
        PART_RANKS,   DELIVER_NOTHING,   WHILE_JOB_ENDS,   EFFECT_NONE,        .samples = 0},
    [REQUEST_SIGTERM] = {"sigterm", TRIGGER_TERMINATED,
        PART_STACKS,  DELIVER_REPORT,    WHILE_JOB_ENDS,   EFFECT_TERMINATING, .samples = 1},
    [REQUEST_SIGTERM_IF_STALLED] = {"sigterm-if-stalled", TRIGGER_TERMINATED,
        PART_STACKS,  DELIVER_REPORT,    WHILE_JOB_ENDS,   EFFECT_TERMINATING, .samples = 1,
        .only_if_stalled = true},
    [REQUEST_TIME_LIMIT] = {"time-limit", TRIGGER_REQUEST,
        PART_STACKS,  DELIVER_REPORT,    WHILE_JOB_RUNS,   EFFECT_NONE,        .samples = 3,
        .only_if_stalled = true, .avoids_pmix = true,
        .note = "The job has stalled, and is seconds from its time limit, when Slurm will kill it."},
    [REQUEST_SUPPRESS_FAILURE] = {"suppress-failure", TRIGGER_REQUEST,
        PART_NONE,    DELIVER_NOTHING,   WHILE_JOB_ENDS,   EFFECT_FAILED,      .samples = 0},
    [REQUEST_SUPPRESS_SIGTERM] = {"suppress-sigterm", TRIGGER_REQUEST,
        PART_NONE,    DELIVER_NOTHING,   WHILE_JOB_ENDS,   EFFECT_TERMINATING, .samples = 0},
    [REQUEST_HANG_PROBE] = {"hang-probe", TRIGGER_TIMEOUT,
        PART_RANKS,   DELIVER_NOTHING,   WHILE_JOB_RUNS,   EFFECT_NONE,        .avoids_pmix = true},
    [REQUEST_HANG] = {"hang", TRIGGER_TIMEOUT,
        PART_STACKS,  DELIVER_REPORT,    WHILE_JOB_RUNS,   EFFECT_NONE,        .samples = 3,
        .only_if_stalled = true},
    [REQUEST_DEADLOCK_PROBE] = {"deadlock-probe", TRIGGER_TIMEOUT,
        PART_STACKS,  DELIVER_NOTHING,   WHILE_JOB_RUNS,   EFFECT_NONE,        .samples = 2,
        .only_if_certain = true, .only_waiting = true, .avoids_pmix = true},
    [REQUEST_DEADLOCK] = {"deadlock", TRIGGER_TIMEOUT,
        PART_STACKS,  DELIVER_REPORT,    WHILE_JOB_RUNS,   EFFECT_NONE,        .samples = 3,
        .only_if_certain = true},
    [REQUEST_DUMP] = {"dump", TRIGGER_REQUEST,
        PART_STACKS,  DELIVER_REPORT,    WHILE_JOB_RUNS,   EFFECT_NONE,        .samples = 3},
    [REQUEST_SNAPSHOT] = {"snapshot", TRIGGER_REQUEST,
        PART_STACKS,  DELIVER_TO_CLIENT, WHILE_JOB_RUNS,   EFFECT_NONE,        .samples = 3},
    [REQUEST_PROFILE_START] = {"profile-start", TRIGGER_PROFILE,
        PART_RANKS,   DELIVER_TO_CLIENT, WHILE_JOB_RUNS,   EFFECT_NONE,        .samples = 0},
    [REQUEST_PROFILE_FETCH] = {"profile-fetch", TRIGGER_PROFILE,
        PART_PROFILE, DELIVER_TO_CLIENT, WHILE_JOB_RUNS,   EFFECT_NONE,        .samples = 0},
    [REQUEST_PROFILE_END] = {"profile-end", TRIGGER_PROFILE,
        PART_PROFILE, DELIVER_REPORT,    WHILE_JOB_RUNS,   EFFECT_NONE,        .avoids_pmix = true},
    [REQUEST_PROFILE_AT_FAILURE] = {"profile-at-failure", TRIGGER_PROFILE,
        PART_PROFILE, DELIVER_REPORT,    WHILE_JOB_ENDS,   EFFECT_FAILED,      .note = PROFILE_CUT_SHORT},
    [REQUEST_PROFILE_AT_SIGTERM] = {"profile-at-sigterm", TRIGGER_PROFILE,
        PART_PROFILE, DELIVER_REPORT,    WHILE_JOB_ENDS,   EFFECT_TERMINATING, .note = PROFILE_CUT_SHORT},
    [REQUEST_PROFILE_AT_LIMIT] = {"profile-at-limit", TRIGGER_PROFILE,
        PART_PROFILE, DELIVER_REPORT,    WHILE_JOB_RUNS,   EFFECT_NONE,        .avoids_pmix = true,
        .note = "The job is seconds from its time limit, so this is its profile up to now."},
    [REQUEST_CANCEL] = {"cancel", TRIGGER_REQUEST,
        PART_NONE,    DELIVER_NOTHING,   WHILE_JOB_RUNS,   EFFECT_NONE,        .avoids_pmix = true},
    [REQUEST_PING] = {"ping", TRIGGER_REQUEST,
        PART_RANKS,   DELIVER_NOTHING,   WHILE_JOB_RUNS,   EFFECT_NONE,        .avoids_pmix = true},
    [REQUEST_RELEASE] = {"release", TRIGGER_REQUEST,
        PART_RANKS,   DELIVER_TO_CLIENT, WHILE_JOB_RUNS,   EFFECT_RELEASED,    .samples = 0},
    [REQUEST_OVER] = {"over", TRIGGER_REQUEST,
        PART_NONE,    DELIVER_NOTHING,   WHILE_JOB_ENDS,   EFFECT_OVER,        .samples = 0},
};
// clang-format on

const char *const route_names[ROUTE_COUNT] = {[ROUTE_DIRECTORY] = "directory",
                                              [ROUTE_DIRECTORY_TREE] = "directory-tree",
                                              [ROUTE_PMIX] = "pmix"};

struct request request_make(enum request_kind kind, nanos budget) {
    return (struct request){.kind = kind,
                            .nonce = hash_mix(clock_wall(), getpid()) >> 1,
                            .time = clock_wall(),
                            .budget = budget,
                            .samples = request_types[kind].samples,
                            .interval = SAMPLE_INTERVAL};
}

struct request request_cancelling(const struct request *request) {
    struct request cancel = request_make(REQUEST_CANCEL, request->budget);
    cancel.nonce = request->nonce;
    return cancel;
}

nanos request_own_work(const struct request *request) {
    nanos sampling = request->samples * request->interval;
    return request->cores ? MAX(sampling, request->budget * 8 / 10) : sampling;
}

nanos request_values_time(const struct request *request) {
    return request->without_values ? 0 : (request->budget - request_own_work(request)) / 15;
}

rankset *request_lost_ranks(const struct request *request) {
    rankset *ranks = NULL;
    if (request->lost)
        rankset_parse(request->lost, 0, &ranks, NULL);
    return ranks;
}

bool request_is_interrupted_by(const struct request *current, const struct request *later) {
    enum request_effect effect = request_type(later)->effect;
    bool cancels = later->kind == REQUEST_CANCEL && later->nonce == current->nonce;
    return request_type(current)->setting == WHILE_JOB_RUNS &&
           (cancels || effect == EFFECT_FAILED || effect == EFFECT_TERMINATING);
}

void request_encode(const struct request *request, struct buffer *out) {
    message_write(json_pack("{ss si sI sI sI ss si si sI sI sb sb sb ss* ss* ss* ss*}", "kind",
                            request_type(request)->name, "number", request->number, "nonce",
                            (json_int_t)request->nonce, "time", (json_int_t)request->time, "budget",
                            (json_int_t)request->budget, "route", route_names[request->route],
                            "collector", request->collector, "samples", request->samples,
                            "interval", (json_int_t)request->interval, "duration",
                            (json_int_t)request->duration, "kill", request->kill, "relayed",
                            request->relayed, "without_values", request->without_values, "cores",
                            request->cores, "core_directory", request->core_directory, "lost",
                            request->lost, "counters", request->counters),
                  out);
}

static enum request_kind kind_named(const char *name) {
    enum request_kind kind = 0;
    while (kind < REQUEST_KIND_COUNT && text_order(name, request_types[kind].name) != 0)
        kind++;
    return kind;
}

bool request_decode(const struct buffer *text, struct request *request) {
    json_auto_t *object = json_loadb(text->data, text->size, 0, NULL);
    enum request_kind kind = kind_named(message_text(object, "kind"));
    enum route route = message_choice(object, "route", route_names, ROUTE_COUNT);
    if (!message_is_ours(object) || kind == REQUEST_KIND_COUNT || route == ROUTE_COUNT)
        return false;
    *request = (struct request){.kind = kind,
                                .number = message_number(object, "number", INT32_MAX),
                                .nonce = message_number(object, "nonce", INT64_MAX),
                                .time = message_number(object, "time", INT64_MAX / 2),
                                .budget = message_number(object, "budget", LONGEST_TIME),
                                .route = route,
                                .collector = message_number(object, "collector", RANK_LIMIT),
                                .samples = message_number(object, "samples", MOST_SAMPLES),
                                .interval = message_number(object, "interval", LONGEST_INTERVAL),
                                .duration = message_number(object, "duration", LONGEST_TIME),
                                .lost = intern(message_text(object, "lost")),
                                .counters = intern(message_text(object, "counters")),
                                .kill = message_flag(object, "kill"),
                                .relayed = message_flag(object, "relayed"),
                                .without_values = message_flag(object, "without_values"),
                                .cores = intern(message_text(object, "cores")),
                                .core_directory = intern(message_text(object, "core_directory"))};
    return true;
}

struct short_string request_key(const char *name, uint32_t number) {
    return short_format("%s.%u", name, number);
}

bool request_broadcast(const struct job_dir *dir, const struct request *request) {
    AUTO(buffer_release) struct buffer text = {0};
    request_encode(request, &text);
    return job_dir_put(dir, request_key(REQUEST_KEY, request->number).text, &text, FILE_ONCE);
}

uint32_t request_next_number(const struct job_dir *dir) {
    number_list numbers = job_dir_numbers(dir, REQUEST_KEY ".");
    uint32_t next = 1;
    ARRAY_EACH (number, numbers)
        next = MAX(next, *number + 1);
    free(numbers.items);
    return next;
}

enum request_poll request_poll(const struct job_dir *dir, uint32_t number,
                               struct request *request) {
    AUTO(buffer_release) struct buffer text = {0};
    if (!job_dir_get(dir, request_key(REQUEST_KEY, number).text, &text))
        return POLL_NOTHING;
    return request_decode(&text, request) && request->number == number ? POLL_FOUND : POLL_UNKNOWN;
}

nanos request_poll_interval(uint32_t hosts) {
    return MAX(SHORTEST_POLL_INTERVAL, hosts * SECOND / POLLS_PER_SECOND);
}
