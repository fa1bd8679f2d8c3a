#include "gather/bell.h"

#include <jansson.h>
#include <unistd.h>

#include "gather/exchange.h"

struct bell bell_make(enum trigger trigger, nanos budget) {
    return (struct bell){.nonce = hash_mix(clock_wall(), getpid()) >> 1,
                         .trigger = trigger,
                         .time = clock_wall(),
                         .budget = budget,
                         .samples = 2,
                         .interval = 50 * MILLISECOND};
}

static void encode(json_t *object, struct buffer *out) {
    AUTO_FREE char *text = json_dumps(object, JSON_COMPACT);
    buffer_add(out, text ? text : "");
    json_decref(object);
}

void bell_encode(const struct bell *bell, struct buffer *out) {
    encode(json_pack("{si sI ss sI sI sb si si sI}", "number", bell->number, "nonce",
                     (json_int_t)bell->nonce, "trigger", trigger_name(bell->trigger), "time",
                     (json_int_t)bell->time, "budget", (json_int_t)bell->budget, "pmix",
                     bell->via_pmix, "collector", bell->collector, "samples", bell->samples,
                     "interval", (json_int_t)bell->interval),
           out);
}

bool bell_decode(const struct buffer *text, struct bell *bell) {
    json_t *object = json_loadb(text->data, text->size, 0, NULL);
    json_int_t nonce, time, budget, interval;
    int number, via_pmix, collector, samples;
    const char *name;
    enum trigger trigger;
    bool valid =
        json_unpack(object, "{si sI ss sI sI sb si si sI}", "number", &number, "nonce", &nonce,
                    "trigger", &name, "time", &time, "budget", &budget, "pmix", &via_pmix,
                    "collector", &collector, "samples", &samples, "interval", &interval) == 0 &&
        trigger_parse(name, &trigger);
    if (valid)
        *bell = (struct bell){.number = number,
                              .nonce = nonce,
                              .trigger = trigger,
                              .time = time,
                              .budget = budget,
                              .via_pmix = via_pmix,
                              .collector = collector,
                              .samples = samples,
                              .interval = interval};
    json_decref(object);
    return valid;
}

bool bell_ring(const struct job_dir *dir, const struct bell *bell) {
    AUTO(buffer_release) struct buffer text = {0};
    bell_encode(bell, &text);
    return job_dir_put(dir, incident_key("bell", bell->number).text, &text, FILE_ONCE);
}

bool bell_hear(const struct job_dir *dir, uint32_t number, struct bell *bell) {
    AUTO(buffer_release) struct buffer text = {0};
    return job_dir_get(dir, incident_key("bell", number).text, &text) && bell_decode(&text, bell);
}

nanos bell_interval(uint32_t hosts) {
    return MAX(250 * MILLISECOND, hosts * (SECOND / 500));
}

void outcome_encode(const struct outcome *outcome, struct buffer *out) {
    AUTO_FREE char *uncollected = rankset_format(outcome->uncollected);
    encode(json_pack("{ss}", "uncollected", uncollected), out);
}

bool outcome_decode(const struct buffer *text, struct outcome *outcome) {
    json_t *object = json_loadb(text->data, text->size, 0, NULL);
    const char *uncollected;
    *outcome = (struct outcome){0};
    bool valid = json_unpack(object, "{ss}", "uncollected", &uncollected) == 0 &&
                 rankset_parse(uncollected, 0, &outcome->uncollected, NULL);
    json_decref(object);
    return valid;
}

void outcome_release(struct outcome *outcome) {
    rankset_release(&outcome->uncollected);
}
