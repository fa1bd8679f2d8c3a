// NAME.opt-record.json.gz is [{about gcc}, [passes], [entries]]. For each loop the vectorizer
// writes a scope with its analysis, and then either a success, or a reason and a failure.
#include <jansson.h>
#include <unistd.h>
#include <zlib.h>

#include "common/text.h"
#include "gather/loops/opt_record.h"
#include "tree-merge/model/intern.h"

enum { CHUNK = 256 << 10, ENTRY_LIMIT = 32 << 20, VERDICT_LIMIT = 1 << 20, LIST_OF_ENTRIES = 2 };
#define SUCCESS "loop vectorized"
#define FAILURE "couldn't vectorize loop"

struct gcc_reader {
    struct record_query query;
    verdict_list *verdicts;
    struct buffer entry, previous, analysis;
    size_t depth, part; // of brackets; of the outermost array
    bool in_string, is_escaped, is_damaged;
};

static bool has_text(const struct buffer *buffer, const char *text) {
    return buffer->size && memmem(buffer->data, buffer->size, text, strlen(text));
}

static json_t *parse(const struct buffer *text) {
    return text->size ? json_loadb(text->data, text->size, 0, NULL) : NULL;
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key)) ?: "";
}

static uint32_t line_of(const json_t *object, const char *key) {
    json_int_t line = json_integer_value(json_object_get(json_object_get(object, key), "line"));
    return line > 0 && line <= UINT32_MAX ? line : 0;
}

static bool is_failure(const json_t *entry) {
    return strcmp(text_of(entry, "kind"), "failure") == 0;
}

// Up to the first statement or expression, which are in gcc's own language, or the line's end.
static struct short_string message_of(const json_t *entry) {
    static const char *const openings[] = {"not vectorized: ", "not vectorized, ", SUCCESS " "};
    const json_t *items = json_object_get(entry, "message");
    struct short_string message = {""};
    for (size_t i = 0; json_is_string(json_array_get(items, i)) && i < sizeof message; i++)
        message = short_format("%s%s", message.text, json_string_value(json_array_get(items, i)));
    const char *start = message.text + strspn(message.text, " \n");
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        start += text_starts(start, openings[i]) ? strlen(openings[i]) : 0;
    size_t length = strcspn(start, "\n");
    while (length && strchr(" .:,", start[length - 1]))
        length--;
    message = short_format("%.*s", (int)length, start);
    if (text_ends(message.text, " between"))
        *strrchr(message.text, ' ') = '\0';
    return message;
}

// gcc tries one size of vectors after another, and gives the reason of the last and smallest. That
// is mostly that no such vector holds a double. Of earlier attempts the analysis has an entry
// without words at the statement in question, sometimes after details, and then the failed stage.
struct attempt {
    uint32_t line;
    struct short_string detail, stage;
};
struct analysis {
    struct attempt first, last;
    struct attempt complaint; // the first attempt's last failure with words, for want of the others
    bool was_retried, awaits_stage;
    const json_t *previous;
};

// gcc also calls some things failures that it then deals with.
static bool is_complaint(const json_t *entry) {
    return is_failure(entry) && !text_among(message_of(entry).text, "Unknown* step*");
}

static void follow_entry(struct analysis *analysis, const json_t *entry) {
    struct short_string message = message_of(entry);
    if (strstr(message.text, "Re-trying analysis")) {
        analysis->was_retried = true;
        analysis->awaits_stage = false;
    } else if (is_failure(entry) && !*message.text) {
        analysis->last = (struct attempt){line_of(entry, "location")};
        if (is_complaint(analysis->previous))
            analysis->last.detail = message_of(analysis->previous);
        analysis->awaits_stage = true;
    } else if (is_failure(entry) && analysis->awaits_stage) {
        analysis->last.stage = message;
        analysis->awaits_stage = false;
    } else if (is_complaint(entry) && !analysis->was_retried) {
        analysis->complaint = (struct attempt){line_of(entry, "location"), message};
    }
    if (!analysis->was_retried)
        analysis->first = analysis->last;
    analysis->previous = entry;
}

// jansson limits the depth.
static void follow(struct analysis *analysis, const json_t *entry) {
    const json_t *children = json_object_get(entry, "children");
    if (!children)
        follow_entry(analysis, entry);
    for (size_t i = 0; i < json_array_size(children); i++)
        follow(analysis, json_array_get(children, i));
}

static const char *find_reason(const struct gcc_reader *reader, uint32_t loop_line) {
    json_auto_t *given = parse(&reader->previous), *scope = parse(&reader->analysis);
    struct analysis analysis = {0};
    follow(&analysis, scope);
    const struct attempt *first = &analysis.first, *last = &analysis.last;
    struct short_string reason = is_failure(given) ? message_of(given) : (struct short_string){""};
    uint32_t line = line_of(given, "location");
    if (!scope && text_starts(reason.text, "no vectype"))
        return NULL;
    if (first->line != last->line || strcmp(first->stage.text, last->stage.text) != 0 ||
        (*first->detail.text && text_starts(reason.text, "Loop costings"))) {
        first = *first->detail.text || *first->stage.text ? first : &analysis.complaint;
        reason = *first->detail.text ? first->detail : first->stage;
        line = first->line;
    }
    if (strstr(reason.text, "would need to be peeled"))
        return intern_format("%s (-O3 allows that)", reason.text);
    return *reason.text && line && line != loop_line
               ? intern_format("%s (line %u)", reason.text, line)
               : intern(reason.text);
}

