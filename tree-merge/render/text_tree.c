#include "tree-merge/render/text_tree.h"

#include <string.h>

#include "tree-merge/model/intern.h"
#include "tree-merge/model/script_site.h"

struct drawn_stack {
    node_id end;
    enum role role;
    const rankset *ranks;
    int urgency; // the lowest is drawn first
};
typedef ARRAY(struct drawn_stack) stack_list;

enum { FAILING, SUSPECT, COMMONEST, ORDINARY, SIDE_THREAD };

// The stacks that are drawn.
struct drawing {
    struct tree tree;
    ARRAY(struct failure_label {
        node_id node;
        const char *text;
    })
    marks;
};

const char *failure_mark(const struct failure *failure) {
    return failure->signal ? failure->signal : trigger_name(failure->trigger);
}

static int order_stacks(const void *left, const void *right) {
    const struct drawn_stack *a = left, *b = right;
    int order = ORDER(a->urgency, b->urgency);
    order = order ? order : ORDER(rankset_count(a->ranks), rankset_count(b->ranks));
    order = order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : ORDER(a->end, b->end);
}

static stack_list list_stacks(const struct report *report, const struct tree_view *view,
                              const char **marks) {
    stack_list stacks = {0};
    size_t commonest = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        for (node_id id = 0; id < view->tree.nodes.count; id++) {
            const rankset *ranks = tree_node(&view->tree, id)->ends[role];
            if (!ranks)
                continue;
            int urgency = role != ROLE_LEAD                        ? SIDE_THREAD
                          : marks[id]                              ? FAILING
                          : rankset_meets(ranks, report->suspects) ? SUSPECT
                                                                   : ORDINARY;
            *ARRAY_ADD(stacks) = (struct drawn_stack){id, role, ranks, urgency};
            if (role == ROLE_LEAD &&
                rankset_count(ranks) > rankset_count(stacks.items[commonest].ranks))
                commonest = stacks.count - 1;
        }
    if (stacks.count)
        stacks.items[commonest].urgency = MIN(stacks.items[commonest].urgency, COMMONEST);
    ARRAY_SORT(stacks, order_stacks);
    return stacks;
}

// Replaces the frames from `first` up to `end` by their number. Returns the new depth.
static size_t leave_out(struct frame *frames, size_t depth, size_t first, size_t end) {
    if (end < first + 2)
        return depth;
    frames[first] = (struct frame){.function = intern_format("[%zu more frames]", end - first)};
    memmove(frames + first + 1, frames + end, (depth - end) * sizeof *frames);
    return depth - (end - first - 1);
}

// Takes out the middle, except for a script's line, under which libraries often go deep.
static size_t shorten(struct frame *frames, const struct tree *tree, node_id end, size_t limit) {
    enum { OUTER = 2 };
    size_t depth = tree_node(tree, end)->depth, first_inner = depth - (limit - OUTER - 1);
    size_t past_line = tree_node(tree, script_site_of(tree, end).line)->depth;
    if (past_line <= OUTER || past_line > first_inner)
        return leave_out(frames, depth, OUTER, first_inner);
    depth = leave_out(frames, depth, past_line, MIN(first_inner + 2, depth - 1));
    return leave_out(frames, depth, OUTER, past_line - 1);
}

// Adds a stack, without its middle if it is deeper than `depth_limit`.
static void add_stack(struct drawing *drawing, const struct tree *source,
                      const struct drawn_stack *stack, const char *mark, size_t depth_limit) {
    size_t depth = tree_node(source, stack->end)->depth;
    AUTO_FREE struct frame *frames = tree_frames(source, stack->end);
    if (depth > depth_limit)
        depth = shorten(frames, source, stack->end, depth_limit);
    node_id end = tree_path(&drawing->tree, frames, depth);
    rankset_join(&tree_node(&drawing->tree, end)->ends[stack->role], stack->ranks);
    if (mark && stack->role == ROLE_LEAD)
        *ARRAY_ADD(drawing->marks) = (struct failure_label){end, mark};
}

static void drawing_release(struct drawing *drawing) {
    tree_release(&drawing->tree);
    free(drawing->marks.items);
    *drawing = (struct drawing){0};
}

static struct short_string ranks_label(const rankset *ranks) {
    struct short_string list = rankset_phrase(ranks, 18);
    if (text_ends(list.text, "..."))
        return short_format("%u:[%s]", rankset_count(ranks), rankset_phrase(ranks, 12).text);
    return short_format("[%s]", list.text);
}

