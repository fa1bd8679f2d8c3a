#include "tree-merge/analysis/failure_hint.h"

#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/model/source_place.h"

// Unlike the name of a file or function.
static bool is_sentence(const struct variable *variable) {
    return variable->is_argument && variable->value[0] == '"' && strchr(variable->value, ' ');
}

// The text may be a format, or have been broken into lines, so only its start is compared.
static bool was_printed(const struct failure *failure, const char *quoted) {
    enum { COMPARED = 16 };
    const char *text = quoted + 1;
    while (*text == '%' || *text == '\\')
        text += strcspn(text, " ");
    int length = (int)MIN(strcspn(text, "%\\\""), COMPARED);
    return failure->message && strstr(failure->message, short_format("%.*s", length, text).text);
}

// Programs that write their errors to a log file have printed nothing of them.
static const char *quote_argument(const struct report *report, const struct failure *failure,
                                  const struct frame *wrapper) {
    const struct rank_values *values = report_values(report, rankset_first(failure->ranks));
    for (size_t i = 0; values && i < values->variables.count; i++) {
        const struct variable *variable = &values->variables.items[i];
        if (&tree_node(&report->tree, variable->node)->frame == wrapper && is_sentence(variable))
            return was_printed(failure, variable->value)
                       ? NULL
                       : intern_format("%s was given %s.", frame_name(wrapper).text,
                                       variable->value);
    }
    return NULL;
}

static const char *place_in_message(const struct failure *failure, struct call_site where) {
    const char *rest = failure->message;
    bool lacks_line = where.user_frame && !where.user_frame->line;
    if (failure->message_site)
        return failure->message_site;
    return lacks_line && failure_message_tells(failure) ? source_place_shift(&rest) : NULL;
}

const char *failure_hint(const struct report *report, const struct failure *failure) {
    struct call_site where = call_site_of(&report->tree, failure->node);
    const char *place = place_in_message(failure, where);
    if (place)
        return intern_format("The error message names %s.", place);
    if (where.user_frame && !where.user_frame->function && failure_message_tells(failure))
        return intern_format("Rank %u had printed: %s", failure->message_rank, failure->message);
    return where.error_wrapper ? quote_argument(report, failure, where.error_wrapper) : NULL;
}
