// The sections of a report that say where the job ran: its hosts, and the modules (programs and
// libraries) that its frames lie in.
#include "tree-merge/model/section.h"

static int order_host_names(const void *a, const void *b) {
    return text_order(((const struct host *)a)->name, ((const struct host *)b)->name);
}

static int order_hosts(const void *left, const void *right) {
    const struct host *a = left, *b = right;
    int order = ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : order_host_names(a, b);
}

static void join_hosts(void *kept, void *dropped) {
    struct host *a = kept, *b = dropped;
    rankset_join(&a->ranks, b->ranks);
    rankset_release(&b->ranks);
}

static void tidy_hosts(struct report *report) {
    SORT_AND_JOIN(report->hosts, order_host_names, join_hosts);
    ARRAY_SORT(report->hosts, order_hosts);
}

static void append_hosts(struct report *report, const struct report *other) {
    ARRAY_EACH (host, other->hosts)
        *ARRAY_ADD(report->hosts) = (struct host){host->name, rankset_share(host->ranks)};
}

static void release_hosts(struct report *report) {
    ARRAY_EACH (host, report->hosts)
        rankset_release(&host->ranks);
    free(report->hosts.items);
}

const struct section hosts_section = {
    .append = append_hosts, .tidy = tidy_hosts, .release = release_hosts};

rankset *report_covered(const struct report *report) {
    AUTO_FREE rankset **sets = NEW(rankset *, report->hosts.count);
    for (size_t i = 0; i < report->hosts.count; i++)
        sets[i] = report->hosts.items[i].ranks;
    return rankset_union(sets, report->hosts.count);
}

const struct host *report_host_of(const struct report *report, uint32_t rank) {
    ARRAY_EACH (host, report->hosts)
        if (rankset_has(host->ranks, rank))
            return host;
    return NULL;
}

static int order_modules(const void *left, const void *right) {
    const struct module *a = left, *b = right;
    int order = text_order(a->path, b->path);
    return order ? order : text_order(a->build_id, b->build_id);
}

static void tidy_modules(struct report *report) {
    SORT_AND_JOIN(report->modules, order_modules, NULL);
}

static void append_modules(struct report *report, const struct report *other) {
    ARRAY_EACH (module, other->modules)
        *ARRAY_ADD(report->modules) = *module;
}

static void release_modules(struct report *report) {
    free(report->modules.items);
}

const struct section modules_section = {
    .append = append_modules, .tidy = tidy_modules, .release = release_modules};

const char *report_build_id(const struct report *report, const char *path) {
    ARRAY_EACH (module, report->modules)
        if (module->path == path)
            return module->build_id;
    return NULL;
}
