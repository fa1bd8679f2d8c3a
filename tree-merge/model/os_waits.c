#include "tree-merge/model/os_waits.h"

#include "tree-merge/model/report_trim.h"
#include "tree-merge/model/section.h"

// How many chains keep their own names, of those that differ in nothing else.
enum { NAMED_CHAINS = 16 };

const char *const os_wait_kind_names[OS_WAIT_KIND_COUNT] = {
    "none",     "file_lock", "child", "mutex",   "rwlock",    "gil",       "critical",
    "omp_lock", "join",      "team",  "barrier", "condition", "semaphore", "futex",
    "read",     "write",     "open",  "poll",    "connect",   "accept",    "file"};
const char *const os_medium_names[MEDIUM_COUNT] = {NULL,       "file",   "fifo",   "pipe",
                                                   "terminal", "device", "socket", "other"};
const char *const os_owner_names[OWNER_COUNT] = {NULL, "step", "rank", "outsider", "ended"};
const char *const os_link_names[LINK_COUNT] = {NULL, "one_of", "inferred", "beside"};
const char *const os_origin_names[ORIGIN_COUNT] = {NULL, "thread", "spawned"};

bool file_locks_conflict(const struct file_lock *a, const struct file_lock *b) {
    return a->file && a->file == b->file && (a->exclusive || b->exclusive) && a->first <= b->last &&
           b->first <= a->last;
}

static int order_locks(const struct file_lock *a, const struct file_lock *b) {
    int order = ORDER(a->file, b->file);
    order = order ? order : ORDER(a->first, b->first);
    order = order ? order : ORDER(a->last, b->last);
    return order ? order : ORDER(a->exclusive, b->exclusive);
}

static int order_step_shapes(const struct os_step *a, const struct os_step *b) {
    int order = ORDER(a->kind, b->kind);
    order = order ? order : ORDER(a->node, b->node);
    order = order ? order : ORDER(a->is_main, b->is_main);
    order = order ? order : ORDER(a->timed, b->timed);
    order = order ? order : ORDER(a->medium, b->medium);
    order = order ? order : text_order(a->stream, b->stream);
    order = order ? order : text_order(a->file_system, b->file_system);
    order = order ? order : ORDER(a->has_more, b->has_more);
    order = order ? order : order_locks(&a->lock, &b->lock);
    order = order ? order : ORDER(a->owner, b->owner);
    order = order ? order : ORDER(a->link, b->link);
    order = order ? order : ORDER(a->owner_number, b->owner_number);
    return order ? order : ORDER(a->process != NULL, b->process != NULL);
}

static int order_step_names(const struct os_step *a, const struct os_step *b) {
    int order = text_order(a->name, b->name);
    return order ? order : text_order(a->process, b->process);
}

static int order_step_details(const struct os_step *a, const struct os_step *b) {
    int order = ORDER(a->tid, b->tid);
    return order ? order : text_order(a->outsider, b->outsider);
}

static int order_steps(const struct os_wait *a, const struct os_wait *b,
                       int (*order_step)(const struct os_step *, const struct os_step *)) {
    int order = ORDER(a->steps.count, b->steps.count);
    for (size_t i = 0; !order && i < a->steps.count; i++)
        order = order_step(&a->steps.items[i], &b->steps.items[i]);
    return order;
}

static int order_shapes(const struct os_wait *a, const struct os_wait *b) {
    int order = ORDER(a->origin, b->origin);
    order = order ? order : ORDER(a->ordinal, b->ordinal);
    order = order ? order : ORDER(a->closed, b->closed);
    return order ? order : order_steps(a, b, order_step_shapes);
}

bool os_waits_are_alike(const struct os_wait *a, const struct os_wait *b) {
    return order_shapes(a, b) == 0;
}

bool os_wait_is_deadlock(const struct os_wait *wait) {
    const struct os_step *last = os_wait_last(wait);
    bool needs_thread = last->kind >= OS_WAIT_MUTEX && last->kind <= OS_WAIT_FUTEX;
    return wait->closed && (last->owner == OWNER_STEP || last->owner == OWNER_ENDED ||
                            (last->owner == OWNER_UNKNOWN && needs_thread));
}

