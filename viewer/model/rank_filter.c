#include "viewer/model/rank_filter.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

// A shell pattern or, as Slurm writes hosts, a prefix with a list of numbers in brackets.
struct host_pattern {
    const char *text, *suffix;
    size_t prefix_length;
    rankset *numbers;
};

static struct host_pattern read_pattern(const char *word) {
    struct host_pattern pattern = {.text = word};
    const char *open = strchr(word, '['), *close = open ? strchr(open, ']') : NULL;
    if (close) {
        AUTO_FREE char *list = memory_copy(open, close + 1 - open);
        rankset_parse(list, 0, &pattern.numbers, NULL);
        pattern.prefix_length = open - word;
        pattern.suffix = close + 1;
    }
    return pattern;
}

static bool matches(const struct host_pattern *pattern, const char *name) {
    if (!pattern->numbers)
        return fnmatch(pattern->text, name, FNM_CASEFOLD) == 0;
    if (strncmp(name, pattern->text, pattern->prefix_length) != 0 ||
        !isdigit((unsigned char)name[pattern->prefix_length]))
        return false;
    char *rest;
    unsigned long number = strtoul(name + pattern->prefix_length, &rest, 10);
    return rankset_has(pattern->numbers, MIN(number, RANK_LIMIT)) &&
           fnmatch(pattern->suffix, rest, 0) == 0;
}

static rankset *ranks_on_hosts(const struct report *report, const char *word) {
    struct host_pattern pattern = read_pattern(word);
    AUTO_FREE rankset **sets = NEW(rankset *, report->hosts.count);
    size_t count = 0;
    ARRAY_EACH (host, report->hosts)
        if (matches(&pattern, host->name))
            sets[count++] = host->ranks;
    rankset_release(&pattern.numbers);
    return rankset_union(sets, count);
}

static rankset *const *named_ranks(const struct report *report, const char *word) {
    for (enum rank_flag flag = 0; flag < RANK_FLAG_COUNT; flag++)
        if (strcmp(word, rank_flag_name(flag)) == 0)
            return &report->flags[flag];
    return strcmp(word, "suspects") == 0 ? &report->suspects : NULL;
}

static bool add_word(const struct report *report, const char *word, rankset **ranks,
                     struct error *error) {
    AUTO_RANKSET rankset *chosen = ranks_on_hosts(report, word);
    rankset *const *named = chosen ? &chosen : named_ranks(report, word);
    if (named && !*named)
        return error_set(error, "no rank is %s", named == &report->suspects ? "a suspect" : word);
    if (!named && !report->hosts.count)
        return error_set(error, "'%.60s' is not a rank set, and this report names no hosts", word);
    if (!named)
        return error_set(error, "no host is called '%.60s'; the first is %s", word,
                         report->hosts.items[0].name);
    rankset_join(ranks, *named);
    return true;
}

// Commas in brackets belong to the word.
static size_t word_length(const char *text) {
    size_t length = strcspn(text, ", [");
    if (text[length] == '[')
        length += strcspn(text + length, "]");
    return length + strcspn(text + length, ", ");
}

bool rank_filter_parse(const struct report *report, const char *text, rankset **ranks,
                       struct error *error) {
    AUTO_RANKSET rankset *chosen = NULL;
    if (strcmp(text, "all") == 0 || !text[strspn(text, "0123456789-,.:[] ")]) {
        if (!rankset_parse(text, report->size, &chosen, error))
            return false;
        text = "";
    }
    while (*(text += strspn(text, ", "))) {
        AUTO_FREE char *word = memory_copy(text, word_length(text));
        if (!add_word(report, word, &chosen, error))
            return false;
        text += strlen(word);
    }
    *ranks = TAKE(chosen);
    return *ranks || error_set(error, "name some ranks or hosts, such as 0-3,7");
}
