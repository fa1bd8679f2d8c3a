#include "tree-merge/analysis/line_values.h"

#include "tree-merge/model/call_site.h"

enum { LINE_WIDTH = 100, VALUE_WIDTH = 60 };

typedef ARRAY(const struct variable *) shown_list;

// The members that a line names follow the variable that they are of.
static bool leads_to_next(const struct variable *variable, const struct rank_values *values) {
    const struct variable *next = variable + 1;
    size_t length = strlen(variable->name);
    return next < values->variables.items + values->variables.count && next->on_line &&
           text_starts(next->name, variable->name) && next->name[length] &&
           strchr("-.%", next->name[length]);
}

// Those that the line names. If it names none, or its source could not be read, the function's
// known values are the next best. Of most Python objects only the type is known, which says little.
static shown_list choose_variables(const struct tree *tree, const struct rank_values *values,
                                   node_id site) {
    bool is_python = tree_node(tree, site)->frame.language == LANGUAGE_PYTHON;
    shown_list shown = {0};
    for (int named = 1; values && named >= 0 && !shown.count; named--)
        ARRAY_EACH (variable, values->variables)
            if (variable->node == site && !leads_to_next(variable, values) &&
                (variable->on_line || !named) &&
                (variable_is_known(variable) || (named && !is_python)))
                *ARRAY_ADD(shown) = variable;
    return shown;
}

// A long value loses its elements or members, or else its end.
static struct short_string shorten(const char *value, size_t width) {
    if (strlen(value) <= width || value[0] == '<')
        return short_format("%s", value);
    size_t length = width - strlen("\"...");
    const char *brace = value[0] == '"' ? NULL : memchr(value, '{', length);
    if (brace)
        return short_format("%.*s{...}", (int)(brace - value), value);
    while (length && (value[length] & 0xc0) == 0x80)
        length--;
    return short_format("%.*s%s...", (int)length, value, value[0] == '"' ? "\"" : "");
}

// Returns whether all fit.
static bool list_within(shown_list shown, size_t value_width, size_t room, struct buffer *list) {
    list->size = 0;
    ARRAY_EACH (variable, shown) {
        struct short_string item =
            short_format("%s%.60s = %s", list->size ? ", " : "", (*variable)->name,
                         shorten((*variable)->value, value_width).text);
        if (list->size && list->size + strlen(item.text) > room) {
            buffer_add(list, ", ...");
            return false;
        }
        buffer_add(list, item.text);
    }
    return true;
}

// Long values give way to further variables. Frees the list.
static void write_line(const char *opening, shown_list shown, struct buffer *out) {
    enum { NARROWEST = 20, STEP = 10 };
    AUTO(buffer_release) struct buffer list = {0};
    size_t room = LINE_WIDTH - MIN(strlen(opening) + strlen(", ..."), LINE_WIDTH);
    for (size_t width = VALUE_WIDTH; width >= NARROWEST; width -= STEP)
        if (list_within(shown, width, room, &list))
            break;
    if (shown.count)
        buffer_format(out, "%s%s\n", opening, list.data);
    free(shown.items);
}

void line_values_of_failure(const struct report *report, const struct failure *failure,
                            struct buffer *out) {
    uint32_t rank = rankset_first(failure->ranks);
    struct short_string opening = rankset_count(failure->ranks) > 1
                                      ? short_format("  on rank %u, ", rank)
                                      : short_format("  ");
    node_id site = call_site_of(&report->tree, failure->node).user_node;
    write_line(opening.text, choose_variables(&report->tree, report_values(report, rank), site),
               out);
}

static node_id lead_stack_end(const struct tree *tree, uint32_t rank) {
    for (node_id id = 0; id < tree->nodes.count; id++)
        if (rankset_has(tree_node(tree, id)->ends[ROLE_LEAD], rank))
            return id;
    return ROOT;
}

void line_values_of_suspect(const struct report *report, struct buffer *out) {
    ARRAY_EACH (values, report->values) {
        if (!rankset_has(report->suspects, values->rank))
            continue;
        node_id site =
            call_site_of(&report->tree, lead_stack_end(&report->tree, values->rank)).user_node;
        shown_list shown = choose_variables(&report->tree, values, site);
        if (!shown.count)
            continue;
        struct short_string place = frame_place(&tree_node(&report->tree, site)->frame);
        write_line(short_format("Values of rank %u at %s: ", values->rank, place.text).text, shown,
                   out);
        return;
    }
}
