// The syntax of Graphviz files: nodes and edges, with the attributes that stack trees use.
#pragma once

#include "common/error.h"
#include "common/hash_index.h"
#include "common/memory.h"

// Strings point into the graph's own copy of the text, and are NULL if absent, empty or "(null)".
struct dot_attributes {
    char *label, *function, *source, *line, *module, *offset, *bv;
};

struct dot_graph {
    ARRAY(struct dot_node {
        const char *name;
        struct dot_attributes attributes;
        bool declared; // by a statement of its own, not just as the end of an edge
    })
    nodes;
    ARRAY(struct dot_edge {
        size_t from, to; // in `nodes`
        char *ranks;     // bv, or else the label
        unsigned line;
    })
    edges;
    struct hash_index by_name;
    char *strings;
};

// Whether the text opens as a Graphviz file does.
bool dot_graph_recognize(const char *text, size_t size);
// Release the graph whether or not this succeeds.
bool dot_graph_parse(struct dot_graph *graph, const char *text, size_t size, struct error *error);
void dot_graph_release(struct dot_graph *graph);