// Past this depth an only child is no longer indented, which keeps deep stacks on the screen.
static bool is_indented(const struct tree *tree, const struct layout *layout, node_id id) {
    return tree_node(tree, id)->depth <= 8 || !layout_is_only_child(layout, tree, id);
}

static void draw_branches(const struct tree *tree, const struct layout *layout, node_id id,
                          bool own_line, struct buffer *out) {
    if (tree_node(tree, id)->depth <= 1)
        return;
    draw_branches(tree, layout, tree_node(tree, id)->parent, false, out);
    bool more = layout_has_next_sibling(layout, tree, id);
    if (is_indented(tree, layout, id))
        buffer_add(out, own_line ? (more ? "├─ " : "└─ ") : (more ? "│  " : "   "));
}

static bool is_of_other_process(const struct tree *tree, node_id id) {
    while (tree_node(tree, id)->depth > 1)
        id = tree_node(tree, id)->parent;
    return frame_is_process(&tree_node(tree, id)->frame);
}

static void draw(const struct drawing *drawing, const rankset *suspects, struct buffer *out) {
    const struct tree *tree = &drawing->tree;
    AUTO(layout_release) struct layout layout;
    layout_init(&layout, tree, suspects);
    AUTO_FREE const char **marks = NEW(const char *, layout.count);
    ARRAY_EACH (mark, drawing->marks)
        marks[mark->node] = mark->text;
    size_t width = 0;
    for (node_id id = 1; id < layout.count; id++)
        if (layout_starts_branch(&layout, tree, id))
            width = MAX(width, strlen(ranks_label(layout.of[id].ranks).text));
    for (size_t position = 1; position < layout.count; position++) {
        node_id id = layout.order[position];
        const struct node *node = tree_node(tree, id);
        buffer_format(
            out, "%-*s  ", (int)width,
            layout_starts_branch(&layout, tree, id) ? ranks_label(layout.of[id].ranks).text : "");
        draw_branches(tree, &layout, id, true, out);
        buffer_add(out, frame_label(&node->frame).text);
        if (marks[id])
            buffer_format(out, "   <- %s", marks[id]);
        else if (node_ends_only_others(node) && !is_of_other_process(tree, id))
            buffer_add(out, "   (thread)");
        buffer_add(out, "\n");
    }
}

static void count_the_rest(const struct drawn_stack *stacks, size_t count, struct buffer *out) {
    AUTO_FREE rankset **sets = NEW(rankset *, count);
    for (size_t i = 0; i < count; i++)
        sets[i] = (rankset *)stacks[i].ranks;
    AUTO_RANKSET rankset *ranks = rankset_union(sets, count);
    buffer_format(out, "... and %zu more stack%s, on %u rank%s\n", count, count == 1 ? "" : "s",
                  rankset_count(ranks), rankset_count(ranks) == 1 ? "" : "s");
}

void text_tree_write(const struct report *report, struct view_options options, size_t line_limit,
                     struct buffer *out) {
    AUTO(tree_view_release) struct tree_view view;
    tree_view_init(&view, &report->tree, options);
    AUTO_FREE const char **marks = NEW(const char *, view.tree.nodes.count);
    ARRAY_EACH (failure, report->failures)
        if (failure->node != ROOT)
            marks[view.shown_as[failure->node]] = failure_mark(failure);
    stack_list stacks = list_stacks(report, &view, marks);

    // The first stack may fill most of the space, and all of it if it is the only one.
    size_t depth_limit = !line_limit        ? SIZE_MAX
                         : stacks.count > 1 ? MAX(line_limit * 3 / 5, 5)
                                            : MAX(line_limit, 4);
    AUTO(drawing_release) struct drawing drawing = {0};
    size_t drawn = line_limit ? MIN(stacks.count, line_limit) : stacks.count;
    for (;; drawn--) {
        tree_init(&drawing.tree);
        for (size_t i = 0; i < drawn; i++)
            add_stack(&drawing, &view.tree, &stacks.items[i], marks[stacks.items[i].end],
                      i && line_limit ? MAX(line_limit / 2, 5) : depth_limit);
        size_t lines = drawing.tree.nodes.count - 1 + (drawn < stacks.count);
        if (!line_limit || drawn <= 1 || lines <= line_limit)
            break;
        drawing_release(&drawing);
    }
    draw(&drawing, report->suspects, out);
    if (drawn < stacks.count)
        count_the_rest(stacks.items + drawn, stacks.count - drawn, out);
    free(stacks.items);
}
