// The "counters" of report.json, and the three lists that go with them.
#include "tree-merge/json/json_section.h"

#define AMOUNT_LIMIT (INT64_MAX >> 2)
enum { MOST_EVENTS = 64 };

static struct weight bounded(struct weight weight) {
    weight.min = MIN(weight.min, AMOUNT_LIMIT);
    weight.max = MIN(weight.max, AMOUNT_LIMIT);
    return weight;
}

static void write_events(const struct counters *counters, struct buffer *out) {
    open_list(out, "counters");
    ARRAY_EACH (event, counters->events) {
        struct weight weight = bounded(event->weight);
        open_entry(out);
        put_text(out, "event", event->name);
        put_text(out, "generic", event->generic);
        put_number(out, "position", event->position);
        put_flag(out, "lacks_user", event->lacks_user);
        put_flag(out, "lacks_kernel", event->lacks_kernel);
        if (event->paused_percent)
            put_number(out, "paused_percent", event->paused_percent);
        put_weight(out, "sum", &weight);
    }
    close_list(out);
}

static void write_amounts(const struct counters *counters, struct buffer *out) {
    open_list(out, "counters_by_rank");
    ARRAY_EACH (count, counters->ranks) {
        open_entry(out);
        put_number(out, "rank", count->rank);
        put_text(out, "event", count->event);
        put_number(out, "count", (int64_t)MIN(count->amount, AMOUNT_LIMIT));
    }
    close_list(out);
    open_list(out, "counters_by_function");
    ARRAY_EACH (count, counters->functions) {
        struct weight weight = bounded(count->weight);
        open_entry(out);
        put_text(out, "function", count->function);
        put_text(out, "event", count->event);
        put_number(out, "samples", (int64_t)MIN(count->samples, AMOUNT_LIMIT));
        put_weight(out, "sum", &weight);
    }
    close_list(out);
}

static void write_problems(const struct counters *counters, struct buffer *out) {
    open_list(out, "counter_problems");
    ARRAY_EACH (problem, counters->problems) {
        open_entry(out);
        put_text(out, "event", problem->event);
        put_ranks(out, "ranks", problem->ranks);
        put_text(out, "reason", problem->reason);
        put_flag(out, "has_total", problem->has_total);
    }
    close_list(out);
}

static void write_counters(const struct json_writer *writer) {
    const struct counters *counters = &writer->report->counters;
    if (counters->events.count)
        write_events(counters, writer->out);
    if (counters->ranks.count || counters->functions.count)
        write_amounts(counters, writer->out);
    if (counters->problems.count)
        write_problems(counters, writer->out);
}

static const char *get_name(struct json_reader *reader, const struct fields *entry,
                            const char *key) {
    const char *name = get_text(reader, entry, key);
    if (!name)
        reader_fail(reader, key, "missing or empty");
    return name;
}

static void read_event(struct json_reader *reader, const struct fields *entry) {
    if (reader->entry == MOST_EVENTS)
        reader_fail(reader, "event", "there are too many");
    *ARRAY_ADD(reader->report->counters.events) =
        (struct counted_event){.name = get_name(reader, entry, "event"),
                               .generic = get_text(reader, entry, "generic"),
                               .position = get_number(reader, entry, "position", UINT32_MAX),
                               .lacks_user = get_flag(entry, "lacks_user"),
                               .lacks_kernel = get_flag(entry, "lacks_kernel"),
                               .paused_percent = get_number(reader, entry, "paused_percent", 100),
                               .weight = get_weight(reader, entry, "sum")};
}

static void read_rank(struct json_reader *reader, const struct fields *entry) {
    *ARRAY_ADD(reader->report->counters.ranks) =
        (struct rank_count){.rank = get_number(reader, entry, "rank", reader->report->size - 1),
                            .event = get_name(reader, entry, "event"),
                            .amount = get_number(reader, entry, "count", AMOUNT_LIMIT)};
}

static void read_function(struct json_reader *reader, const struct fields *entry) {
    *ARRAY_ADD(reader->report->counters.functions) =
        (struct function_count){.event = get_name(reader, entry, "event"),
                                .function = get_name(reader, entry, "function"),
                                .samples = get_number(reader, entry, "samples", AMOUNT_LIMIT),
                                .weight = get_weight(reader, entry, "sum")};
}

static void read_problem(struct json_reader *reader, const struct fields *entry) {
    struct counter_problem problem = {.event = get_name(reader, entry, "event"),
                                      .reason = get_name(reader, entry, "reason"),
                                      .has_total = get_flag(entry, "has_total"),
                                      .ranks = get_ranks(reader, entry, "ranks")};
    if (!problem.ranks)
        reader_fail(reader, "ranks", "missing or empty");
    *ARRAY_ADD(reader->report->counters.problems) = problem;
}

static void read_counters(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "counters", read_event);
    read_list(reader, document, "counters_by_rank", read_rank);
    read_list(reader, document, "counters_by_function", read_function);
    read_list(reader, document, "counter_problems", read_problem);
}

const struct json_section counters_json = {read_counters, write_counters};
