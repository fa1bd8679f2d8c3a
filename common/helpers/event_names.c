#include "common/helpers/event_names.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <strings.h>

#include "common/helpers/helper.h"

#define LOOKUP_TIME (10 * SECOND)

static const struct generic_event {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} generic_events[] = {
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},
};

// A cache event's name is one of each, and its config has their indices in three bytes.
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const accesses[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

struct short_string event_generic_name(const struct event_code *code) {
    uint64_t cache = code->config & 0xff, access = code->config >> 8 & 0xff,
             result = code->config >> 16;
    if (code->type == PERF_TYPE_HW_CACHE && cache < COUNT_OF(caches) &&
        access < COUNT_OF(accesses) && result < 2)
        return short_format("%s-%s", caches[cache], accesses[access][result]);
    for (size_t i = 0; i < COUNT_OF(generic_events); i++)
        if (generic_events[i].type == code->type && generic_events[i].config == code->config)
            return short_format("%s", generic_events[i].name);
    return (struct short_string){""};
}

static bool encode_generic(const char *name, struct event_code *code) {
    for (const struct generic_event *row = generic_events;
         row < generic_events + COUNT_OF(generic_events); row++)
        if (strcasecmp(name, row->name) == 0 || (row->alias && strcasecmp(name, row->alias) == 0)) {
            *code = (struct event_code){row->type, row->config};
            return true;
        }
    return false;
}

static bool encode_cache(const char *name, struct event_code *code) {
    for (uint64_t cache = 0; cache < COUNT_OF(caches); cache++)
        for (uint64_t kind = 0; kind < 2 * COUNT_OF(accesses); kind++) {
            *code = (struct event_code){PERF_TYPE_HW_CACHE, cache | kind / 2 << 8 | kind % 2 << 16};
            if (strcasecmp(name, event_generic_name(code).text) == 0)
                return true;
        }
    return false;
}

// "r01c2", the processor's own number.
static bool encode_raw(const char *name, struct event_code *code) {
    size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (!digits || digits > 16 || name[1 + digits])
        return false;
    *code = (struct event_code){PERF_TYPE_RAW, strtoull(name + 1, NULL, 16)};
    return true;
}

static bool encode_as_perf(struct named_event *event) {
    int length = (int)strcspn(event->name, ":");
    const char *modes = event->name + length;
    struct short_string name = short_format("%.*s", length, event->name);
    if ((*modes && !text_among(modes, ":u :k :uk :ku")) ||
        !(encode_generic(name.text, &event->code) || encode_cache(name.text, &event->code) ||
          encode_raw(name.text, &event->code)))
        return false;
    event->code.excludes_user = *modes && !strchr(modes, 'u');
    event->code.excludes_kernel = *modes && !strchr(modes, 'k');
    return true;
}

// See gather/counters/events_main.c for the lines.
static void take_answer(struct named_event *event, const char *line) {
    struct event_code *code = &event->code;
    unsigned modes;
    if (sscanf(line, "here %" SCNu32 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %u", &code->type,
               &code->config, &code->config1, &code->config2, &modes) == 5) {
        event->state = EVENT_ENCODED;
        code->excludes_user = modes & 1;
        code->excludes_kernel = modes & 2;
        return;
    }
    event->state = text_starts(line, "elsewhere ") ? EVENT_ELSEWHERE : EVENT_UNKNOWN;
    line += strcspn(line, " \n");
    line += *line == ' ';
    event->problem = short_format("%.*s", (int)strcspn(line, "\n"), line);
}

void event_names_encode(event_list events) {
    const char *words[EVENT_LIMIT + 2] = {"atp-events"};
    size_t count = 1;
    ARRAY_EACH (event, events)
        if (encode_as_perf(event))
            event->state = EVENT_ENCODED;
        else if (count <= EVENT_LIMIT)
            words[count++] = event->name;
    AUTO(buffer_release) struct buffer answer = {0};
    struct error error = {"atp-events has failed"};
    if (count > 1)
        helper_run(words, NULL, clock_now() + LOOKUP_TIME, &answer, &error);
    const char *line = answer.data;
    ARRAY_EACH (event, events) {
        if (event->state == EVENT_ENCODED)
            continue;
        const char *end = line ? strchr(line, '\n') : NULL;
        if (end)
            take_answer(event, line);
        else
            event->problem = short_format("libpfm4 could not be asked: %.200s", error.text);
        line = end ? end + 1 : NULL;
    }
}

static bool has_name(event_list events, const char *name) {
    ARRAY_EACH (event, events)
        if (strcasecmp(event->name, name) == 0)
            return true;
    return false;
}

bool event_names_split(const char *list, event_list *events, struct error *error) {
    while (*(list += strspn(list, ", "))) {
        struct named_event event = {0};
        size_t length = strcspn(list, ", ");
        if (length > EVENT_NAME_LIMIT)
            return error_set(error, "'%.40s...' is too long for the name of an event", list);
        memcpy(event.name, list, length);
        list += length;
        if (has_name(*events, event.name))
            continue;
        if (events->count == EVENT_LIMIT)
            return error_set(error, "at most %d events can be counted", EVENT_LIMIT);
        *ARRAY_ADD(*events) = event;
    }
    return events->count || error_set(error, "name some events, such as cycles,instructions");
}

bool event_names_check(const char *list, struct error *error) {
    event_list events = {0};
    bool valid = event_names_split(list, &events, error);
    if (valid)
        event_names_encode(events);
    ARRAY_EACH (event, events)
        if (valid && event->state == EVENT_UNKNOWN)
            valid = error_set(error, "cannot count '%s': %s. See COUNTERS in atp(7)", event->name,
                              event->problem.text);
    free(events.items);
    return valid;
}
