// The "nodes" and "stacks" of report.json.
#include "tree-merge/json/json_section.h"

static void read_node(struct json_reader *reader, const struct fields *entry) {
    struct tree *tree = &reader->report->tree;
    if (reader->entry == REPORT_NODE_LIMIT)
        reader_fail(reader, "id", "there are more nodes than the limit of 4194304");
    struct frame frame = {
        .function = get_text(reader, entry, "function"),
        .file = get_text(reader, entry, "file"),
        .module = get_text(reader, entry, "module"),
        .offset = get_address(reader, entry, "offset"),
        .start = get_address(reader, entry, "function_offset"),
        .line = get_number(reader, entry, "line", UINT32_MAX),
        .omitted = get_number(reader, entry, "omitted", UINT32_MAX),
        .callee = get_text(reader, entry, "calls"),
        .language = text_order(get_text(reader, entry, "language"), "python") ? LANGUAGE_NATIVE
                                                                              : LANGUAGE_PYTHON,
        .inlined = get_flag(entry, "inlined"),
        .wrapper_like = get_flag(entry, "wrapper_like"),
    };
    node_id id = reader->entry ? tree_child(tree, get_node(reader, entry, "parent"), &frame) : ROOT;
    if (tree_node(tree, id)->depth > REPORT_DEPTH_LIMIT)
        reader_fail(reader, "parent", "the tree is deeper than the limit of 4096 frames");
    tree_node(tree, id)->weight = get_weight(reader, entry, "samples");
    int64_t name = get_number(reader, entry, "id", INT64_MAX);
    hash_index_add(&reader->by_id, hash_mix(0, name), reader->nodes.count);
    *ARRAY_ADD(reader->nodes) = (struct file_node){name, id};
}

static void read_stack(struct json_reader *reader, const struct fields *entry) {
    struct node *node = tree_node(&reader->report->tree, get_node(reader, entry, "node"));
    AUTO_RANKSET rankset *ranks = get_ranks(reader, entry, "ranks");
    rankset_join(&node->ends[get_flag(entry, "lead") ? ROLE_LEAD : ROLE_OTHER], ranks);
}

static void read_passing_ranks(struct json_reader *reader, const struct fields *entry) {
    struct node *node = tree_node(&reader->report->tree, reader->nodes.items[reader->entry].node);
    AUTO_RANKSET rankset *ranks = get_ranks(reader, entry, "ranks");
    rankset_join(&node->ends[ROLE_LEAD], ranks);
}

static void read_tree(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "nodes", read_node);
    if (!reader->nodes.count)
        reader_fail(reader, "nodes", "missing or empty");
    if (has_field(document, "stacks")) {
        read_list(reader, document, "stacks", read_stack);
    } else {
        read_list(reader, document, "nodes", read_passing_ranks);
        tree_find_ends(&reader->report->tree);
    }
}

static void write_frame(struct buffer *out, const struct frame *frame) {
    put_text(out, "function", frame->function);
    put_text(out, "file", frame->file);
    if (frame->line)
        put_number(out, "line", frame->line);
    put_text(out, "language", frame->language == LANGUAGE_PYTHON ? "python" : NULL);
    put_text(out, "calls", frame->callee);
    put_flag(out, "inlined", frame->inlined);
    put_flag(out, "wrapper_like", frame->wrapper_like);
    if (frame->omitted)
        put_number(out, "omitted", frame->omitted);
    put_text(out, "module", frame->module);
    if (frame->offset)
        put_address(out, "offset", frame->offset);
    if (frame->start)
        put_address(out, "function_offset", frame->start);
}

static void write_tree(const struct json_writer *writer) {
    const struct layout *layout = &writer->layout;
    struct buffer *out = writer->out;
    open_list(out, "stacks");
    for (uint32_t position = 0; position < layout->count; position++)
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            rankset *ends = tree_node(&writer->report->tree, layout->order[position])->ends[role];
            if (!ends)
                continue;
            open_entry(out);
            put_number(out, "node", position);
            put_flag(out, "lead", role == ROLE_LEAD);
            put_ranks(out, "ranks", ends);
        }
    close_list(out);

    open_list(out, "nodes");
    AUTO_FREE char *ranks = NULL;
    for (uint32_t position = 0; position < layout->count; position++) {
        node_id id = layout->order[position];
        const struct node *node = tree_node(&writer->report->tree, id);
        open_entry(out);
        put_number(out, "id", position);
        if (id != ROOT)
            put_number(out, "parent", layout->of[node->parent].position);
        write_frame(out, &node->frame);
        put_weight(out, "samples", &node->weight);
        if (writer->whole &&
            (!position || layout->of[id].ranks != layout->of[layout->order[position - 1]].ranks)) {
            free(ranks);
            ranks = rankset_format(layout->of[id].ranks);
        }
        put_text(out, "ranks", ranks);
    }
    close_list(out);
}

const struct json_section tree_json = {read_tree, write_tree};
