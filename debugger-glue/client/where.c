#include "debugger-glue/client/where.h"

#include <string.h>

#include "tree-merge/render/text_tree.h"

static const struct landmarks *landmarks_of(const struct debugger *member) {
    static const struct landmarks none;
    return member->has_run ? &none : &member->subject->landmarks;
}

static const struct failure *failure_of(const struct debugger *member) {
    return member->has_run ? NULL : member->subject->failure;
}

static node_id add_stack(struct tree *tree, const gdb_stack *stack) {
    size_t count;
    AUTO_FREE struct frame *frames = gdb_stack_frames(stack, &count);
    return tree_path(tree, frames, count);
}

// The library call that the frame has made is named too, as a summary would.
static struct phrase describe(const gdb_stack *stack, const struct gdb_frame *selected) {
    AUTO(tree_release) struct tree tree;
    tree_init(&tree);
    struct whereabouts where = whereabouts_of(&tree, add_stack(&tree, stack));
    if (selected && where.site && frame_order(where.site, &selected->frame) != 0)
        where = (struct whereabouts){.site = &selected->frame};
    return where.site || where.call ? whereabouts_phrase(where) : phrase_format("start-up code");
}

static void select_frame(struct debugger *member, const char *verb, struct fold *fold) {
    AUTO(gdb_stack_release) gdb_stack stack = gdb_stack_parse(member->answer.data);
    if (gdb_stack_is_held_at_start(&stack)) {
        fold_add(fold, member->subject->rank,
                 "Held before main. `continue` starts these ranks, and `release` any others.");
        return;
    }
    bool moved;
    const struct gdb_frame *frame = landmarks_find(landmarks_of(member), &stack, &moved);
    const struct failure *failure = moved ? NULL : failure_of(member);
    AUTO_FREE char *text =
        text_format("%s in %s%s%s%s", verb, describe(&stack, frame).text, failure ? "   <- " : "",
                    failure ? outline_failure_mark(failure) : "",
                    moved ? "; the rank has left the report's frame" : "");
    fold_add(fold, member->subject->rank, member->has_process ? text : member->answer.data);
    if (!frame)
        return;
    bool live = member->subject->access == ACCESS_LIVE;
    debugger_run(member, gdb_stack_preparation(&stack, frame, live).text, false);
    debugger_run(member, phrase_format("frame %u", frame->level).text, false);
}

static void select_thread(struct debugger *member) {
    unsigned number = gdb_thread_to_select(member->answer.data, member->subject->tid);
    if (number)
        debugger_run(member, phrase_format("thread %u", number).text, false);
}

static void ask_for_stack(struct debugger *member) {
    int count = landmarks_frame_count(landmarks_of(member));
    debugger_run(member, phrase_format("atp-stack %d", count).text, false);
}

void places_select(struct team *team, const rankset *ranks, const char *verb, struct fold *fold) {
    team_run(team, ranks, "info threads");
    RANKSET_EACH (rank, ranks)
        select_thread(team_member(team, rank));
    team_wait(team, (struct team_watch){0});
    RANKSET_EACH (rank, ranks)
        ask_for_stack(team_member(team, rank));
    team_wait(team, (struct team_watch){0});
    RANKSET_EACH (rank, ranks)
        select_frame(team_member(team, rank), verb, fold);
    team_wait(team, (struct team_watch){0});
}

static void add_member(struct report *report, const struct debugger *member, struct fold *errors) {
    AUTO(gdb_stack_release) gdb_stack stack = gdb_stack_parse(member->answer.data);
    uint32_t rank = member->subject->rank;
    node_id end = add_stack(&report->tree, &stack);
    if (end == ROOT) {
        fold_add(errors, rank, member->failed ? member->answer.data : "No stack.");
        return;
    }
    rankset_add(&tree_node(&report->tree, end)->ends[ROLE_LEAD], rank);
    // The user may have selected a thread other than the failing one.
    bool moved;
    landmarks_find(landmarks_of(member), &stack, &moved);
    if (!failure_of(member) || moved)
        return;
    struct failure *failure = ARRAY_ADD(report->failures);
    *failure = *failure_of(member);
    failure->node = end;
    failure->ranks = rankset_range(rank, rank + 1);
    rankset_add(&report->suspects, rank);
}

void places_write_tree(struct team *team, const rankset *ranks, bool internals,
                       struct buffer *out) {
    AUTO_REPORT struct report *report = report_create();
    struct fold errors = {0};
    report->size = team->job->report->size;
    team_run(team, ranks, phrase_format("atp-stack %d", GDB_STACK_LIMIT).text);
    RANKSET_EACH (rank, ranks)
        add_member(report, team_member(team, rank), &errors);
    outline_write(report, (struct view_options){.internals = internals}, 0, out);
    fold_write(&errors, out);
}