static int order_chains(const void *left, const void *right) {
    const struct os_wait *a = left, *b = right;
    int order = order_shapes(a, b);
    order = order ? order : ORDER(a->names_differ, b->names_differ);
    return order ? order : order_steps(a, b, order_step_names);
}

static int order_by_rank(const void *left, const void *right) {
    const struct os_wait *a = left, *b = right;
    int order = ORDER(a->origin, b->origin);
    order = order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    order = order ? order : ORDER(a->ordinal, b->ordinal);
    return order ? order : order_chains(a, b);
}

static void release_wait(struct os_wait *wait) {
    rankset_release(&wait->ranks);
    free(wait->steps.items);
}

static void join_chains(void *kept, void *dropped) {
    struct os_wait *a = kept, *b = dropped;
    int order = ORDER(rankset_first(b->ranks), rankset_first(a->ranks));
    if (order < 0 || (order == 0 && order_steps(b, a, order_step_details) < 0))
        memcpy(a->steps.items, b->steps.items, a->steps.count * sizeof *a->steps.items);
    rankset_join(&a->ranks, b->ranks);
    release_wait(b);
}

static void tidy_waits(struct report *report) {
    SORT_AND_JOIN(report->os_waits, order_chains, join_chains);
    ARRAY_SORT(report->os_waits, order_by_rank);
}

static void append_waits(struct report *report, const struct report *other) {
    ARRAY_EACH (wait, other->os_waits) {
        struct os_wait *copy = ARRAY_ADD(report->os_waits);
        *copy = *wait;
        copy->ranks = rankset_share(wait->ranks);
        copy->steps.items = NULL;
        copy->steps.count = 0;
        ARRAY_EACH (step, wait->steps)
            *ARRAY_ADD(copy->steps) = *step;
    }
}

static int order_shapes_then_ranks(const void *left, const void *right) {
    int order = order_shapes(left, right);
    return order ? order : order_by_rank(left, right);
}

static void fold_names(struct report *report) {
    ARRAY_SORT(report->os_waits, order_shapes_then_ranks);
    struct os_wait *waits = report->os_waits.items;
    size_t kept = 0, alike = 0;
    ARRAY_EACH (wait, report->os_waits) {
        alike = kept && order_shapes(&waits[kept - 1], wait) == 0 ? alike + 1 : 0;
        if (alike <= NAMED_CHAINS) {
            waits[kept++] = *wait;
        } else {
            waits[kept - 1].names_differ = true;
            join_chains(&waits[kept - 1], wait);
        }
    }
    report->os_waits.count = kept;
    ARRAY_SORT(report->os_waits, order_by_rank);
}

// A rank without a chain is only said to be outside MPI.
static void trim_waits(struct report *report) {
    size_t limit = report_trim_limit(report, JOB_OS_ENTRY_LIMIT, OS_ENTRY_FLOOR);
    fold_names(report);
    if (report->os_waits.count > limit)
        report_note(report, "There were too many different waits outside MPI: some are left out.");
    while (report->os_waits.count > limit)
        release_wait(&report->os_waits.items[--report->os_waits.count]);
}

static void release_waits(struct report *report) {
    ARRAY_EACH (wait, report->os_waits)
        release_wait(wait);
    free(report->os_waits.items);
}

static size_t count_waits(const struct report *report) {
    return report->os_waits.count;
}

static void move_steps(struct report *report, size_t first, const node_id *moved) {
    for (size_t i = first; i < report->os_waits.count; i++)
        ARRAY_EACH (step, report->os_waits.items[i].steps)
            step->node = moved[step->node];
}

const struct section os_waits_section = {
    .append = append_waits,
    .tidy = tidy_waits,
    .trim = trim_waits,
    .release = release_waits,
    .count = count_waits,
    .move_nodes = move_steps,
};

