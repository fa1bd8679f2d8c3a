// The variables in report.json. Those of a failure's lowest rank stand in the failure, and those of
// other ranks in "values".
#include "tree-merge/json/json_section.h"

void get_variables(struct json_reader *reader, const struct fields *entry, uint32_t rank) {
    struct value list = get_list(reader, entry, "variables");
    struct rank_values values = {.rank = rank};
    AUTO_FIELDS fields = {0};
    while (!reader->failed && value_shift(&list, &fields).kind) {
        struct variable variable = {.node = get_node(reader, &fields, "node"),
                                    .name = get_text(reader, &fields, "name"),
                                    .value = get_text(reader, &fields, "value"),
                                    .is_argument = get_flag(&fields, "argument"),
                                    .on_line = get_flag(&fields, "on_line")};
        if (variable.name && variable.value)
            *ARRAY_ADD(values.variables) = variable;
        else
            reader_fail(reader, "variables", "each needs a name and a value");
    }
    if (values.variables.count)
        *ARRAY_ADD(reader->report->values) = values;
}

void put_variables(const struct json_writer *writer, uint32_t rank) {
    const struct rank_values *values = report_values(writer->report, rank);
    struct buffer *out = writer->out;
    if (!values || !values->variables.count)
        return;
    put_key(out, "variables");
    ARRAY_EACH (variable, values->variables) {
        buffer_add(out, variable == values->variables.items ? "[\n      {" : "},\n      {");
        put_number(out, "node", writer_node_id(writer, variable->node));
        put_text(out, "name", variable->name);
        put_text(out, "value", variable->value);
        put_flag(out, "argument", variable->is_argument);
        put_flag(out, "on_line", variable->on_line);
    }
    buffer_add(out, "}]");
}

static void read_rank(struct json_reader *reader, const struct fields *entry) {
    get_variables(reader, entry, get_number(reader, entry, "rank", reader->report->size - 1));
}

static void read_values(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "values", read_rank);
}

static bool stands_for_failure(const struct report *report, uint32_t rank) {
    ARRAY_EACH (failure, report->failures)
        if (rankset_first(failure->ranks) == rank)
            return true;
    return false;
}

static void write_values(const struct json_writer *writer) {
    bool is_open = false;
    ARRAY_EACH (values, writer->report->values) {
        if (!values->variables.count || stands_for_failure(writer->report, values->rank))
            continue;
        if (!is_open)
            open_list(writer->out, "values");
        is_open = true;
        open_entry(writer->out);
        put_number(writer->out, "rank", values->rank);
        put_variables(writer, values->rank);
    }
    if (is_open)
        close_list(writer->out);
}

const struct json_section values_json = {read_values, write_values};
