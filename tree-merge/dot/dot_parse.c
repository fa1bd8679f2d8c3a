#include "tree-merge/dot/dot_parse.h"

#include <ctype.h>
#include <string.h>

#include "tree-merge/model/report.h"

// Any other token is the punctuation character itself.
enum { TOKEN_END = -1, TOKEN_WORD = -2, TOKEN_ARROW = -3 };

struct parser {
    const char *at, *end;
    unsigned line;
    int token;
    char *word; // of the current token
    char *room; // where the next word goes
    struct dot_graph *graph;
    struct error *error;
};

static bool comes_next(const struct parser *parser, const char *text) {
    size_t length = strlen(text);
    return (size_t)(parser->end - parser->at) >= length && !strncasecmp(parser->at, text, length);
}

static void skip_past(struct parser *parser, const char *closing) {
    for (bool closed = false; !closed && parser->at < parser->end;) {
        closed = comes_next(parser, closing);
        parser->line += *parser->at == '\n';
        parser->at += closed ? strlen(closing) : 1;
    }
}

static void skip_blanks(struct parser *parser) {
    while (parser->at < parser->end) {
        if (isspace((unsigned char)*parser->at))
            parser->line += *parser->at++ == '\n';
        else if (*parser->at == '#' || comes_next(parser, "//"))
            skip_past(parser, "\n");
        else if (comes_next(parser, "/*"))
            skip_past(parser, "*/");
        else
            return;
    }
}

// Joins continued lines, and drops the backslashes that protect quotes and record syntax.
static bool read_quoted(struct parser *parser) {
    for (parser->at++; parser->at < parser->end;) {
        char letter = *parser->at++;
        if (letter == '"')
            return true;
        if (letter == '\\' && (comes_next(parser, "\n") || comes_next(parser, "\r\n"))) {
            skip_past(parser, "\n");
            continue;
        }
        if (letter == '\\' && parser->at < parser->end && strchr("\"\\|<>{} ", *parser->at))
            letter = *parser->at++;
        else if (letter == '&' && comes_next(parser, "amp;"))
            parser->at += strlen("amp;");
        parser->line += letter == '\n';
        *parser->room++ = letter;
    }
    return false;
}

static bool in_bare_word(const struct parser *parser) {
    if (parser->at == parser->end)
        return false;
    unsigned char letter = *parser->at;
    if (letter == '-')
        return parser->room == parser->word && !comes_next(parser, "->");
    return isalnum(letter) || letter == '_' || letter == '.' || letter >= 0x80;
}

static int read_token(struct parser *parser) {
    if (parser->at == parser->end)
        return TOKEN_END;
    if (*parser->at == '"')
        return read_quoted(parser) ? TOKEN_WORD : TOKEN_END;
    if (in_bare_word(parser)) {
        while (in_bare_word(parser))
            *parser->room++ = *parser->at++;
        return TOKEN_WORD;
    }
    if (!comes_next(parser, "->"))
        return (unsigned char)*parser->at++;
    parser->at += strlen("->");
    return TOKEN_ARROW;
}

static void advance(struct parser *parser) {
    skip_blanks(parser);
    parser->word = parser->room;
    parser->token = read_token(parser);
    if (parser->token == TOKEN_WORD)
        *parser->room++ = '\0';
}

static bool take(struct parser *parser, int token) {
    if (parser->token != token)
        return false;
    advance(parser);
    return true;
}

static char *take_word(struct parser *parser) {
    char *word = parser->word;
    return take(parser, TOKEN_WORD) ? word : NULL;
}

static bool expected(const struct parser *parser, const char *what) {
    if (parser->at == parser->end && parser->token != '}')
        return error_set(parser->error, "it is cut short at line %u", parser->line);
    return error_set(parser->error, "line %u is not valid in a .dot file: expected %s",
                     parser->line, what);
}

static void set_attribute(struct dot_attributes *attributes, const char *name, char *value) {
    const struct {
        const char *name;
        char **field;
    } known[] = {{"label", &attributes->label},   {"function", &attributes->function},
                 {"source", &attributes->source}, {"line", &attributes->line},
                 {"module", &attributes->module}, {"offset", &attributes->offset},
                 {"bv", &attributes->bv}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(name, known[i].name) == 0)
            *known[i].field = *value && strcmp(value, "(null)") != 0 ? value : NULL;
}

