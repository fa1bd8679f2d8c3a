#include "tree-merge/model/tuning/counters.h"

#include "tree-merge/model/section.h"

static int order_event_names(const void *a, const void *b) {
    return text_order(((const struct counted_event *)a)->name,
                      ((const struct counted_event *)b)->name);
}

static int order_events(const void *left, const void *right) {
    const struct counted_event *a = left, *b = right;
    return ORDER(a->position, b->position) ?: order_event_names(a, b);
}

static void join_events(void *kept, void *dropped) {
    struct counted_event *a = kept;
    const struct counted_event *b = dropped;
    if (text_order(b->generic, a->generic) > 0)
        a->generic = b->generic;
    a->position = MIN(a->position, b->position);
    a->lacks_user |= b->lacks_user;
    a->lacks_kernel |= b->lacks_kernel;
    a->paused_percent = MAX(a->paused_percent, b->paused_percent);
    weight_merge(&a->weight, &b->weight);
}

static int order_ranks(const void *left, const void *right) {
    const struct rank_count *a = left, *b = right;
    return ORDER(a->rank, b->rank) ?: text_order(a->event, b->event);
}

static void join_ranks(void *kept, void *dropped) {
    struct rank_count *a = kept;
    a->amount = MAX(a->amount, ((const struct rank_count *)dropped)->amount);
}

static int order_functions(const void *left, const void *right) {
    const struct function_count *a = left, *b = right;
    return text_order(a->function, b->function) ?: text_order(a->event, b->event);
}

static void join_functions(void *kept, void *dropped) {
    struct function_count *a = kept;
    const struct function_count *b = dropped;
    a->samples += b->samples;
    weight_merge(&a->weight, &b->weight);
}

static int order_problems(const void *left, const void *right) {
    const struct counter_problem *a = left, *b = right;
    int order = ORDER(a->has_total, b->has_total) ?: text_order(a->reason, b->reason);
    return order ?: text_order(a->event, b->event);
}

static void join_problems(void *kept, void *dropped) {
    struct counter_problem *a = kept, *b = dropped;
    rankset_join(&a->ranks, b->ranks);
    rankset_release(&b->ranks);
}

static void keep_lowest_ranks(struct counters *counters) {
    const struct rank_count *items = counters->ranks.items;
    for (size_t i = 1, ranks = 1; i < counters->ranks.count; i++) {
        ranks += items[i].rank != items[i - 1].rank;
        if (ranks > COUNTED_RANK_LIMIT)
            counters->ranks.count = i;
    }
}

static void tidy_counters(struct report *report) {
    struct counters *counters = &report->counters;
    SORT_AND_JOIN(counters->events, order_event_names, join_events);
    ARRAY_SORT(counters->events, order_events);
    SORT_AND_JOIN(counters->ranks, order_ranks, join_ranks);
    keep_lowest_ranks(counters);
    SORT_AND_JOIN(counters->functions, order_functions, join_functions);
    SORT_AND_JOIN(counters->problems, order_problems, join_problems);
}

static void append_counters(struct report *report, const struct report *other) {
    struct counters *counters = &report->counters;
    ARRAY_EACH (event, other->counters.events)
        *ARRAY_ADD(counters->events) = *event;
    ARRAY_EACH (count, other->counters.ranks)
        *ARRAY_ADD(counters->ranks) = *count;
    ARRAY_EACH (count, other->counters.functions)
        *ARRAY_ADD(counters->functions) = *count;
    ARRAY_EACH (problem, other->counters.problems) {
        struct counter_problem *copy = ARRAY_ADD(counters->problems);
        *copy = *problem;
        copy->ranks = rankset_share(problem->ranks);
    }
}

static void release_counters(struct report *report) {
    struct counters *counters = &report->counters;
    ARRAY_EACH (problem, counters->problems)
        rankset_release(&problem->ranks);
    free(counters->events.items);
    free(counters->ranks.items);
    free(counters->functions.items);
    free(counters->problems.items);
}

const struct section counters_section = {
    .append = append_counters, .tidy = tidy_counters, .release = release_counters};

const struct counted_event *counters_event(const struct counters *counters, const char *name) {
    ARRAY_EACH (event, counters->events)
        if (event->name == name)
            return event;
    return NULL;
}

const struct rank_count *counters_of_rank(const struct counters *counters, const char *event,
                                          uint32_t rank) {
    struct rank_count key = {rank, event};
    return counters->ranks.count ? bsearch(&key, counters->ranks.items, counters->ranks.count,
                                           sizeof key, order_ranks)
                                 : NULL;
}

const struct function_count *counters_of_function(const struct counters *counters,
                                                  const char *event, const char *function) {
    struct function_count key = {event, function};
    return counters->functions.count
               ? bsearch(&key, counters->functions.items, counters->functions.count, sizeof key,
                         order_functions)
               : NULL;
}
