#include "tree-merge/dot/dot_read.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

#include "tree-merge/dot/dot_parse.h"
#include "tree-merge/model/frame_kind.h"
#include "tree-merge/model/intern.h"

#define FOREIGN "it is a graph, but not a stack tree of STAT or ATP: "
// Stands for the module of frames that an MPI function called, in files that name no modules.
#define SOME_MPI_LIBRARY "libmpi.*"

// What the edges say of one node of the graph.
struct vertex {
    struct vertex *parent, *child, *sibling;
    rankset *ranks;   // those that the file names
    uint32_t count;   // how many there are; 0 if the file does not say
    bool abbreviated; // there are more than it names
    bool in_mpi;
    node_id id;
};

struct dot_reader {
    struct dot_graph graph;
    struct vertex *vertices; // one for each node of the graph
    struct report *report;
    bool abbreviated;
    struct error *error;
};

// Reads "[list]", "N:[list]", "N(threads):[list]" and "N:[representative](checksum)". A list may
// end in "...", which may have cut its last number in two.
static bool read_ranks(struct vertex *vertex, char *text, struct error *error) {
    char *list = strchr(text, '['), *cut = strstr(text, "...");
    if (!list || (cut && cut < list) || (!cut && !strchr(list, ']')))
        return error_set(error, "'%.60s' is not a list of ranks like [0-3,7]", text);
    vertex->count = MIN(strtoul(text, NULL, 10), RANK_LIMIT);
    char *end = cut ? cut : strchr(list, ']');
    while (cut && end > list + 1 && *end != ',' && *end != '-')
        end--;
    *end = '\0';
    if (!rankset_parse(list + 1, 0, &vertex->ranks, error))
        return false;
    vertex->abbreviated = cut || vertex->count > rankset_count(vertex->ranks);
    if (!vertex->abbreviated)
        vertex->count = rankset_count(vertex->ranks);
    return true;
}

static bool link_edge(struct dot_reader *reader, const struct dot_edge *edge) {
    struct vertex *from = &reader->vertices[edge->from], *to = &reader->vertices[edge->to];
    struct error cause;
    if (!edge->ranks)
        return error_set(reader->error, FOREIGN "the edge on line %u has no ranks", edge->line);
    if (to->parent)
        return error_set(reader->error, FOREIGN "line %u gives node %.40s a second parent",
                         edge->line, reader->graph.nodes.items[edge->to].name);
    if (!read_ranks(to, edge->ranks, &cause))
        return error_set(reader->error, "line %u: %s", edge->line, cause.text);
    if (!reader->graph.nodes.items[edge->to].declared)
        return error_set(reader->error, "the edge on line %u leads to node %.40s, which is missing",
                         edge->line, reader->graph.nodes.items[edge->to].name);
    to->parent = from;
    to->sibling = from->child;
    from->child = to;
    reader->report->size = MAX(reader->report->size, MAX(to->count, rankset_last(to->ranks) + 1));
    return true;
}

// "42", ":42" or ":?".
static uint32_t line_number(const char *text) {
    uint64_t number = 0;
    if (text)
        text_number(text + (*text == ':'), UINT32_MAX, &number);
    return number;
}

// Splits the "function@file:line" of older files. Symbol versions, as in "poll@@GLIBC_2.2.5", have
// an @ too, but no line.
static void split_label(struct dot_attributes *attributes) {
    char *at = strrchr(attributes->label, '@'), *colon = at ? strrchr(at, ':') : NULL;
    attributes->function = attributes->label;
    if (!colon || !(isdigit((unsigned char)colon[1]) || colon[1] == '?'))
        return;
    *at = *colon = '\0';
    attributes->source = at + 1;
    attributes->line = colon + 1;
}

// A frame without a symbol goes by "module+0xoffset".
static void split_address(struct dot_attributes *attributes) {
    char *plus = strrchr(attributes->function, '+');
    if (!plus || !text_starts(plus, "+0x") || plus[3 + strspn(plus + 3, "0123456789abcdefABCDEF")])
        return;
    *plus = '\0';
    attributes->module = attributes->module ? attributes->module : attributes->function;
    attributes->offset = plus + 1;
    attributes->function = NULL;
}

static struct frame frame_from(struct dot_attributes attributes) {
    if (!attributes.function && attributes.label)
        split_label(&attributes);
    if (attributes.function)
        split_address(&attributes);
    return (struct frame){
        .function = intern(attributes.function),
        .file = text_order(attributes.source, "?") != 0 ? intern(attributes.source) : NULL,
        .line = line_number(attributes.line),
        .module = intern(attributes.module),
        .offset = attributes.offset ? strtoull(attributes.offset, NULL, 16) : 0,
    };
}

static rankset *ranks_of_siblings(const struct vertex *vertex) {
    ARRAY(rankset *) sets = {0};
    for (const struct vertex *other = vertex->parent->child; other; other = other->sibling)
        if (other != vertex)
            *ARRAY_ADD(sets) = other->ranks;
    rankset *ranks = rankset_union(sets.items, sets.count);
    free(sets.items);
    return ranks;
}

