#include "tree-merge/analysis/verdict.h"

#include "tree-merge/analysis/claim_text.h"
#include "tree-merge/analysis/equivalence_class.h"
#include "tree-merge/analysis/failure_hint.h"
#include "tree-merge/analysis/hang/hang.h"
#include "tree-merge/analysis/line_values.h"
#include "tree-merge/analysis/mpi/errors.h"
#include "tree-merge/analysis/profile/headline.h"
#include "tree-merge/analysis/signature.h"
#include "tree-merge/analysis/stacks/surrender.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/model/script_site.h"

static bool is_outside_mpi(const struct failure *failure) {
    return failure->exit_reason.kind == REASON_BEFORE_INIT ||
           failure->exit_reason.kind == REASON_AFTER_FINALIZE;
}

// "n2, n3", or "n2, n3, n4 and 7 more".
static struct short_string host_names(const struct report *report, const rankset *ranks) {
    enum { NAMED = 3 };
    struct short_string names = {""};
    size_t count = 0;
    ARRAY_EACH (host, report->hosts)
        if (rankset_meets(host->ranks, ranks) && count++ < NAMED)
            names = short_format("%s%s%s", names.text, *names.text ? ", " : "", host->name);
    return count > NAMED ? short_format("%s and %zu more", names.text, count - NAMED) : names;
}

static struct short_string failure_verb(const struct report *report,
                                        const struct failure *failure) {
    const char *phrase = exit_reason_phrase(failure->exit_reason);
    const struct frame *call = call_site_of(&report->tree, failure->node).call;
    if (is_outside_mpi(failure) && call && frame_is_mpi_call(call))
        return short_format("called %s%s", call->function, phrase + strlen("called MPI"));
    if (failure->exit_reason.kind == REASON_NOT_LOADED)
        return short_format("%s on %s", phrase, host_names(report, failure->ranks).text);
    if (phrase)
        return short_format("%s", phrase);
    return short_format("died of %s", failure->signal ? failure->signal : "a signal");
}

// A vanished rank breaks its peers' connections, and the launcher kills the rest. If that left
// nobody, only the order in which they went can tell which was the first.
static void drop_consequences(struct report *report) {
    nanos first = INT64_MAX;
    ARRAY_EACH (failure, report->failures)
        if (failure->trigger == TRIGGER_KILLED)
            first = MIN(first, failure->time);
    if (first == INT64_MAX)
        return;
    AUTO_RANKSET rankset *survivors = tree_ranks(&report->tree);
    nanos together = survivors ? 20 * MILLISECOND : 0;
    size_t kept = 0;
    ARRAY_EACH (failure, report->failures)
        if (failure->trigger == TRIGGER_KILLED ? failure->time <= first + together
                                               : failure->time < first - SECOND)
            report->failures.items[kept++] = *failure;
        else
            rankset_release(&failure->ranks);
    report->failures.count = kept;
    report->trigger = report->failures.items[0].trigger;
}

// The place in the user's code says enough when the exit reason has named the call.
static struct short_string failure_place(const struct report *report,
                                         const struct failure *failure) {
    struct call_site where = call_site_of(&report->tree, failure->node);
    bool names_call =
        failure->exit_reason.text &&
        (!where.in_mpi || failure->exit_reason.kind == REASON_MPI_ABORT || is_outside_mpi(failure));
    if (names_call && where.user_frame)
        where.call = NULL;
    else if (names_call)
        return (struct short_string){""};
    return failure->node == ROOT ? (struct short_string){""}
                                 : short_format(" in %s", call_site_phrase(where).text);
}

