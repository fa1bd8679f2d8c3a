// The text form of rank sets.
#include <ctype.h>
#include <string.h>

#include "tree-merge/rankset.h"

static bool skip(const char **text, const char *token) {
    while (**text == ' ' || **text == '\t')
        ++*text;
    size_t length = 0;
    for (; token[length]; length++)
        if ((*text)[length] != token[length])
            return false;
    *text += length;
    return true;
}

// A number past the limit reads as the limit.
static bool read_number(const char **text, uint32_t *number) {
    skip(text, "");
    if (!isdigit((unsigned char)**text))
        return false;
    for (*number = 0; isdigit((unsigned char)**text); ++*text)
        *number = MIN(10 * *number + (**text - '0'), RANK_LIMIT);
    return true;
}

// Returns what is wrong, or NULL.
static const char *read_run(const char **text, struct run *run) {
    run->stride = 1;
    if (!read_number(text, &run->first))
        return "expected a rank";
    run->last = run->first;
    if (skip(text, "-") || skip(text, "..")) {
        if (!read_number(text, &run->last))
            return "a range has no end";
        if (skip(text, ":") && (!read_number(text, &run->stride) || run->stride == 0))
            return "a stride must be 1 or more";
    }
    if (run->last >= RANK_LIMIT)
        return "ranks end at 16777215";
    return run->last < run->first ? "a range runs backwards" : NULL;
}

// Runs that come in order go into one set. Each step back starts another, and the sets are joined
// at the end, so that no order is quadratic.
static const char *read_list(const char *text, rankset **set) {
    ARRAY(rankset *) pieces = {0};
    const char *fault = NULL;
    bool bracket = skip(&text, "[");
    skip(&text, "");
    for (bool more = *text && *text != ']'; more; more = skip(&text, ",")) {
        struct run run;
        if ((fault = read_run(&text, &run)))
            break;
        if (!pieces.count || run.first <= rankset_last(pieces.items[pieces.count - 1]))
            *ARRAY_ADD(pieces) = NULL;
        rankset_append(&pieces.items[pieces.count - 1], run);
    }
    if (!fault && bracket && !skip(&text, "]"))
        fault = "expected a comma or ']'";
    if (!fault && skip(&text, "") && *text)
        fault = "expected a comma";
    *set = fault ? NULL : rankset_union(pieces.items, pieces.count);
    ARRAY_EACH (piece, pieces)
        rankset_release(piece);
    free(pieces.items);
    return fault;
}

bool rankset_parse(const char *text, uint32_t size, rankset **set, struct error *error) {
    if (size && strcmp(text, "all") == 0) {
        *set = rankset_range(0, size);
        return true;
    }
    const char *fault = read_list(text, set);
    if (fault)
        return error_set(error, "'%.60s' is not a rank set like 0-3,7: %s", text, fault);
    if (size && rankset_last(*set) >= size) {
        error_set(error, "there is no rank %u: the job has ranks 0 to %u", rankset_last(*set),
                  size - 1);
        rankset_release(set);
        return false;
    }
    return true;
}

// Not printf: a set may have half a million runs.
static void add_number(struct buffer *text, char separator, uint32_t number) {
    char digits[12], *start = digits + sizeof digits;
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    if (text->size)
        *--start = separator;
    buffer_append(text, start, digits + sizeof digits - start);
}

static void add_run(struct buffer *text, struct run run) {
    add_number(text, ',', run.first);
    if (run.last > run.first)
        add_number(text, '-', run.last);
    if (run.stride > 1)
        add_number(text, ':', run.stride);
}

// Strided runs of up to `spelled` ranks are spelled out. Stops soon after `width` characters.
static char *format(const rankset *set, uint32_t spelled, size_t width) {
    struct buffer text = {0};
    size_t count;
    const struct run *runs = rankset_runs(set, &count);
    for (size_t i = 0; i < count && text.size <= width; i++) {
        struct run run = runs[i];
        if (run.stride == 1 || (run.last - run.first) / run.stride >= spelled)
            add_run(&text, run);
        else
            for (uint32_t rank = run.first; rank <= run.last; rank += run.stride)
                add_number(&text, ',', rank);
    }
    return buffer_take(&text);
}

char *rankset_format(const rankset *set) {
    return format(set, 0, SIZE_MAX);
}

char *rankset_format_plain(const rankset *set) {
    return format(set, RANK_LIMIT, SIZE_MAX);
}

struct phrase rankset_phrase(const rankset *set, size_t width) {
    AUTO_FREE char *text = format(set, 4, width);
    if (strlen(text) <= width || !strchr(text, ','))
        return phrase_format("%s", text);
    size_t cut = strcspn(text, ",");
    for (size_t at = cut; at + strlen(",...") <= width; at++)
        if (text[at] == ',')
            cut = at;
    return phrase_format("%.*s,...", (int)cut, text);
}
