#include "gather/snapshot/failure_site.h"

#include "gather/snapshot/python_rank.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/model/source_place.h"

static struct elf_module *binary_of(const struct rank_capture *rank, const struct frame *frame) {
    ARRAY_EACH (mapping, rank->space.mappings)
        if (mapping->binary && mapping->binary->path == frame->module)
            return mapping->binary;
    return NULL;
}

static bool is_on_stack(const struct tree *tree, node_id id, const char *place) {
    for (; id != ROOT; id = tree_node(tree, id)->parent)
        if (strcmp(frame_place(&tree_node(tree, id)->frame).text, place) == 0)
            return true;
    return false;
}

static const char *first_place_in(struct elf_module *binary, const char *places) {
    enum { TRIED = 32 };
    const char *place;
    for (int i = 0; i < TRIED && (place = source_place_shift(&places)); i++)
        if (symbolize_has_source(binary,
                                 short_format("%.*s", (int)strcspn(place, ":"), place).text))
            return place;
    return NULL;
}

// The tree cannot tell, since one node stands for all of a function that has no lines.
static uint64_t offset_of_call(struct rank_capture *rank, const struct trace *trace,
                               const struct frame *caller) {
    for (uint64_t level = 0; level < MIN(trace->depth, TRACE_HALF); level++) {
        struct pc_info *pc = address_space_pc(&rank->space, trace_address(trace, level));
        if (pc && pc->binary->path == caller->module && pc_function(pc) == caller->function)
            return pc->address;
    }
    return 0;
}

void failure_site_describe(const struct tree *tree, struct rank_capture *rank,
                           const struct trace *trace, const char *places, struct failure *failure) {
    struct call_site where = call_site_of(tree, failure->node);
    const struct frame *frame = where.user_frame;
    if (frame && frame->language == LANGUAGE_PYTHON)
        failure->source = python_rank_source(rank, frame);
    struct elf_module *binary = frame ? binary_of(rank, frame) : NULL;
    if (!binary)
        return;
    failure->source = source_line_text(frame->file, frame->line, binary->modified);
    const char *place = places && frame->line ? first_place_in(binary, places) : NULL;
    if (place && !is_on_stack(tree, failure->node, place))
        failure->message_site = place;
    if (trace && where.error_wrapper && frame->function && !frame->line)
        failure->call_offset = offset_of_call(rank, trace, frame);
}
