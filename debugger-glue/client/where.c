#include "debugger-glue/client/where.h"

#include <string.h>

#include "tree-merge/model/call_site.h"
#include "tree-merge/render/text_tree.h"

static const struct frame_match *frame_match_of(const struct mi_session *member) {
    static const struct frame_match none;
    return member->has_run ? &none : &member->target->match;
}

static const struct failure *failure_of(const struct mi_session *member) {
    return member->has_run ? NULL : member->target->failure;
}

static node_id add_stack(struct tree *tree, const gdb_backtrace *stack) {
    size_t count;
    AUTO_FREE struct frame *frames = backtrace_frames(stack, &count);
    return tree_path(tree, frames, count);
}

// The library call that the frame has made is named too, as a summary would.
static struct short_string describe(const gdb_backtrace *stack, const struct gdb_frame *selected) {
    AUTO(tree_release) struct tree tree;
    tree_init(&tree);
    struct call_site where = call_site_of(&tree, add_stack(&tree, stack));
    if (selected && where.user_frame && frame_order(where.user_frame, &selected->frame) != 0)
        where = (struct call_site){.user_frame = &selected->frame};
    return where.user_frame || where.call ? call_site_phrase(where) : short_format("start-up code");
}

static void select_frame(struct mi_session *member, const char *verb, struct output_merge *merge) {
    AUTO(backtrace_release) gdb_backtrace stack = backtrace_parse(member->answer.data);
    if (backtrace_is_held_at_start(&stack)) {
        output_merge_add(
            merge, member->target->rank,
            "Held before main. `continue` starts these ranks, and `release` any others.");
        return;
    }
    bool moved;
    const struct gdb_frame *frame = frame_match_find(frame_match_of(member), &stack, &moved);
    const struct failure *failure = moved ? NULL : failure_of(member);
    AUTO_FREE char *text =
        text_format("%s in %s%s%s%s", verb, describe(&stack, frame).text, failure ? "   <- " : "",
                    failure ? failure_mark(failure) : "",
                    moved ? "; the rank has left the report's frame" : "");
    output_merge_add(merge, member->target->rank, member->has_process ? text : member->answer.data);
    if (!frame)
        return;
    bool live = member->target->access == ACCESS_LIVE;
    mi_session_run(member, backtrace_preparation(&stack, frame, live).text, false);
    mi_session_run(member, short_format("frame %u", frame->level).text, false);
}

static void select_thread(struct mi_session *member) {
    unsigned number = gdb_thread_to_select(member->answer.data, member->target->tid);
    if (number)
        mi_session_run(member, short_format("thread %u", number).text, false);
}

static void ask_for_stack(struct mi_session *member) {
    int count = frame_match_frame_count(frame_match_of(member));
    mi_session_run(member, short_format("atp-stack %d", count).text, false);
}

void where_select(struct gdb_group *group, const rankset *ranks, const char *verb,
                  struct output_merge *merge) {
    gdb_group_run(group, ranks, "info threads");
    RANKSET_EACH (rank, ranks)
        select_thread(gdb_group_member(group, rank));
    gdb_group_wait(group, (struct gdb_wait_options){0});
    RANKSET_EACH (rank, ranks)
        ask_for_stack(gdb_group_member(group, rank));
    gdb_group_wait(group, (struct gdb_wait_options){0});
    RANKSET_EACH (rank, ranks)
        select_frame(gdb_group_member(group, rank), verb, merge);
    gdb_group_wait(group, (struct gdb_wait_options){0});
}

static void add_member(struct report *report, const struct mi_session *member,
                       struct output_merge *errors) {
    AUTO(backtrace_release) gdb_backtrace stack = backtrace_parse(member->answer.data);
    uint32_t rank = member->target->rank;
    node_id end = add_stack(&report->tree, &stack);
    if (end == ROOT) {
        output_merge_add(errors, rank, member->failed ? member->answer.data : "No stack.");
        return;
    }
    rankset_add(&tree_node(&report->tree, end)->ends[ROLE_LEAD], rank);
    // The user may have selected a thread other than the failing one.
    bool moved;
    frame_match_find(frame_match_of(member), &stack, &moved);
    if (!failure_of(member) || moved)
        return;
    struct failure *failure = ARRAY_ADD(report->failures);
    *failure = *failure_of(member);
    failure->node = end;
    failure->ranks = rankset_range(rank, rank + 1);
    rankset_add(&report->suspects, rank);
}

void where_write_tree(struct gdb_group *group, const rankset *ranks, bool internals,
                      struct buffer *out) {
    AUTO_REPORT struct report *report = report_create();
    struct output_merge errors = {0};
    report->size = group->job->report->size;
    gdb_group_run(group, ranks, short_format("atp-stack %d", BACKTRACE_LIMIT).text);
    RANKSET_EACH (rank, ranks)
        add_member(report, gdb_group_member(group, rank), &errors);
    text_tree_write(report, (struct view_options){.internals = internals}, 0, out);
    output_merge_write(&errors, out);
}
