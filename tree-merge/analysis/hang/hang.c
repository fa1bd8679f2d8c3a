#include "tree-merge/analysis/hang/hang.h"

#include "common/duration.h"
#include "tree-merge/analysis/claim_text.h"
#include "tree-merge/analysis/hang/causes.h"
#include "tree-merge/model/intern.h"

struct cause *inquiry_add_cause(struct inquiry *inquiry, enum cause_kind kind) {
    struct cause *cause = ARRAY_ADD(inquiry->report->causes);
    cause->kind = kind;
    return cause;
}

const struct equivalence_class *inquiry_class(const struct inquiry *inquiry, uint32_t rank) {
    uint32_t number = rank < inquiry->graph.ranks ? inquiry->class_of[rank] : 0;
    return number ? &inquiry->classes.items[number - 1] : NULL;
}

static void inquiry_init(struct inquiry *inquiry, struct report *report) {
    *inquiry = (struct inquiry){
        .report = report,
        .classes = equivalence_classes_find(report, NULL),
        .settled = rankset_difference(report->flags[RANK_SETTLED], report->flags[RANK_PROGRESSING]),
        .halted = halted_ranks(report)};
    wait_graph_init(&inquiry->graph, report, inquiry->halted);
    inquiry->class_of = NEW(uint32_t, inquiry->graph.ranks);
    ARRAY_EACH (class, inquiry->classes)
        RANKSET_EACH (rank, inquiry->graph.ranks ? class->ranks : NULL)
            inquiry->class_of[rank] = class - inquiry->classes.items + 1;
}

static void inquiry_release(struct inquiry *inquiry) {
    wait_graph_release(&inquiry->graph);
    equivalence_classes_release(&inquiry->classes);
    free(inquiry->class_of);
    rankset_release(&inquiry->settled);
    rankset_release(&inquiry->halted);
    rankset_release(&inquiry->explained);
    rankset_release(&inquiry->mentioned);
}

static void drop_uncertain(struct inquiry *inquiry) {
    cause_list *causes = &inquiry->report->causes;
    size_t kept = 0;
    ARRAY_EACH (cause, *causes)
        if (cause->certain)
            causes->items[kept++] = *cause;
        else
            cause_release(cause);
    causes->count = kept;
    if (!kept) {
        rankset_release(&inquiry->explained);
        rankset_release(&inquiry->mentioned);
    }
}

static bool are_all_recorded(const struct report *report) {
    AUTO_RANKSET rankset *seen = tree_ranks(&report->tree);
    AUTO_RANKSET rankset *missing = report_missing(report);
    rankset_join(&seen, missing);
    return rankset_covers(report->flags[RANK_RECORDED], seen);
}

// What is certain holds whatever the other ranks do. The rest needs all ranks to stand still and to
// be on record, since otherwise they were seen at different moments, or not at all.
static void find_causes(struct inquiry *inquiry) {
    const struct report *report = inquiry->report;
    bool is_whole = are_all_recorded(report);
    find_collective_errors(inquiry);
    find_inner_deadlocks(inquiry);
    find_deadlocks(inquiry);
    find_finished(inquiry);
    if (!is_whole || report->flags[RANK_PROGRESSING])
        drop_uncertain(inquiry);
    find_misuses(inquiry);
    bool is_halted = find_halted(inquiry);
    if (find_absentees(inquiry) || (!is_halted && (find_moving(inquiry) || find_silent(inquiry))))
        return;
    if (is_whole && !report->flags[RANK_PROGRESSING]) {
        find_undelivered(inquiry);
        find_late(inquiry);
        find_spawned(inquiry);
    }
    if (is_whole && !report->causes.count)
        find_unexplained(inquiry);
    if (!report->causes.count)
        find_in_stacks(inquiry);
}

// Certain causes come first, and then ranks that cannot run. Otherwise the order of finding stays.
static int urgency_of(const struct cause *cause) {
    return cause->certain ? 2 : cause->kind == CAUSE_STOPPED;
}

