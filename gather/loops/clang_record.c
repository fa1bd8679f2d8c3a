// NAME.opt.yaml has a document for each remark, from "--- !KIND" to "...". The vectorizer gives its
// reasons as analyses, at the statements in question, and then its verdict at the loop.
#include "gather/loops/opt_record.h"

#if HAVE_LIBYAML

#include <unistd.h>
#include <yaml.h>

#include "common/text.h"
#include "tree-merge/model/intern.h"

// A remark of the vectorizer is short, and libyaml is slow on a long document that nests deeply.
enum { CHUNK = 256 << 10, REMARK_LIMIT = 32 << 10, DOCUMENT_LIMIT = 16 << 20 };
#define DOCUMENT_END "\n...\n"

struct remark {
    struct short_string kind, pass, name, message;
    const char *file, *function;
    uint32_t line;
};

struct clang_reader {
    struct record_query query;
    verdict_list *verdicts;
    struct remark reason; // the first since the last verdict
};

static const char *text_of(const yaml_node_t *node) {
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

// With a NULL key, the first value.
static yaml_node_t *member_of(yaml_document_t *document, const yaml_node_t *node, const char *key) {
    if (!node || node->type != YAML_MAPPING_NODE)
        return NULL;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++)
        if (!key || strcmp(text_of(yaml_document_get_node(document, pair->key)), key) == 0)
            return yaml_document_get_node(document, pair->value);
    return NULL;
}

static struct short_string join_arguments(yaml_document_t *document, const yaml_node_t *list) {
    struct short_string message = {""};
    if (!list || list->type != YAML_SEQUENCE_NODE)
        return message;
    for (const yaml_node_item_t *item = list->data.sequence.items.start;
         item < list->data.sequence.items.top; item++)
        message = short_format(
            "%s%s", message.text,
            text_of(member_of(document, yaml_document_get_node(document, *item), NULL)));
    return message;
}

static struct remark remark_of(yaml_document_t *document) {
    const yaml_node_t *top = yaml_document_get_root_node(document);
    const yaml_node_t *place = member_of(document, top, "DebugLoc");
    uint64_t line = 0;
    text_number(text_of(member_of(document, place, "Line")), UINT32_MAX, &line);
    return (struct remark){.kind = short_format("%s", top ? (const char *)top->tag : ""),
                           .pass = short_format("%s", text_of(member_of(document, top, "Pass"))),
                           .name = short_format("%s", text_of(member_of(document, top, "Name"))),
                           .message = join_arguments(document, member_of(document, top, "Args")),
                           .file = intern(text_of(member_of(document, place, "File"))),
                           .function = intern(text_of(member_of(document, top, "Function"))),
                           .line = line};
}

static bool parse(const char *text, size_t size, struct remark *remark) {
    yaml_parser_t parser;
    yaml_document_t document;
    if (!yaml_parser_initialize(&parser))
        return false;
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    bool is_valid = yaml_parser_load(&parser, &document);
    if (is_valid) {
        *remark = remark_of(&document);
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
    return is_valid;
}

static const char *word_reason(const struct remark *reason, const struct remark *loop) {
    static const char opening[] = "loop not vectorized";
    const char *text = reason->message.text;
    text += text_starts(text, opening) ? strlen(opening) : 0;
    text += strspn(text, ": ");
    if (*text && reason->file == loop->file && reason->line && reason->line != loop->line)
        return intern_format("%s (line %u)", text, reason->line);
    return intern(text);
}

// Of "vectorized loop (vectorization width: 2, interleaved count: 2)".
static const char *word_success(const struct remark *loop) {
    const char *start = strchr(loop->message.text, '(');
    return start ? intern_format("%.*s", (int)strcspn(start + 1, ")"), start + 1) : NULL;
}

static void take_remark(struct clang_reader *reader, const struct remark *remark) {
    if (strcmp(remark->pass.text, "loop-vectorize") != 0 ||
        text_starts(remark->name.text, "Interleaving"))
        return;
    bool has_reason = reader->reason.function && reader->reason.function == remark->function;
    if (!text_among(remark->kind.text, "!Passed !Missed") &&
        strcmp(remark->name.text, "AllDisabled") != 0) {
        if (!has_reason && !text_among(remark->name.text, "Vectorized VectorizationCodeSize"))
            reader->reason = *remark;
        return;
    }
    struct loop_verdict verdict = {.file = remark->file,
                                   .function = remark->function,
                                   .line = remark->line,
                                   .is_vectorized = strcmp(remark->kind.text, "!Passed") == 0 &&
                                                    strcmp(remark->name.text, "Vectorized") == 0};
    verdict.remark = verdict.is_vectorized
                         ? word_success(remark)
                         : word_reason(has_reason ? &reader->reason : remark, remark);
    reader->reason.function = NULL;
    if (verdict.file && verdict.function && verdict.line && reader->query.wants(verdict.function))
        *ARRAY_ADD(*reader->verdicts) = verdict;
}

static bool take_document(struct clang_reader *reader, const char *text, size_t size) {
    static const char pass[] = " loop-vectorize\n";
    struct remark remark;
    if (!text_starts(text, "--- !"))
        return false;
    if (!memmem(text, size, pass, strlen(pass)))
        return true;
    if (size > REMARK_LIMIT || !parse(text, size, &remark))
        return false;
    take_remark(reader, &remark);
    return true;
}

// Leaves what follows the last whole document.
static bool take_documents(struct clang_reader *reader, struct buffer *text) {
    const char *start = text->data, *limit = text->data + text->size;
    for (const char *end; clock_now() < reader->query.deadline &&
                          (end = memmem(start, limit - start, DOCUMENT_END, strlen(DOCUMENT_END)));
         start = end + strlen(DOCUMENT_END))
        if (!take_document(reader, start, end + 1 - start))
            return false;
    text->size = limit - start;
    memmove(text->data, start, text->size + 1);
    return text->size < DOCUMENT_LIMIT;
}

enum record_outcome clang_record_read(int file, struct record_query query, verdict_list *verdicts) {
    struct clang_reader reader = {query, verdicts};
    AUTO(buffer_release) struct buffer text = {0};
    AUTO_FREE char *chunk = memory_resize(NULL, CHUNK, 1);
    while (clock_now() < query.deadline) {
        ssize_t length = read(file, chunk, CHUNK);
        if (length <= 0)
            return length < 0 || text.size ? RECORD_DAMAGED : RECORD_READ;
        buffer_append(&text, chunk, length);
        if (!take_documents(&reader, &text))
            return RECORD_DAMAGED;
    }
    return RECORD_TOO_LONG;
}

#else

enum record_outcome clang_record_read(int file, struct record_query query, verdict_list *verdicts) {
    return RECORD_UNSUPPORTED;
}

#endif