static void judge_failures(struct report *report) {
    const struct failure *first = report_leading_failure(report);
    ARRAY_EACH (failure, report->failures)
        rankset_join(&report->suspects, failure->ranks);
    AUTO(buffer_release) struct buffer text = {0};
    buffer_format(&text, "%s %s", ranks_subject(first->ranks).text,
                  failure_verb(report, first).text);
    buffer_add(&text, failure_place(report, first).text);
    if (first->exit_reason.text && first->cause)
        buffer_format(&text, ": %s", first->cause);
    if (first->exit_reason.text && first->causes_differ)
        buffer_format(&text, " (on rank %u)", rankset_first(first->ranks));
    buffer_add(&text, ".");
    const char *hint = failure_hint(report, first);
    if (hint)
        buffer_format(&text, " %s", hint);
    AUTO_RANKSET rankset *others = rankset_difference(report->suspects, first->ranks);
    if (others)
        buffer_format(&text, " %s failed too.", ranks_subject(others).text);
    const struct cause *cause = mpi_error_explain(report, first);
    if (cause) {
        buffer_add(&text, " ");
        causes_write(report, " ", &text);
        rankset_release(&report->suspects);
        report->suspects = rankset_share(cause->suspects);
    }
    report->verdict = intern(text.data);
    AUTO_RANKSET rankset *survivors = tree_ranks(&report->tree);
    if (first->exit_reason.kind == REASON_SILENT)
        report->evidence =
            intern("A guess: the launcher ends ATP's agent along with a host's last rank, so "
                   "the death itself was not seen.");
    else if (first->trigger == TRIGGER_KILLED && !survivors && report->size > 1)
        report->evidence =
            intern("A guess: the launcher killed all ranks, and this one ended first.");
    else if (cause && cause->doubt)
        report->evidence = intern_format("The suspects are a guess: %s.", cause->doubt);
    report->proven = !report->evidence;
}

void report_judge(struct report *report) {
    report_forget_verdict(report);
    os_waits_condense(report);
    drop_consequences(report);
    report_drop_surrenders(report);
    if (report_blames_failures(report))
        judge_failures(report);
    else if (report_is_profile(report))
        profile_judge(report);
    else
        hang_judge(report);
    values_keep_relevant(report);
    report->signature = signature_of(report);
    if (report->profile_so_far)
        report_judge(report->profile_so_far);
}

static void explain_failure(const struct report *report, const struct failure *failure,
                            struct buffer *out) {
    buffer_format(out, "%s %s", ranks_introduced(report, failure->ranks).text,
                  failure_verb(report, failure).text);
    if (failure->cause)
        buffer_format(out, ": %s", failure->cause);
    if (failure->causes_differ)
        buffer_format(out, " (on rank %u)", rankset_first(failure->ranks));
    buffer_add(out, "\n");
    struct call_site where = call_site_of(&report->tree, failure->node);
    bool has_source = where.user_frame && where.user_frame->line && failure->source;
    bool is_indirect = where.library_frame || where.error_wrapper || is_outside_mpi(failure);
    if (is_outside_mpi(failure) && where.user_frame)
        where.call = NULL;
    if (has_source ? is_indirect : where.user_frame || where.call)
        buffer_format(out, "  in %s\n", call_site_phrase(where).text);
    if (has_source)
        buffer_format(out, "  %s   %s\n", script_site_place(where.user_frame).text,
                      failure->source);
    line_values_of_failure(report, failure, out);
    const char *hint = failure_hint(report, failure);
    if (failure_message_tells(failure) && !is_outside_mpi(failure) &&
        !(hint && text_ends(hint, failure->message)))
        buffer_format(out, "Rank %u had printed: %s\n", failure->message_rank, failure->message);
    if (hint)
        buffer_format(out, "%s\n", hint);
}

static void explain_failures(const struct report *report, struct buffer *out) {
    enum { EXPLAINED = 2 };
    AUTO_RANKSET rankset *failed = NULL;
    AUTO_RANKSET rankset *unexplained = NULL;
    for (size_t i = 0; i < report->failures.count; i++) {
        const struct failure *failure = &report->failures.items[i];
        rankset_join(&failed, failure->ranks);
        if (i < EXPLAINED)
            explain_failure(report, failure, out);
        else
            rankset_join(&unexplained, failure->ranks);
    }
    if (unexplained)
        buffer_format(out, "%s failed elsewhere.\n", ranks_subject(unexplained).text);
    causes_write(report, "\n", out);
    buffer_add(out, report->causes.count ? "\n" : "");
    AUTO(equivalence_classes_release) class_list classes = equivalence_classes_find(report, failed);
    equivalence_classes_describe(report, classes, true, out);
    buffer_add(out, classes.count ? "\n" : "");
    if (report->evidence)
        buffer_format(out, "%s\n", report->evidence);
}

void verdict_explain(const struct report *report, struct buffer *out) {
    if (report_blames_failures(report)) {
        explain_failures(report, out);
    } else {
        hang_explain(report, out);
        line_values_of_suspect(report, out);
    }
}
