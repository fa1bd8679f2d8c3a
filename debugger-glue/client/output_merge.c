#include "debugger-glue/client/output_merge.h"

#include <ctype.h>
#include <string.h>

struct output_merge_group {
    char *key;  // what its answers have in common
    char *text; // the first of them; NULL once another has differed
    rankset *ranks;
};

// The kernel places programs, heaps, libraries and stacks from 0x550000000000 up.
static size_t address_length(const char *at) {
    enum { DIGITS = 12 };
    if (!text_starts(at, "0x"))
        return 0;
    size_t zeros = strspn(at + 2, "0"), digits = strspn(at + 2 + zeros, "0123456789abcdef");
    return digits == DIGITS && strchr("567", at[2 + zeros]) ? 2 + zeros + digits : 0;
}

static size_t string_length(const char *at) {
    size_t length = 1;
    while (at[length] && at[length] != '"' && at[length] != '\n')
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (at[length] == '"');
}

static char *without_incidentals(const char *text) {
    struct buffer key = {0};
    for (size_t length; *text; text += length) {
        if ((length = address_length(text))) {
            buffer_add(&key, "0x...");
        } else if (text_starts(text, "(LWP ") || text_starts(text, "(process ")) {
            length = strcspn(text, " ") + 1;
            buffer_format(&key, "%.*s...", (int)length, text);
            length += strspn(text + length, "0123456789");
        } else {
            length = *text == '"' ? string_length(text) : 1 + strcspn(text + 1, "0(\"");
            buffer_append(&key, text, length);
        }
    }
    return buffer_take(&key);
}

static bool is_same_variable(const char *a, const char *b) {
    size_t length = strcspn(a, "=\n");
    return a[length] == '=' && strncmp(a, b, length + 1) == 0;
}

static void add_item(struct output_merge *merge, uint32_t rank, const char *start, size_t length) {
    AUTO_FREE char *text = memory_copy(start, length);
    AUTO_FREE char *key = merge->exact ? text_copy(text) : without_incidentals(text);
    size_t place = merge->groups.count;
    ARRAY_EACH (group, merge->groups) {
        if (strcmp(group->key, key) == 0 && !rankset_has(group->ranks, rank)) {
            if (text_order(group->text, text) != 0)
                memory_release(&group->text);
            rankset_add(&group->ranks, rank);
            return;
        }
        if (merge->by_variable && is_same_variable(group->key, key))
            place = group - merge->groups.items + 1;
    }
    struct output_merge_group *end = ARRAY_ADD(merge->groups), *group = merge->groups.items + place;
    memmove(group + 1, group, (end - group) * sizeof *group);
    group->key = TAKE(key);
    group->text = TAKE(text);
    group->ranks = rankset_range(rank, rank + 1);
}

// A structure may go on over indented lines, up to its closing brace.
static size_t variable_length(const char *text) {
    size_t length = strcspn(text, "\n");
    while (text[length] && text[length + 1] && strchr(" \t}", text[length + 1]))
        length += 1 + strcspn(text + length + 1, "\n");
    return length;
}

void output_merge_add(struct output_merge *merge, uint32_t rank, const char *answer) {
    while (*(answer += strspn(answer, "\n"))) {
        size_t length = merge->by_variable ? variable_length(answer) : strlen(answer);
        while (answer[length - 1] == '\n')
            length--;
        add_item(merge, rank, answer, length);
        answer += length;
    }
}

void output_merge_write(struct output_merge *merge, struct buffer *out) {
    ARRAY_EACH (group, merge->groups) {
        AUTO_FREE char *ranks = rankset_format(group->ranks);
        AUTO_FREE char *safe = text_escape(group->text ? group->text : group->key, "\n\t");
        for (char *rest = safe, *line; (line = strsep(&rest, "\n"));)
            buffer_format(out, "[%s]:%s%s\n", ranks, *line ? " " : "", line);
        free(group->key);
        free(group->text);
        rankset_release(&group->ranks);
    }
    memory_release(&merge->groups.items);
    merge->groups.count = 0;
}