static void sort_causes(cause_list causes) {
    for (size_t i = 1; i < causes.count; i++)
        for (struct cause *at = &causes.items[i];
             at > causes.items && urgency_of(at) > urgency_of(at - 1); at--) {
            struct cause moved = *at;
            at[0] = at[-1];
            at[-1] = moved;
        }
}

// The ranks that no claim is about, and that a chain of waits ties to the first cause.
static void claim_the_rest(struct inquiry *inquiry) {
    struct cause *first = inquiry->report->causes.items;
    AUTO_RANKSET rankset *named = rankset_share(first->suspects);
    ARRAY_EACH (claim, first->claims)
        rankset_join(&named, claim->kind == CLAIM_LOCATED ? NULL : claim->ranks);
    AUTO_FREE bool *reaches = wait_graph_reaching(&inquiry->graph, named);
    rankset *behind = NULL;
    for (uint32_t rank = 0; rank < inquiry->graph.ranks; rank++)
        if (reaches[rank] && node_degree(&inquiry->graph, rank))
            rankset_add(&behind, rank);
    ARRAY_EACH (cause, inquiry->report->causes) {
        rankset_remove(&behind, cause->suspects);
        ARRAY_EACH (claim, cause->claims)
            rankset_remove(&behind, claim->ranks);
    }
    if (behind && first->suspects)
        cause_add_claim(first, (struct claim){CLAIM_WAITS_BEHIND, behind});
    else
        rankset_release(&behind);
}

static const char *describe_evidence(const struct report *report, const char *doubt) {
    const struct cause *first = report->causes.items;
    struct short_string standstill = {""};
    if (report->idle != NOT_COUNTED && report->idle >= SECOND / 10)
        standstill =
            short_format(" No rank has made progress for %s.", duration_format(report->idle).text);
    if (doubt)
        return intern_format("%s: %s.%s",
                             report->certain ? "The hang is certain, but the suspects are a guess"
                             : report->suspects ? "A guess"
                                                : "No suspect",
                             doubt, standstill.text);
    if (!report->suspects)
        return NULL;
    return intern_format("Proven by %s.%s%s",
                         first->kind == CAUSE_STOPPED ? "the kernel's state of the process"
                         : first->kind == CAUSE_INNER_DEADLOCK
                             ? "the kernel's state of all of the rank's threads"
                             : "the ranks' MPI records, unchanged between two samples",
                         first->kind == CAUSE_LATE ? " A late rank may yet go on." : "",
                         standstill.text);
}

// Beside a certain cause, the others are told but have no part in the suspects.
static void conclude(struct report *report) {
    AUTO(buffer_release) struct buffer text = {0};
    const char *doubt = NULL;
    report->certain = report->causes.items[0].certain;
    ARRAY_EACH (cause, report->causes) {
        if (!cause->certain && report->certain)
            continue;
        rankset_join(&report->suspects, cause->suspects);
        doubt = doubt ? doubt : cause->doubt;
    }
    causes_write(report, " ", &text);
    report->verdict = intern(text.data);
    report->evidence = describe_evidence(report, doubt);
    report->proven = report->suspects && !doubt;
}

void hang_judge(struct report *report) {
    AUTO(inquiry_release) struct inquiry inquiry;
    inquiry_init(&inquiry, report);
    if (report->failures.count)
        find_absentees(&inquiry);
    else
        find_causes(&inquiry);
    sort_causes(report->causes);
    claim_the_rest(&inquiry);
    explain_by_python(&inquiry);
    conclude(report);
}

// A report of the first release has the text, but no causes.
void hang_explain(const struct report *report, struct buffer *out) {
    if (report->causes.count)
        causes_write(report, "\n", out);
    else if (report->verdict)
        buffer_add(out, report->verdict);
    buffer_add(out, report->verdict ? "\n" : "");
    if (report->evidence)
        buffer_format(out, "%s\n", report->evidence);
}