// An abbreviated list is whole again if it has just the ranks that its siblings leave over.
static void complete_children(const struct vertex *parent) {
    struct vertex *open = NULL;
    size_t abbreviated = 0;
    for (struct vertex *child = parent->child; child; child = child->sibling) {
        open = child->abbreviated ? child : open;
        abbreviated += child->abbreviated;
    }
    if (!open || abbreviated > 1 || parent->abbreviated)
        return;
    AUTO_RANKSET rankset *others = open->count == parent->count ? NULL : ranks_of_siblings(open);
    AUTO_RANKSET rankset *rest = rankset_difference(parent->ranks, others);
    if (rest && rankset_count(rest) == open->count && rankset_covers(rest, open->ranks)) {
        rankset_join(&open->ranks, rest);
        open->abbreviated = false;
    }
}

// A rank is given no stack rather than one that may stop short of its real end.
static void add_ranks(struct dot_reader *reader, const struct vertex *vertex) {
    struct tree *tree = &reader->report->tree;
    node_id id = vertex->id;
    for (const struct vertex *child = vertex->child; child; child = child->sibling)
        if (child->abbreviated)
            return;
    if (vertex->abbreviated && !vertex->child && vertex->count &&
        tree_node(tree, id)->depth < REPORT_DEPTH_LIMIT)
        id = tree_child(
            tree, id,
            &(struct frame){.function = intern_format("[%u ranks in all]", vertex->count)});
    reader->abbreviated |= vertex->abbreviated;
    rankset_join(&tree_node(tree, id)->ends[ROLE_LEAD], vertex->ranks);
}

static const char *signal_name(long number) {
    static const char *const names[] = {
        [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",
        [SIGFPE] = "SIGFPE", [SIGKILL] = "SIGKILL", [SIGSEGV] = "SIGSEGV", [SIGTERM] = "SIGTERM"};
    bool known = number > 0 && number < (long)COUNT_OF(names) && names[number];
    return known ? intern(names[number]) : intern_format("signal %ld", number);
}

static void add_failure(struct report *report, const struct vertex *vertex, const char *function) {
    static const char mark[] = "[Task Crashed with Signal ";
    if (!function || !text_starts(function, mark) || !vertex->ranks)
        return;
    report->trigger = TRIGGER_CRASH;
    *ARRAY_ADD(report->failures) =
        (struct failure){.trigger = TRIGGER_CRASH,
                         .signal = signal_name(strtol(function + strlen(mark), NULL, 10)),
                         .node = vertex->parent->id == ROOT ? ROOT : vertex->id,
                         .ranks = rankset_share(vertex->ranks)};
}

static bool add_vertex(struct dot_reader *reader, struct vertex *vertex) {
    struct tree *tree = &reader->report->tree;
    struct frame frame =
        frame_from(reader->graph.nodes.items[vertex - reader->vertices].attributes);
    vertex->in_mpi = vertex->parent->in_mpi || frame_kind(&frame) == KIND_MPI;
    if (vertex->parent->in_mpi && !frame.module)
        frame.module = intern(SOME_MPI_LIBRARY);
    vertex->id = tree_child(tree, vertex->parent->id, &frame);
    if (tree_node(tree, vertex->id)->depth > REPORT_DEPTH_LIMIT)
        return error_set(reader->error, "the tree is deeper than the limit of %d frames",
                         REPORT_DEPTH_LIMIT);
    complete_children(vertex);
    add_ranks(reader, vertex);
    add_failure(reader->report, vertex, frame.function);
    return true;
}

static struct vertex *next_vertex(struct vertex *vertex) {
    if (vertex->child)
        return vertex->child;
    while (vertex && !vertex->sibling)
        vertex = vertex->parent;
    return vertex ? vertex->sibling : NULL;
}

static bool read_tree(struct dot_reader *reader) {
    size_t count = reader->graph.nodes.count, reached = 0;
    if (!reader->graph.edges.count)
        return error_set(reader->error, "its graph has no edges, so it holds no stacks");
    ARRAY_EACH (edge, reader->graph.edges)
        if (!link_edge(reader, edge))
            return false;
    struct vertex *root = NULL;
    for (size_t i = 0; i < count && !root; i++)
        if (!reader->vertices[i].parent && reader->vertices[i].child)
            root = &reader->vertices[i];
    for (struct vertex *vertex = root; vertex; vertex = next_vertex(vertex), reached++)
        if (vertex != root && !add_vertex(reader, vertex))
            return false;
    return reached == count ||
           error_set(reader->error, FOREIGN "%zu of its %zu nodes are not connected to the root",
                     count - reached, count);
}

static void reader_release(struct dot_reader *reader) {
    for (size_t i = 0; reader->vertices && i < reader->graph.nodes.count; i++)
        rankset_release(&reader->vertices[i].ranks);
    free(reader->vertices);
    dot_graph_release(&reader->graph);
    report_destroy(&reader->report);
}

struct report *report_read_dot(const char *text, size_t size, struct error *error) {
    AUTO(reader_release) struct dot_reader reader = {.report = report_create(), .error = error};
    if (!dot_graph_parse(&reader.graph, text, size, error))
        return NULL;
    reader.vertices = NEW(struct vertex, reader.graph.nodes.count);
    if (!read_tree(&reader))
        return NULL;
    tree_find_ends(&reader.report->tree);
    if (reader.abbreviated)
        report_note(
            reader.report,
            "The file abbreviates its lists of ranks: only those that it names are counted.");
    report_tidy(reader.report);
    return TAKE(reader.report);
}
