#include "tree-merge/analysis/hang.h"

#include "common/duration.h"
#include "tree-merge/analysis/equivalence_class.h"
#include "tree-merge/analysis/finding.h"
#include "tree-merge/model/intern.h"

static void add_classes(const struct report *report, const rankset *except,
                        struct finding *finding) {
    AUTO(equivalence_classes_release) class_list classes = equivalence_classes_find(report, except);
    buffer_add(&finding->text, classes.count && finding->text.size ? " " : "");
    equivalence_classes_describe(report, classes, except != NULL, &finding->text);
}

// A rank that cannot run holds up whoever needs it, whatever its records say.
static bool find_stuck(struct wait_graph *graph, struct finding *finding) {
    static const struct {
        enum rank_flag flag;
        const char *state;
    } states[] = {{RANK_STOPPED, "stopped by a signal"},
                  {RANK_TRACED, "held by a debugger"},
                  {RANK_UNINTERRUPTIBLE, "stuck in the kernel (state D)"}};
    const struct report *report = graph->report;
    for (size_t i = 0; i < COUNT_OF(states) && !finding->suspects; i++) {
        const rankset *ranks = report->flags[states[i].flag];
        bool passing = states[i].flag == RANK_UNINTERRUPTIBLE && report->flags[RANK_PROGRESSING];
        if (!ranks || passing)
            continue;
        const struct process *process = report_process(report, rankset_first(ranks));
        finding->suspects = rankset_share(ranks);
        buffer_format(&finding->text, "%s %s %s", ranks_introduced(report, ranks).text,
                      agree(ranks, "is", "are"), states[i].state);
        if (states[i].flag == RANK_UNINTERRUPTIBLE && process && process->waits_in)
            buffer_format(&finding->text, ", in %s", process->waits_in);
        buffer_format(&finding->text, ". %s %s.", agree(ranks, "It", "They"),
                      activity_phrase(report, ranks).text);
        finding->doubt = states[i].flag == RANK_UNINTERRUPTIBLE ? "its I/O may only be slow" : NULL;
    }
    if (finding->suspects) {
        wait_graph_init(graph, report);
        finding_add_waiters(graph, finding);
    }
    rankset_release(&finding->evidence_ranks);
    return finding->suspects != NULL;
}

static bool find_moving(struct wait_graph *graph, struct finding *finding) {
    const struct report *report = graph->report;
    AUTO_RANKSET rankset *moving = rankset_share(report->flags[RANK_PROGRESSING]);
    // Without counters, only a rank that gets from one MPI call to another shows progress.
    if (report->idle == NOT_COUNTED || !report->flags[RANK_RECORDED]) {
        AUTO(equivalence_classes_release)
        class_list classes = equivalence_classes_find(report, NULL);
        bool any_in_mpi = false;
        ARRAY_EACH (class, classes)
            any_in_mpi |= class->in_mpi;
        ARRAY_EACH (class, classes)
            if (!moving && (class->in_mpi || !any_in_mpi) &&
                rankset_meets(class->ranks, report->flags[RANK_MOVING]))
                moving = rankset_share(report->flags[RANK_MOVING]);
    }
    if (!moving)
        return false;
    buffer_format(&finding->text, "The job is moving: %s %s.",
                  rankset_count(moving) == report->size && report->size > 1
                      ? "all ranks"
                      : ranks_phrase(moving).text,
                  report->flags[RANK_PROGRESSING] ? "made progress just now"
                                                  : "changed place while it was watched");
    add_classes(report, NULL, finding);
    return true;
}

static bool find_silent(struct wait_graph *graph, struct finding *finding) {
    const struct report *report = graph->report;
    AUTO_RANKSET rankset *silent = report_missing(report);
    rankset_remove(&silent, report->flags[RANK_DENIED]);
    rankset_remove(&silent, report->flags[RANK_RECORDED]);
    if (!silent || rankset_count(silent) == report->size)
        return false;
    finding->suspects = rankset_share(silent);
    finding->doubt = "the ranks may be well, and only out of ATP's reach";
    buffer_format(&finding->text, "%s did not answer.", ranks_subject(silent).text);
    add_classes(report, silent, finding);
    return true;
}