const struct os_wait *report_os_wait(const struct report *report, uint32_t rank) {
    ARRAY_EACH (wait, report->os_waits)
        if (wait->origin == ORIGIN_RANK && rankset_has(wait->ranks, rank))
            return wait;
    return NULL;
}

static int order_held(const void *left, const void *right) {
    const struct held_lock *a = left, *b = right;
    int order = order_locks(&a->lock, &b->lock);
    order = order ? order : ORDER(a->releasable, b->releasable);
    order = order ? order : ORDER(a->may_be_local, b->may_be_local);
    return order ? order : text_order(a->path, b->path);
}

static void join_held(void *kept, void *dropped) {
    struct held_lock *a = kept, *b = dropped;
    rankset_join(&a->ranks, b->ranks);
    rankset_release(&b->ranks);
}

static void tidy_held(struct report *report) {
    SORT_AND_JOIN(report->held_locks, order_held, join_held);
}

static void append_held(struct report *report, const struct report *other) {
    ARRAY_EACH (held, other->held_locks) {
        struct held_lock *copy = ARRAY_ADD(report->held_locks);
        *copy = *held;
        copy->ranks = rankset_share(held->ranks);
    }
}

// The index of the first lock on the file, or of where that would be.
static size_t first_held(const held_lock_list *locks, uint64_t file) {
    size_t low = 0;
    for (size_t high = locks->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (locks->items[middle].lock.file < file)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#define CONFLICTS_EACH(at, locks, wanted) \
    for (size_t at = first_held(&(locks), (wanted)->file); \
         (at) < (locks).count && (locks).items[at].lock.file == (wanted)->file; (at)++) \
        if (file_locks_conflict(&(locks).items[at].lock, wanted))

// Keeps the locks that some step wants, and `spare` others.
static void drop_unwanted(struct report *report, size_t spare) {
    AUTO_FREE bool *wanted = NEW(bool, report->held_locks.count);
    ARRAY_EACH (wait, report->os_waits)
        CONFLICTS_EACH (at, report->held_locks, &os_wait_last(wait)->lock)
            wanted[at] = true;
    size_t kept = 0, unwanted = 0;
    ARRAY_EACH (held, report->held_locks)
        if (wanted[held - report->held_locks.items] || unwanted++ < spare)
            report->held_locks.items[kept++] = *held;
        else
            rankset_release(&held->ranks);
    report->held_locks.count = kept;
}

static void trim_held(struct report *report) {
    size_t count = report->held_locks.count;
    drop_unwanted(report, report_trim_limit(report, JOB_OS_ENTRY_LIMIT, OS_ENTRY_FLOOR));
    if (report->held_locks.count < count)
        report_note(report, "Ranks held too many file locks to list, so the holder of a lock may "
                            "be missing.");
}

static void release_held(struct report *report) {
    ARRAY_EACH (held, report->held_locks)
        rankset_release(&held->ranks);
    free(report->held_locks.items);
}

const struct section held_locks_section = {
    .append = append_held, .tidy = tidy_held, .trim = trim_held, .release = release_held};

struct lock_holders os_lock_holders(const struct report *report, const struct file_lock *wanted) {
    struct lock_holders holders = {0};
    rankset_list all = {0}, firm = {0};
    CONFLICTS_EACH (at, report->held_locks, wanted) {
        const struct held_lock *held = &report->held_locks.items[at];
        *ARRAY_ADD(all) = rankset_share(held->ranks);
        if (!held->releasable && !held->may_be_local)
            *ARRAY_ADD(firm) = rankset_share(held->ranks);
        holders.may_be_local |= held->may_be_local;
    }
    holders.ranks = rankset_take_union(&all);
    holders.firm = rankset_take_union(&firm);
    return holders;
}

void lock_holders_release(struct lock_holders *holders) {
    rankset_release(&holders->ranks);
    rankset_release(&holders->firm);
}

void os_waits_condense(struct report *report) {
    if (!report->os_waits.count && !report->held_locks.count)
        return;
    AUTO_RANKSET rankset *covered = report_covered(report);
    if (rankset_count(covered) < report->size)
        return;
    drop_unwanted(report, 0);
    fold_names(report);
}
