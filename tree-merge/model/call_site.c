#include "tree-merge/model/call_site.h"

struct call_site call_site_of(const struct tree *tree, node_id id) {
    struct call_site where = {0};
    for (; id != ROOT && !where.user_frame; id = tree_node(tree, id)->parent) {
        const struct frame *frame = &tree_node(tree, id)->frame;
        enum frame_kind kind = frame_kind(frame);
        if (kind == KIND_USER) {
            where.user_frame = frame;
        } else if (kind == KIND_INTERPRETER) {
            where.call = where.call ? where.call : frame;
            break;
        } else if (kind == KIND_MPI) {
            if (!where.in_mpi || frame_is_mpi_call(frame) || !frame_is_mpi_call(where.call))
                where.call = frame;
            where.in_mpi = true;
        } else if (kind == KIND_SYSTEM && !where.in_mpi && (frame->function || !where.call)) {
            where.call = frame;
        }
    }
    return where;
}

struct short_string call_site_phrase(struct call_site where) {
    const struct frame *inner = where.call ? where.call : where.user_frame;
    if (!inner)
        return short_format("unknown code");
    if (where.user_frame && where.user_frame->line)
        return short_format("%s at %s", frame_name(inner).text, frame_place(where.user_frame).text);
    if (where.user_frame && where.call)
        return short_format("%s, called from %s", frame_name(inner).text,
                            frame_name(where.user_frame).text);
    return frame_name(inner);
}
