#include "gather/protocol/request.h"

#include <unistd.h>

#include "common/memory.h"
#include "gather/protocol/json_message.h"
#include "gather/transport/kvs.h"
#include "tree-merge/model/intern.h"

struct request request_make(enum trigger trigger, nanos budget) {
    return (struct request){.nonce = hash_mix(clock_wall(), getpid()) >> 1,
                            .trigger = trigger,
                            .time = clock_wall(),
                            .budget = budget,
                            .samples = 2,
                            .interval = 50 * MILLISECOND};
}

nanos request_own_work(const struct request *request) {
    nanos sampling = MIN(request->samples, 100000) * request->interval;
    return request->cores ? MAX(sampling, request->budget * 8 / 10) : sampling;
}

void request_encode(const struct request *request, struct buffer *out) {
    message_write(json_pack("{si sI ss sI sI sb si si sI si sb sb sb ss* ss* sI}", "number",
                            request->number, "nonce", (json_int_t)request->nonce, "trigger",
                            trigger_name(request->trigger), "time", (json_int_t)request->time,
                            "budget", (json_int_t)request->budget, "pmix", request->via_pmix,
                            "collector", request->collector, "samples", request->samples,
                            "interval", (json_int_t)request->interval, "purpose", request->purpose,
                            "if_stalled", request->if_stalled, "kill", request->kill, "by_agent",
                            request->by_agent, "cores", request->cores, "core_directory",
                            request->core_directory, "duration", (json_int_t)request->duration),
                  out);
}

bool request_decode(const struct buffer *text, struct request *request) {
    json_t *object = json_loadb(text->data, text->size, 0, NULL);
    enum trigger trigger;
    bool valid =
        message_text(object, "trigger") && trigger_parse(message_text(object, "trigger"), &trigger);
    if (valid)
        *request =
            (struct request){.purpose = message_number(object, "purpose", PURPOSE_COUNT - 1),
                             .number = message_number(object, "number", INT32_MAX),
                             .nonce = message_number(object, "nonce", INT64_MAX),
                             .trigger = trigger,
                             .time = message_number(object, "time", INT64_MAX / 2),
                             .budget = message_number(object, "budget", INT64_MAX / 100),
                             .via_pmix = message_flag(object, "pmix"),
                             .collector = message_number(object, "collector", RANK_LIMIT),
                             .samples = message_number(object, "samples", INT32_MAX),
                             .interval = message_number(object, "interval", 3600 * SECOND),
                             .duration = message_number(object, "duration", INT64_MAX / 100),
                             .if_stalled = message_flag(object, "if_stalled"),
                             .kill = message_flag(object, "kill"),
                             .by_agent = message_flag(object, "by_agent"),
                             .cores = intern(message_text(object, "cores")),
                             .core_directory = intern(message_text(object, "core_directory"))};
    json_decref(object);
    return valid;
}

bool request_ring(const struct job_dir *dir, const struct request *request) {
    AUTO(buffer_release) struct buffer text = {0};
    request_encode(request, &text);
    return job_dir_put(dir, incident_key("bell", request->number).text, &text, FILE_ONCE);
}

bool request_hear(const struct job_dir *dir, uint32_t number, struct request *request) {
    AUTO(buffer_release) struct buffer text = {0};
    return job_dir_get(dir, incident_key("bell", number).text, &text) &&
           request_decode(&text, request);
}

nanos request_interval(uint32_t hosts) {
    return MAX(250 * MILLISECOND, hosts * (SECOND / 500));
}

void outcome_encode(const struct outcome *outcome, struct buffer *out) {
    AUTO_FREE char *uncollected = rankset_format(outcome->uncollected);
    AUTO_FREE char *first = rankset_format(outcome->first);
    AUTO_FREE char *cores = rankset_format(outcome->cores);
    message_write(json_pack("{ss ss ss sb sb sI}", "uncollected", uncollected, "first", first,
                            "cores", cores, "reported", outcome->reported, "kill", outcome->kill,
                            "idle", (json_int_t)outcome->idle),
                  out);
}

static bool ranks_in(json_t *object, const char *key, rankset **ranks) {
    return message_text(object, key) && rankset_parse(message_text(object, key), 0, ranks, NULL);
}

bool outcome_decode(const struct buffer *text, struct outcome *outcome) {
    json_t *object = json_loadb(text->data, text->size, 0, NULL);
    *outcome = (struct outcome){.reported = message_flag(object, "reported"),
                                .kill = message_flag(object, "kill"),
                                .idle = message_number(object, "idle", INT64_MAX)};
    bool valid = ranks_in(object, "uncollected", &outcome->uncollected) &&
                 ranks_in(object, "first", &outcome->first) &&
                 ranks_in(object, "cores", &outcome->cores);
    json_decref(object);
    return valid;
}

void outcome_release(struct outcome *outcome) {
    rankset_release(&outcome->uncollected);
    rankset_release(&outcome->first);
    rankset_release(&outcome->cores);
}
