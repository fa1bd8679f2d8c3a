#include "tree-merge/model/tuning/loops.h"

#include "tree-merge/model/section.h"

const char *loop_verdict_name(enum loop_verdict_kind verdict) {
    static const char *const names[LOOP_VERDICT_COUNT] = {"not vectorized", "partly vectorized",
                                                          "vectorized"};
    return names[verdict];
}

static int order_places(const void *left, const void *right) {
    const struct hot_loop *a = left, *b = right;
    int order = text_order(a->file, b->file) ?: ORDER(a->line, b->line);
    order = order ?: ORDER(a->last_line, b->last_line);
    order = order ?: text_order(a->function, b->function);
    order = order ?: text_order(a->inlined_into, b->inlined_into);
    order = order ?: ORDER(a->verdict, b->verdict);
    order = order ?: text_order(a->remark, b->remark);
    order = order ?: text_order(a->compiler, b->compiler);
    return order ?: text_order(a->source, b->source);
}

static int order_by_samples(const void *left, const void *right) {
    const struct hot_loop *a = left, *b = right;
    return ORDER(b->samples, a->samples) ?: order_places(a, b);
}

static void join_loops(void *kept, void *dropped) {
    ((struct hot_loop *)kept)->samples += ((const struct hot_loop *)dropped)->samples;
}

void hot_loops_tidy(struct hot_loops *loops) {
    SORT_AND_JOIN(loops->list, order_places, join_loops);
    ARRAY_SORT(loops->list, order_by_samples);
}

static bool is_in(const struct hot_loop *loop, const char *function) {
    return (loop->inlined_into ?: loop->function) == function;
}

const struct hot_loop *hot_loops_at(const struct hot_loops *loops, const char *file, uint32_t line,
                                    const char *function) {
    const struct hot_loop *found = NULL;
    ARRAY_EACH (loop, loops->list)
        if (loop->file == file && loop->line <= line && line <= loop->last_line &&
            (!found || loop->line > found->line ||
             (loop->line == found->line && is_in(loop, function) && !is_in(found, function))))
            found = loop;
    return found;
}

static void append_loops(struct report *report, const struct report *other) {
    ARRAY_EACH (loop, other->loops.list)
        *ARRAY_ADD(report->loops.list) = *loop;
    if (text_order(other->loops.advice, report->loops.advice) > 0)
        report->loops.advice = other->loops.advice;
    report->loops.were_sought |= other->loops.were_sought;
}

static void tidy_loops(struct report *report) {
    hot_loops_tidy(&report->loops);
}

static void release_loops(struct report *report) {
    free(report->loops.list.items);
}

const struct section loops_section = {
    .append = append_loops, .tidy = tidy_loops, .release = release_loops};
