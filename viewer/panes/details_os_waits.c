// What one rank waits for outside MPI, and the file locks that it holds.
#include "tree-merge/analysis/os_wording.h"
#include "tree-merge/analysis/wording.h"
#include "viewer/panes/details.h"

enum { LISTED_LOCKS = 4 };

static void put_wait(const struct report *report, const struct os_wait *wait, uint32_t rank,
                     struct draw_context *canvas) {
    static const char *const labels[ORIGIN_COUNT] = {
        [ORIGIN_RANK] = "Blocked", [ORIGIN_THREAD] = "Thread", [ORIGIN_SPAWNED] = "Spawned"};
    AUTO_RANKSET rankset *own = rankset_range(rank, rank + 1);
    AUTO(buffer_release) struct buffer text = {0};
    os_wait_describe(report, wait, own, &text);
    AUTO(lock_holders_release)
    struct lock_holders holders = os_lock_holders(report, &os_wait_last(wait)->lock);
    rankset_remove(&holders.ranks, own);
    if (holders.ranks)
        buffer_format(&text, " %s %s that lock.", ranks_subject(holders.ranks).text,
                      agree(holders.ranks, "holds", "hold"));
    details_put_field(canvas, labels[wait->origin], STYLE_WARNING, text.data);
}

void details_put_os_waits(const struct report *report, uint32_t rank, struct draw_context *canvas) {
    ARRAY_EACH (wait, report->os_waits)
        if (rankset_has(wait->ranks, rank))
            put_wait(report, wait, rank, canvas);
    size_t listed = 0;
    ARRAY_EACH (held, report->held_locks) {
        if (!rankset_has(held->ranks, rank) || listed++ >= LISTED_LOCKS)
            continue;
        AUTO(buffer_release) struct buffer text = {0};
        file_lock_describe(&held->lock, held->path, &text);
        details_put_field(canvas, "Holds", STYLE_WARNING, text.data);
    }
}