// The chain runs from the inlined function outwards, and each link has the call that it makes.
static uint32_t call_line_of(const json_t *entry) {
    const json_t *chain = json_object_get(entry, "inlining_chain");
    size_t length = json_array_size(chain);
    return length > 1 ? line_of(json_array_get(chain, length - 1), "site") : 0;
}

static void take_verdict(struct gcc_reader *reader) {
    json_auto_t *entry = parse(&reader->entry);
    const char *opening = json_string_value(json_array_get(json_object_get(entry, "message"), 0));
    struct loop_verdict verdict = {.file =
                                       intern(text_of(json_object_get(entry, "location"), "file")),
                                   .function = intern(text_of(entry, "function")),
                                   .line = line_of(entry, "location"),
                                   .call_line = call_line_of(entry),
                                   .is_vectorized = strcmp(text_of(entry, "kind"), "success") == 0};
    reader->is_damaged |= !entry;
    if (!opening || !text_starts(opening, verdict.is_vectorized ? SUCCESS : FAILURE) ||
        !verdict.file || !verdict.function || !verdict.line ||
        !reader->query.wants(verdict.function))
        return;
    verdict.remark =
        verdict.is_vectorized ? intern(message_of(entry).text) : find_reason(reader, verdict.line);
    verdict.may_be_outer =
        !verdict.is_vectorized && (has_text(&reader->analysis, "outer-loop vectorization") ||
                                   has_text(&reader->previous, "control flow in loop") ||
                                   has_text(&reader->previous, "nested loops"));
    *ARRAY_ADD(*reader->verdicts) = verdict;
}

static void swap_buffers(struct buffer *a, struct buffer *b) {
    struct buffer kept = *a;
    *a = *b;
    *b = kept;
}

static void take_entry(struct gcc_reader *reader) {
    struct buffer *entry = &reader->entry;
    if (has_text(entry, "=== analyze_loop_nest ===")) {
        entry->size = entry->size < ENTRY_LIMIT ? entry->size : 0;
        swap_buffers(entry, &reader->analysis);
        reader->previous.size = 0;
    } else if (entry->size < VERDICT_LIMIT &&
               (has_text(entry, "\"" SUCCESS) || has_text(entry, "\"" FAILURE))) {
        take_verdict(reader);
        reader->previous.size = reader->analysis.size = 0;
    } else {
        swap_buffers(entry, &reader->previous);
    }
    entry->size = 0;
}

static bool is_in_entry(const struct gcc_reader *reader) {
    return reader->part == LIST_OF_ENTRIES && reader->depth > 2;
}

static void keep_bytes(struct gcc_reader *reader, const char *start, const char *end) {
    if (reader->entry.size < ENTRY_LIMIT)
        buffer_append(&reader->entry, start, end - start);
}

static void scan(struct gcc_reader *reader, const char *start, const char *end) {
    for (const char *at = start; at < end && !reader->is_damaged; at++) {
        if (reader->in_string) {
            while (!reader->is_escaped && at + 1 < end && *at != '"' && *at != '\\')
                at++;
            reader->in_string = reader->is_escaped || *at != '"';
            reader->is_escaped = !reader->is_escaped && *at == '\\';
        } else if (*at == '"') {
            reader->in_string = true;
        } else if (*at == '{' || *at == '[') {
            start = is_in_entry(reader) ? start : at;
            reader->depth++;
        } else if (*at == '}' || *at == ']') {
            if (is_in_entry(reader) && reader->depth == 3) {
                keep_bytes(reader, start, at + 1);
                take_entry(reader);
            }
            reader->is_damaged |= !reader->depth;
            reader->part += reader->depth-- == 2;
        }
    }
    if (is_in_entry(reader))
        keep_bytes(reader, start, end);
}

enum record_outcome gcc_record_read(int file, struct record_query query, verdict_list *verdicts) {
    struct gcc_reader reader = {.query = query, .verdicts = verdicts};
    AUTO_FREE char *chunk = memory_resize(NULL, CHUNK, 1);
    gzFile stream = gzdopen(dup(file), "r");
    int length = stream ? 1 : -1;
    while (length > 0 && !reader.is_damaged && clock_now() < query.deadline)
        if ((length = gzread(stream, chunk, CHUNK)) > 0)
            scan(&reader, chunk, chunk + length);
    bool is_whole = stream && gzclose(stream) == Z_OK && length == 0 && !reader.depth &&
                    reader.part == LIST_OF_ENTRIES + 1;
    buffer_release(&reader.entry);
    buffer_release(&reader.previous);
    buffer_release(&reader.analysis);
    if (reader.is_damaged)
        return RECORD_DAMAGED;
    return is_whole ? RECORD_READ : length > 0 ? RECORD_TOO_LONG : RECORD_DAMAGED;
}
