#include "gather/transport/tree_reduce.h"

#include "gather/protocol/request.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/report_trim.h"

// How many levels lie under a host. The tree fills from the left, so the first children tell.
static unsigned levels_under(const struct reduction *reduction, uint64_t host) {
    unsigned levels = 0;
    uint32_t hosts = reduction->kvs ? reduction->kvs->hosts : 0;
    while ((host = host_first_child(host, reduction->schedule.fanout)) < hosts)
        levels++;
    return levels;
}

static nanos due_time(const struct reduction *reduction, uint32_t host) {
    struct schedule schedule = reduction->schedule;
    unsigned levels = levels_under(reduction, 0);
    if (host == 0 || levels == 0)
        return schedule.end;
    return schedule.begin +
           (schedule.end - schedule.begin) * levels_under(reduction, host) / levels;
}

static void await_children(struct reduction *reduction, uint32_t host) {
    uint64_t first = host_first_child(host, reduction->schedule.fanout);
    uint64_t end = MIN(first + reduction->schedule.fanout, reduction->kvs->hosts);
    for (uint64_t child = first; child < end; child++)
        ARRAY_ADD(reduction->awaited)->host = child;
}

void reduction_init(struct reduction *reduction, struct kvs *kvs, uint32_t host, uint32_t number,
                    struct schedule schedule) {
    *reduction = (struct reduction){
        .kvs = kvs, .schedule = schedule, .host = host, .key = request_key("part", number)};
    if (kvs)
        await_children(reduction, host);
}

void reduction_release(struct reduction *reduction) {
    ARRAY_EACH (part, reduction->parts)
        report_destroy(part);
    free(reduction->parts.items);
    free(reduction->awaited.items);
    rankset_release(&reduction->covered);
    *reduction = (struct reduction){0};
}

bool reduction_offer(struct reduction *reduction, const struct buffer *packed) {
    AUTO_REPORT struct report *part = report_unpack(packed->data, packed->size, NULL);
    AUTO_RANKSET rankset *ranks = part ? report_covered(part) : NULL;
    if (rankset_covers(reduction->covered, ranks))
        return part != NULL;
    size_t kept = 0;
    bool overlaps = rankset_meets(reduction->covered, ranks);
    ARRAY_EACH (earlier, reduction->parts) { // those that a late parent has collected too
        AUTO_RANKSET rankset *own = overlaps ? report_covered(*earlier) : NULL;
        if (overlaps && rankset_covers(ranks, own))
            report_destroy(earlier);
        else
            reduction->parts.items[kept++] = *earlier;
    }
    reduction->parts.count = kept;
    rankset_join(&reduction->covered, ranks);
    *ARRAY_ADD(reduction->parts) = TAKE(part);
    return true;
}

// A late host has already asked all below it, so they need not be asked again.
static void settle(struct reduction *reduction, uint32_t host) {
    ARRAY_EACH (awaited, reduction->awaited) {
        uint32_t above = awaited->host;
        while (above > host)
            above = host_parent(above, reduction->schedule.fanout);
        awaited->settled |= above == host;
    }
}

bool reduction_step(struct reduction *reduction, nanos now) {
    if (!reduction->kvs)
        return now >= due_time(reduction, reduction->host);
    bool waiting = false;
    for (size_t i = 0; i < reduction->awaited.count; i++) {
        struct awaited awaited = reduction->awaited.items[i];
        AUTO(buffer_release) struct buffer packed = {0};
        if (awaited.settled)
            continue;
        bool arrived = kvs_get(reduction->kvs, awaited.host, reduction->key.text, &packed);
        if (arrived && reduction_offer(reduction, &packed)) {
            settle(reduction, awaited.host);
            continue;
        }
        reduction->awaited.items[i].settled = arrived; // damaged, so its children are asked
        waiting |= !arrived;
        if (!awaited.bypassed && (arrived || now >= due_time(reduction, awaited.host))) {
            reduction->awaited.items[i].bypassed = true;
            await_children(reduction, awaited.host);
        }
    }
    return !waiting || now >= due_time(reduction, reduction->host);
}

void reduction_finish(struct reduction *reduction, struct report *report) {
    report_merge_all(report, reduction->parts.items, reduction->parts.count);
    ARRAY_EACH (part, reduction->parts)
        report_destroy(part);
    reduction->parts.count = 0;
}

bool reduction_deliver(struct reduction *reduction, struct report *report) {
    AUTO(buffer_release) struct buffer packed = {0};
    report->transport = MAX(report->transport, reduction->kvs->transport);
    report_trim(report);
    report_pack(report, &packed);
    return kvs_put(reduction->kvs, reduction->key.text, &packed);
}
