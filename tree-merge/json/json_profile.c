// The "profile" of report.json, and the weights of nodes.
#include <inttypes.h>

#include "tree-merge/json/json_section.h"

#define AMOUNT_LIMIT (INT64_MAX >> 2)

void put_weight(struct buffer *out, const char *sum_key, const struct weight *weight) {
    if (!weight->ranks)
        return;
    put_number(out, sum_key, (int64_t)MIN(weight->sum, AMOUNT_LIMIT));
    put_number(out, "min", (int64_t)weight->min);
    if (weight->min_rank < RANK_LIMIT)
        put_number(out, "min_rank", weight->min_rank);
    put_number(out, "max", (int64_t)weight->max);
    put_number(out, "max_rank", weight->max_rank);
    put_number(out, "rank_count", MIN(weight->ranks, RANK_LIMIT));
}

struct weight get_weight(struct json_reader *reader, const struct fields *entry,
                         const char *sum_key) {
    if (!has_field(entry, sum_key))
        return (struct weight){0};
    uint32_t last = reader->report->size - 1,
             ranks = get_number(reader, entry, "rank_count", RANK_LIMIT);
    return (struct weight){.sum = get_number(reader, entry, sum_key, AMOUNT_LIMIT),
                           .min = get_number(reader, entry, "min", AMOUNT_LIMIT),
                           .max = get_number(reader, entry, "max", AMOUNT_LIMIT),
                           .min_rank = has_field(entry, "min_rank")
                                           ? get_number(reader, entry, "min_rank", last)
                                           : RANK_LIMIT,
                           .max_rank = get_number(reader, entry, "max_rank", last),
                           .ranks = MAX(ranks, 1)};
}

static void write_measure(const struct measure *measure, struct buffer *out) {
    put_text(out, "kind", measure_kind_name(measure->kind));
    if (measure->kind <= MEASURE_LINE || measure->kind == MEASURE_THREAD)
        put_text(out, "area", area_name(measure->area));
    if (measure->kind == MEASURE_LOSS)
        put_text(out, "loss", loss_name(measure->loss));
    put_text(out, "name", measure->name);
    put_text(out, "place", measure->place);
    if (measure->comm)
        put_address(out, "group", measure->comm);
    if (measure->number)
        put_number(out, "number", (int64_t)measure->number);
    put_weight(out, "sum", &measure->weight);
    if (measure->count)
        put_number(out, "count", (int64_t)MIN(measure->count, AMOUNT_LIMIT));
    if (measure->kind != MEASURE_CALL)
        return;
    put_number(out, "bytes", (int64_t)MIN(measure->bytes, AMOUNT_LIMIT));
    put_key(out, "sizes");
    for (int i = 0; i < SIZE_CLASSES; i++)
        buffer_format(out, "%s%" PRIu64, i ? ", " : "[", measure->sizes[i] & AMOUNT_LIMIT);
    buffer_add(out, "]");
}

static void write_profile(const struct json_writer *writer) {
    const struct profile *profile = &writer->report->profile;
    struct buffer *out = writer->out;
    if (!report_was_sampled(writer->report))
        return;
    put_section(out, "profile");
    buffer_add(out, "{");
    put_number(out, "duration_us", profile->duration / 1000);
    put_number(out, "interval_us", profile->interval / 1000);
    if (profile->looks)
        put_number(out, "looks", (int64_t)profile->looks);
    buffer_add(out, "}");
    open_list(out, "measures");
    ARRAY_EACH (measure, profile->measures) {
        open_entry(out);
        write_measure(measure, out);
    }
    close_list(out);
}

static void read_measure(struct json_reader *reader, const struct fields *entry) {
    struct measure measure = {.name = get_text(reader, entry, "name"),
                              .place = get_text(reader, entry, "place"),
                              .comm = get_address(reader, entry, "group"),
                              .number = get_number(reader, entry, "number", INT64_MAX),
                              .weight = get_weight(reader, entry, "sum"),
                              .count = get_number(reader, entry, "count", AMOUNT_LIMIT),
                              .bytes = get_number(reader, entry, "bytes", AMOUNT_LIMIT)};
    while (measure.kind < MEASURE_KIND_COUNT &&
           text_order(get_text(reader, entry, "kind"), measure_kind_name(measure.kind)) != 0)
        measure.kind++;
    for (enum area area = 0; area < AREA_COUNT; area++)
        if (text_order(get_text(reader, entry, "area"), area_name(area)) == 0)
            measure.area = area;
    while (measure.kind == MEASURE_LOSS && measure.loss < LOSS_COUNT &&
           text_order(get_text(reader, entry, "loss"), loss_name(measure.loss)) != 0)
        measure.loss++;
    struct value sizes = get_list(reader, entry, "sizes");
    for (int i = 0; i < SIZE_CLASSES; i++)
        measure.sizes[i] = value_shift(&sizes, NULL).integer & AMOUNT_LIMIT;
    if (measure.kind < MEASURE_KIND_COUNT && measure.loss < LOSS_COUNT) // or of a later version
        *ARRAY_ADD(reader->report->profile.measures) = measure;
}

static void read_profile(struct json_reader *reader, const struct fields *document) {
    AUTO_FIELDS heading = get_object(reader, document, "profile");
    reader->report->profile.duration = get_time(reader, &heading, "duration_us");
    reader->report->profile.interval = get_time(reader, &heading, "interval_us");
    reader->report->profile.looks = get_number(reader, &heading, "looks", AMOUNT_LIMIT);
    read_list(reader, document, "measures", read_measure);
}

const struct json_section profile_json = {read_profile, write_profile};

#define SO_FAR "profile_so_far"

static void read_so_far(struct json_reader *reader, const struct fields *document) {
    AUTO_FIELDS inner = get_object(reader, document, SO_FAR);
    struct value text = fields_get(document, SO_FAR);
    struct error error;
    if (has_field(&inner, SO_FAR))
        reader_fail(reader, SO_FAR, "a profile cannot hold another");
    else if (text.kind == VALUE_OBJECT && !(reader->report->profile_so_far = report_read_json(
                                                text.start, text.end - text.start, &error)))
        reader_fail(reader, SO_FAR, error.text);
}

static void write_so_far(const struct json_writer *writer) {
    if (!writer->report->profile_so_far)
        return;
    put_section(writer->out, SO_FAR);
    report_write_json(writer->report->profile_so_far, writer->out);
    writer->out->data[--writer->out->size] = '\0'; // its last line goes on
}

const struct json_section profile_so_far_json = {read_so_far, write_so_far};
