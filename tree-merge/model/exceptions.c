#include "tree-merge/model/exceptions.h"

#include "tree-merge/model/section.h"

static int order_kinds(const void *left, const void *right) {
    const struct script_exception *a = left, *b = right;
    int order = ORDER(b->is_uncaught, a->is_uncaught);
    order = order ? order : text_order(a->type, b->type);
    return order ? order : frame_order(&a->place, &b->place);
}

static int order_exceptions(const void *left, const void *right) {
    const struct script_exception *a = left, *b = right;
    int order = ORDER(b->is_uncaught, a->is_uncaught);
    order = order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : order_kinds(a, b);
}

static void join_exceptions(void *kept, void *dropped) {
    struct script_exception *a = kept, *b = dropped;
    int order = ORDER(rankset_first(b->ranks), rankset_first(a->ranks));
    if (order < 0 || (order == 0 && text_order(b->message, a->message) > 0))
        a->message = b->message;
    rankset_join(&a->ranks, b->ranks);
    rankset_release(&b->ranks);
}

static void tidy_exceptions(struct report *report) {
    SORT_AND_JOIN(report->exceptions, order_kinds, join_exceptions);
    ARRAY_SORT(report->exceptions, order_exceptions);
}

static void append_exceptions(struct report *report, const struct report *other) {
    ARRAY_EACH (exception, other->exceptions) {
        struct script_exception *copy = ARRAY_ADD(report->exceptions);
        *copy = *exception;
        copy->ranks = rankset_share(exception->ranks);
    }
}

static void release_exceptions(struct report *report) {
    ARRAY_EACH (exception, report->exceptions)
        rankset_release(&exception->ranks);
    free(report->exceptions.items);
}

const struct section exceptions_section = {
    .append = append_exceptions, .tidy = tidy_exceptions, .release = release_exceptions};

const struct script_exception *report_exception_of(const struct report *report, uint32_t rank) {
    ARRAY_EACH (exception, report->exceptions)
        if (rankset_has(exception->ranks, rank))
            return exception;
    return NULL;
}

char *script_exception_text(const struct script_exception *exception) {
    return exception->message ? text_format("%s: %s", exception->type, exception->message)
                              : text_copy(exception->type);
}
