#include "tests/support/support.h"

#include <ftw.h>
#include <stdio.h>

#include "tree-merge/json/json.h"

static ARRAY(char *) kept;

__attribute__((destructor)) static void free_kept(void) {
    ARRAY_EACH (text, kept)
        free(*text);
    free(kept.items);
}

const char *keep(char *text) {
    require(text);
    return *ARRAY_ADD(kept) = text;
}

const char *or_null(const char *text) {
    return text ? text : "(NULL)";
}

const char *part_or_whole(const char *text, const char *part) {
    return text && strstr(text, part) ? part : text;
}

const char *repeated(const char *text, size_t count) {
    struct buffer copies = {0};
    while (count--)
        buffer_add(&copies, text);
    return keep(buffer_take(&copies));
}

size_t occurrences(const char *text, const char *part) {
    size_t count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}

rankset *ranks_of(const char *text) {
    rankset *ranks = NULL;
    require(rankset_parse(text, 0, &ranks, NULL));
    return ranks;
}

struct frame frame_of(const char *text) {
    AUTO_FREE char *copy = text_copy(text);
    char *module = copy;
    char *place = strsep(&module, "!");
    const char *function = strsep(&place, "@");
    const char *file = strsep(&place, ":");
    return (struct frame){.function = intern(function),
                          .file = intern(file),
                          .module = intern(module),
                          .line = place ? strtoul(place, NULL, 10) : 0};
}

node_id add_stack(struct report *report, enum role role, const char *ranks, const char *frames) {
    AUTO_FREE char *copy = text_copy(frames);
    AUTO_RANKSET rankset *set = ranks_of(ranks);
    node_id id = ROOT;
    for (char *rest = copy; rest;) {
        struct frame frame = frame_of(strsep(&rest, " "));
        id = tree_child(&report->tree, id, &frame);
    }
    rankset_join(&tree_node(&report->tree, id)->ends[role], set);
    return id;
}

void add_host(struct report *report, const char *name, const char *ranks) {
    *ARRAY_ADD(report->hosts) = (struct host){.name = intern(name), .ranks = ranks_of(ranks)};
}

const char *json_of(const struct report *report) {
    struct buffer text = {0};
    report_write_json(report, &text);
    return keep(buffer_take(&text));
}

int scratch_create(void **state) {
    const char *parent = getenv("TMPDIR");
    *state = text_format("%s/atp-test.XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(*state) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

int scratch_destroy(void **state) {
    AUTO_FREE char *path = *state;
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
