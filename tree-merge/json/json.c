#include "tree-merge/json/json.h"

#include <inttypes.h>
#include <zstd.h>

#include "tree-merge/json/json_section.h"

static const struct json_section *const sections[] = {
#define SECTION(name) &name##_json,
#include "tree-merge/model/sections.def"
#undef SECTION
};

static bool check_format(const struct fields *document, struct error *error) {
    AUTO(buffer_release) struct buffer format = {0};
    if (text_order(value_string(fields_get(document, "format"), &format), "atp-report") != 0)
        return error_set(error, "it is JSON, but not an ATP report");
    int64_t version = fields_get(document, "version").integer;
    if (version > REPORT_VERSION)
        return error_set(
            error, "it has format version %" PRId64 ", and this ATP reads up to %d: upgrade ATP",
            version, REPORT_VERSION);
    return version >= 1 || error_set(error, "it has no format version");
}

static struct report *read_document(const struct fields *document, bool is_outline,
                                    file_node_list *ids, struct error *error) {
    struct json_reader reader = {.report = report_create(), .error = error};
    heading_json.read(&reader, document);
    bool is_whole = !is_outline || !reader.report->signature;
    if (is_whole)
        tree_json.read(&reader, document);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (is_whole || sections[i] == &hosts_json)
            sections[i]->read(&reader, document);

    buffer_release(&reader.text);
    hash_index_release(&reader.by_id);
    if (reader.failed) {
        free(reader.nodes.items);
        report_destroy(&reader.report);
        return NULL;
    }
    if (ids)
        *ids = reader.nodes;
    else
        free(reader.nodes.items);
    report_tidy(reader.report);
    return reader.report;
}

static struct report *read_text(const char *text, size_t size, bool is_outline, file_node_list *ids,
                                struct error *error) {
    AUTO_FIELDS document = {0};
    if (!fields_of_document(&document, text, size, error) || !check_format(&document, error))
        return NULL;
    return read_document(&document, is_outline, ids, error);
}

struct report *report_read_json_with_ids(const char *text, size_t size, file_node_list *ids,
                                         struct error *error) {
    return read_text(text, size, false, ids, error);
}

struct report *report_read_json(const char *text, size_t size, struct error *error) {
    return read_text(text, size, false, NULL, error);
}

struct report *report_read_json_outline(const char *text, size_t size, struct error *error) {
    return read_text(text, size, true, NULL, error);
}

struct report *report_unpack(const void *bytes, size_t size, struct error *error) {
    unsigned long long room = ZSTD_getFrameContentSize(bytes, size);
    AUTO_FREE char *text = room <= REPORT_BYTE_LIMIT ? memory_resize(NULL, room, 1) : NULL;
    if (!text || ZSTD_decompress(text, room, bytes, size) != room) {
        error_set(error, "the part is damaged");
        return NULL;
    }
    return report_read_json(text, room, error);
}

static void write_report(const struct report *report, bool whole, struct buffer *out) {
    struct json_writer writer = {.out = out, .report = report, .whole = whole};
    layout_init(&writer.layout, &report->tree, report->suspects);
    heading_json.write(&writer);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        sections[i]->write(&writer);
    tree_json.write(&writer); // the longest, so it comes last
    buffer_add(out, "\n}\n");
    layout_release(&writer.layout);
}

void report_write_json(const struct report *report, struct buffer *out) {
    write_report(report, true, out);
}

void report_pack(const struct report *report, struct buffer *out) {
    AUTO(buffer_release) struct buffer text = {0};
    write_report(report, false, &text);
    size_t room = ZSTD_compressBound(text.size);
    AUTO_FREE char *packed = memory_resize(NULL, room, 1);
    size_t size = ZSTD_compress(packed, room, text.data, text.size, 1);
    buffer_append(out, packed, ZSTD_isError(size) ? 0 : size);
}
