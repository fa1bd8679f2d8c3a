#include "viewer/list/list_write.h"

#include "tree-merge/json/emitter.h"
#include "tree-merge/render/run_summary.h"

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

struct short_string list_heading(const struct run_list *list) {
    return short_format("%zu report%s in %zu group%s", list->runs.count, plural(list->runs.count),
                        list->groups.count, plural(list->groups.count));
}

char *list_group_heading(const struct run_group *group) {
    return text_format("%zu run%s: %s", group->count, plural(group->count), group->title);
}

struct short_string list_host_sentence(struct recurring_host host, size_t runs) {
    return host.name ? short_format("Host %s had the suspects in %zu of these %zu runs.", host.name,
                                    host.runs, runs)
                     : (struct short_string){""};
}

struct short_string list_warning(const struct run_list *list) {
    if (list->unreadable > 1)
        return short_format("%zu paths were left out. The first: %s", list->unreadable,
                            list->first_error);
    return short_format("%s", list->unreadable ? list->first_error : "");
}

void list_write_run(const struct listed_run *run, struct buffer *out) {
    AUTO_FREE char *path = text_escape(run->path, "");
    AUTO_FREE char *command = run_command_line(&run->run, run->command);
    buffer_format(out, "%-19s %5u rank%-1s %7s  %s  ", run_date(run->time).text, run->size,
                  plural(run->size), run_duration(&run->run, run->time).text, path);
    if (run->run.name)
        buffer_format(out, "%s: ", run->run.name);
    buffer_add(out, command);
}

static void write_line(struct buffer *out, const char *indent, const char *text) {
    if (text && *text)
        buffer_format(out, "%s%s\n", indent, text);
}

void list_write_text(const struct run_list *list, struct buffer *out) {
    write_line(out, "ATP: ", list_heading(list).text);
    write_line(out, "", list_host_sentence(list->host, list->runs.count).text);
    ARRAY_EACH (group, list->groups) {
        AUTO_FREE char *heading = list_group_heading(group);
        write_line(out, "\n", heading);
        write_line(out, "  ", group->message);
        write_line(out, "  ", list_host_sentence(group->host, group->count).text);
        for (size_t i = 0; i < group->count; i++) {
            buffer_add(out, "    ");
            list_write_run(&group->runs[i], out);
            buffer_add(out, "\n");
        }
    }
}

static void write_paths(const struct run_group *group, struct buffer *out) {
    put_key(out, "reports");
    for (size_t i = 0; i < group->count; i++) {
        AUTO_FREE char *path = text_escape(group->runs[i].path, "");
        buffer_add(out, i ? ",\n    " : "[\n    ");
        put_string(out, path);
    }
    buffer_add(out, "]");
}

void list_write_json(const struct run_list *list, struct buffer *out) {
    buffer_add(out, "[");
    ARRAY_EACH (group, list->groups) {
        buffer_add(out, group == list->groups.items ? "\n  {" : ",\n  {");
        put_text(out, "signature", group->runs->signature);
        put_number(out, "count", (int64_t)group->count);
        put_text(out, "text", group->title);
        put_text(out, "message", group->message);
        put_text(out, "host", group->host.name);
        if (group->host.name)
            put_number(out, "host_count", (int64_t)group->host.runs);
        write_paths(group, out);
        buffer_add(out, "}");
    }
    buffer_add(out, "\n]\n");
}