static bool read_attributes(struct parser *parser, struct dot_attributes *attributes) {
    while (take(parser, '['))
        while (!take(parser, ']')) {
            char *name = take_word(parser);
            char *value = name && take(parser, '=') ? take_word(parser) : NULL;
            if (!value)
                return expected(parser, "name=\"value\" or ']'");
            set_attribute(attributes, name, value);
            if (!take(parser, ','))
                take(parser, ';');
        }
    return true;
}

static size_t find_node(struct dot_graph *graph, const char *name) {
    uint64_t hash = text_hash(name, strlen(name));
    for (size_t cursor = 0, at;
         graph->nodes.count && hash_index_next(&graph->by_name, hash, &cursor, &at);)
        if (strcmp(graph->nodes.items[at].name, name) == 0)
            return at;
    hash_index_add(&graph->by_name, hash, graph->nodes.count);
    ARRAY_ADD(graph->nodes)->name = name;
    return graph->nodes.count - 1;
}

static bool read_edge(struct parser *parser, const char *from) {
    struct dot_edge edge = {.line = parser->line};
    struct dot_attributes attributes = {0};
    const char *to = take_word(parser);
    if (!to)
        return expected(parser, "a node after '->'");
    if (!read_attributes(parser, &attributes))
        return false;
    edge.from = find_node(parser->graph, from);
    edge.to = find_node(parser->graph, to);
    edge.ranks = attributes.bv ? attributes.bv : attributes.label;
    *ARRAY_ADD(parser->graph->edges) = edge;
    return true;
}

static bool read_statement(struct parser *parser) {
    const char *name = take_word(parser);
    if (!name)
        return expected(parser, "a node or an edge");
    if (take(parser, TOKEN_ARROW))
        return read_edge(parser, name);
    if (take(parser, '='))
        return take_word(parser) || expected(parser, "a value");
    if (text_among(name, "graph node edge"))
        return read_attributes(parser, &(struct dot_attributes){0});
    size_t at = find_node(parser->graph, name);
    parser->graph->nodes.items[at].declared = true;
    return read_attributes(parser, &parser->graph->nodes.items[at].attributes);
}

static bool read_graph(struct parser *parser) {
    const char *kind = take_word(parser);
    if (kind && strcasecmp(kind, "strict") == 0)
        kind = take_word(parser);
    if (!kind || strcasecmp(kind, "digraph") != 0)
        return error_set(parser->error, "it is not a directed graph, as stack trees are");
    take_word(parser);
    if (!take(parser, '{'))
        return expected(parser, "'{'");
    while (!take(parser, '}')) {
        if (!take(parser, ';') && !read_statement(parser))
            return false;
        if (MAX(parser->graph->nodes.count, parser->graph->edges.count) > REPORT_NODE_LIMIT)
            return error_set(parser->error, "it has more than the limit of %d nodes",
                             REPORT_NODE_LIMIT);
    }
    return parser->token == TOKEN_END ||
           error_set(parser->error, "line %u comes after the end of the graph", parser->line);
}

bool dot_graph_recognize(const char *text, size_t size) {
    struct parser parser = {.at = text, .end = text + size};
    skip_blanks(&parser);
    return comes_next(&parser, "digraph") || comes_next(&parser, "strict ") ||
           comes_next(&parser, "graph ");
}

bool dot_graph_parse(struct dot_graph *graph, const char *text, size_t size, struct error *error) {
    // Words may touch, and each needs a byte to end it.
    *graph = (struct dot_graph){.strings = NEW(char, 2 * size + 1)};
    struct parser parser = {.at = text,
                            .end = text + size,
                            .line = 1,
                            .room = graph->strings,
                            .graph = graph,
                            .error = error};
    advance(&parser);
    return read_graph(&parser);
}

void dot_graph_release(struct dot_graph *graph) {
    free(graph->nodes.items);
    free(graph->edges.items);
    free(graph->strings);
    hash_index_release(&graph->by_name);
    *graph = (struct dot_graph){0};
}