static bool find_in_records(struct wait_graph *graph, struct finding *finding) {
    AUTO_RANKSET rankset *unrecorded = tree_ranks(&graph->report->tree);
    rankset_remove(&unrecorded, graph->report->flags[RANK_RECORDED]);
    if (!unrecorded)
        wait_graph_init(graph, graph->report);
    bool mismatch = !unrecorded && find_collective_mismatch(graph, finding);
    if (unrecorded || !(mismatch || find_deadlock(graph, finding) || find_blockers(graph, finding)))
        return false;
    if (!finding->doubt && !mismatch && rankset_meets(finding->evidence_ranks, graph->unsure))
        finding->doubt = "the records leave open what some ranks wait for";
    if (!finding->doubt &&
        !rankset_covers(graph->report->flags[RANK_SETTLED], finding->evidence_ranks))
        finding->doubt = "the ranks have not stood still for long";
    return true;
}

// Ranks outside MPI while the others wait in it, or else the few that wait in an odd place.
static bool find_in_stacks(struct wait_graph *graph, struct finding *finding) {
    const struct report *report = graph->report;
    AUTO(equivalence_classes_release) class_list classes = equivalence_classes_find(report, NULL);
    AUTO_RANKSET rankset *inside = NULL;
    AUTO_RANKSET rankset *outside = NULL;
    ARRAY_EACH (class, classes)
        rankset_join(class->in_mpi ? &inside : &outside, class->ranks);
    if (inside && outside) {
        finding->suspects = rankset_share(outside);
        buffer_format(&finding->text, "%s %s not in MPI: %s %s.", ranks_subject(outside).text,
                      agree(outside, "is", "are"), agree(outside, "it", "they"),
                      activity_phrase(report, outside).text);
    } else if (inside && classes.count > 1 &&
               2 * rankset_count(classes.items[0].ranks) > rankset_count(inside)) {
        finding->suspects = rankset_difference(inside, classes.items[0].ranks);
        buffer_format(&finding->text, "%s %s, unlike the rest.",
                      ranks_subject(finding->suspects).text,
                      activity_phrase(report, finding->suspects).text);
    } else if (outside && report->size > 1) {
        buffer_add(&finding->text, "No rank waits in MPI.");
    }
    add_classes(report, finding->suspects, finding);
    if (!report->flags[RANK_RECORDED])
        finding->doubt =
            "there are no MPI records, which need atp-run, so this goes by stacks and samples";
    else if (finding->suspects)
        finding->doubt = "the MPI records do not say who waits for whom, so this goes by stacks";
    else
        finding->doubt = "the MPI records show no rank that others wait for";
    return true;
}

static void add_shared_host(const struct report *report, struct finding *finding) {
    const struct host *host = report_host_of(report, rankset_first(finding->suspects));
    if (host && report->hosts.count > 1 && rankset_count(finding->suspects) > 1 &&
        rankset_covers(host->ranks, finding->suspects))
        buffer_format(&finding->text, " The suspects are all on host %s.", host->name);
}

static const char *describe_evidence(const struct report *report, const struct finding *finding) {
    struct short_string standstill = {""};
    if (report->idle != NOT_COUNTED && report->idle >= SECOND / 10)
        standstill =
            short_format(" No rank has made progress for %s.", duration_format(report->idle).text);
    if (finding->doubt)
        return intern_format("%s: %s.%s", finding->suspects ? "A guess" : "No suspect",
                             finding->doubt, standstill.text);
    if (!finding->suspects)
        return NULL;
    return intern_format("Proven by %s.%s",
                         finding->evidence_ranks
                             ? "the ranks' MPI records, unchanged between two samples"
                             : "the kernel's state of the process",
                         standstill.text);
}

// The graph is built by the finder that needs it, since that takes long in a large job.
void hang_judge(struct report *report) {
    static bool (*const finders[])(struct wait_graph *, struct finding *) = {
        find_stuck, find_moving, find_silent, find_in_records, find_in_stacks};
    AUTO(wait_graph_release) struct wait_graph graph = {.report = report};
    struct finding finding = {0};
    for (size_t i = 0; i < COUNT_OF(finders) && !finders[i](&graph, &finding); i++)
        continue;

    add_shared_host(report, &finding);
    report->suspects = finding.suspects;
    report->verdict = intern(finding.text.data);
    report->evidence = describe_evidence(report, &finding);
    report->proven = finding.suspects && !finding.doubt;
    rankset_release(&finding.evidence_ranks);
    buffer_release(&finding.text);
}

void hang_explain(const struct report *report, struct buffer *out) {
    if (report->verdict)
        buffer_format(out, "%s\n", report->verdict);
    if (report->evidence)
        buffer_format(out, "%s\n", report->evidence);
}
