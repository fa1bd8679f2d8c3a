// The text form of rank sets.
#include <string.h>

#include "tree-merge/rankset/rankset.h"

static inline bool skip(const char **text, const char *token) {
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
static inline bool read_number(const char **text, uint32_t *number) {
    skip(text, "");
    const char *at = *text;
    uint32_t value = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        value = MIN(10 * value + (*at - '0'), RANK_LIMIT);
    bool found = at > *text;
    *number = value;
    *text = at;
    return found;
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

// Not printf: a set may have half a million runs. Returns the end.
static char *spell(char *at, char separator, uint32_t number) {
    *at++ = separator;
    char *end = at + 1;
    for (uint32_t bound = 10; bound <= number; bound *= 10)
        end++;
    for (char *digit = end; digit > at; number /= 10)
        *--digit = (char)('0' + number % 10);
    return end;
}

static void add_run(struct buffer *text, struct run run, bool first) {
    enum { ROOM = 3 * sizeof ",16777215" };
    buffer_grow(text, ROOM);
    char *start = text->data + text->size, *end = spell(start, ',', run.first);
    if (first)
        memmove(start, start + 1, --end - start);
    if (run.last > run.first)
        end = spell(end, '-', run.last);
    if (run.stride > 1)
        end = spell(end, ':', run.stride);
    *end = '\0';
    text->size += end - start;
}

// Strided runs of up to `spelled` ranks are spelled out. Stops soon after `width` characters.
static void add_runs(struct buffer *text, const rankset *set, uint32_t spelled, size_t width) {
    size_t count, start = text->size;
    const struct run *runs = rankset_runs(set, &count);
    bool takes_last = false; // this run begins with the last rank of the one before
    for (size_t i = 0; i < count && text->size - start <= width; i++) {
        struct run run = runs[i];
        run.first -= takes_last;
        bool whole = run.stride == 1 || (run.last - run.first) / run.stride >= spelled;
        takes_last =
            !whole && i + 1 < count && runs[i + 1].stride == 1 && runs[i + 1].first == run.last + 1;
        if (whole)
            add_run(text, run, text->size == start);
        else
            for (uint32_t rank = run.first; rank + takes_last <= run.last; rank += run.stride)
                add_run(text, (struct run){rank, rank, 1}, text->size == start);
    }
}

static char *format(const rankset *set, uint32_t spelled, size_t width) {
    struct buffer text = {0};
    add_runs(&text, set, spelled, width);
    return buffer_take(&text);
}

void rankset_write(const rankset *set, struct buffer *out) {
    add_runs(out, set, 0, SIZE_MAX);
}

char *rankset_format(const rankset *set) {
    return format(set, 0, SIZE_MAX);
}

char *rankset_format_plain(const rankset *set) {
    return format(set, RANK_LIMIT, SIZE_MAX);
}

struct short_string rankset_phrase(const rankset *set, size_t width) {
    AUTO_FREE char *text = format(set, 4, width);
    if (strlen(text) <= width || !strchr(text, ','))
        return short_format("%s", text);
    size_t cut = strcspn(text, ",");
    for (size_t at = cut; at + strlen(",...") <= width; at++)
        if (text[at] == ',')
            cut = at;
    return short_format("%.*s,...", (int)cut, text);
}
