#include "tree-merge/analysis/signature.h"

#include <inttypes.h>

#include "tree-merge/analysis/stacks/surrender.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/model/source_place.h"

// The facts that make up a signature. Neither their order nor repetitions count.
typedef ARRAY(const char *) fact_list;

static void add_fact(fact_list *facts, const char *fact) {
    if (fact)
        *ARRAY_ADD(*facts) = fact;
}

static int order_facts(const void *a, const void *b) {
    return text_order(*(const char *const *)a, *(const char *const *)b);
}

static const char *program_name(const struct report *report) {
    return report->command ? text_basename(report->command) : "an unknown program";
}

// Without its line or address, which differ with the moment or the instruction.
static struct short_string function_name(const struct frame *frame) {
    struct frame function = frame ? frame_function(*frame) : (struct frame){0};
    return frame ? frame_name(&function) : (struct short_string){""};
}

static const char *describe_site(struct call_site where) {
    return intern_format("%s %s %s %s", function_name(where.user_frame).text,
                         where.user_frame ? frame_place(where.user_frame).text : "",
                         function_name(where.library_entry).text,
                         function_name(where.in_mpi ? where.call : where.library_frame).text);
}

// A stack that overflows may do so in any function of its recursion.
static node_id start_of_recursion(const struct tree *tree, const struct failure *failure) {
    bool is_overflow = failure->cause && text_starts(failure->cause, "stack overflow");
    for (node_id id = failure->node; is_overflow && id != ROOT; id = tree_node(tree, id)->parent)
        if (tree_node(tree, id)->frame.omitted)
            return tree_node(tree, id)->parent;
    return failure->node;
}

static struct call_site site_of_failure(const struct report *report,
                                        const struct failure *failure) {
    return call_site_of(&report->tree, start_of_recursion(&report->tree, failure));
}

// Whether the kill was seen, or only its effect, is chance.
static const char *failure_label(const struct failure *failure) {
    bool is_lost = text_order(failure->signal, "SIGKILL") == 0 ||
                   failure->exit_reason.kind == REASON_VANISHED ||
                   failure->exit_reason.kind == REASON_SILENT;
    if (is_lost)
        return "lost rank";
    return exit_reason_label(failure->exit_reason) ?: failure->signal ?: "failure";
}

// Names of files and other arguments mostly come later, or are not plain words.
static const char *opening_words(const char *message) {
    enum { WORDS = 3 };
    AUTO_FREE char *copy = text_copy(message);
    AUTO(buffer_release) struct buffer words = {0};
    size_t count = 0;
    for (char *rest = copy, *word; count < WORDS && (word = strsep(&rest, " :,;"));)
        if (*word && !strpbrk(word, "0123456789./_'\"")) {
            buffer_format(&words, "%s ", word);
            count++;
        }
    return intern(words.data);
}

// A program that catches all its errors in main ends in one place for any of them.
static bool only_message_tells(const struct failure *failure, struct call_site where) {
    bool is_in_main = !where.user_frame || text_order(where.user_frame->function, "main") == 0;
    return is_in_main && !where.error_wrapper && !where.library_frame && !failure->signal &&
           failure->trigger != TRIGGER_KILLED && failure->exit_reason.kind != REASON_MPI_ERROR &&
           failure->message && strcasestr(failure->message, "error");
}

// Without names, the error wrappers cannot be told from their callers. There are seldom more than
// three of them.
static void add_nameless_callers(const struct tree *tree, node_id id, fact_list *facts) {
    enum { FRAMES = 4 };
    for (int i = 0; i < FRAMES && id != ROOT && !tree_node(tree, id)->frame.function; i++) {
        add_fact(facts, intern(frame_name(&tree_node(tree, id)->frame).text));
        id = tree_node(tree, id)->parent;
    }
}

static void add_failure(const struct report *report, fact_list *facts) {
    const struct failure *failure = report_leading_failure(report);
    struct call_site where = site_of_failure(report, failure);
    add_fact(facts, failure_label(failure));
    add_fact(facts, describe_site(where));
    add_fact(facts, where.uncaught ? where.uncaught->function : NULL);
    if (!where.user_frame || !where.user_frame->line)
        add_fact(facts, program_name(report));
    if (call_site_ends_program(where))
        add_nameless_callers(&report->tree, where.user_node, facts);
    if (failure->call_offset)
        add_fact(facts, intern_format("%" PRIx64, failure->call_offset));
    const char *rest = failure->message;
    if (failure->exit_reason.kind == REASON_NOT_LOADED)
        add_fact(facts, failure->cause);
    else if (failure->message_site) // an error code has been passed up from there
        add_fact(facts,
                 intern_format("%s %s", failure->message_site, failure->exit_reason.text ?: ""));
    else if (only_message_tells(failure, where))
        add_fact(facts, source_place_shift(&rest) ?: opening_words(failure->message));
    else if (!where.user_frame && failure->trigger == TRIGGER_EXIT)
        add_fact(facts, failure->exit_reason.text);
}

static bool is_hang(const struct report *report) {
    return report->suspects && !report_is_profile(report);
}

// Ranks that gave up waiting say something only if it is not known for whom.
static bool has_own_failure(const struct report *report) {
    return report_blames_failures(report) || (report->failures.count && !report->suspects);
}

static bool holds_any(const struct report *report, node_id id, const rankset *ranks) {
    return rankset_meets(tree_node(&report->tree, id)->ends[ROLE_LEAD], ranks);
}

// A rank that computes is at another line each time.
static void add_places(const struct report *report, const rankset *ranks, fact_list *facts) {
    for (node_id id = 1; id < report->tree.nodes.count; id++) {
        if (!holds_any(report, id, ranks))
            continue;
        struct call_site where = call_site_of(&report->tree, id);
        add_fact(facts, where.in_mpi ? describe_site(where)
                                     : intern(function_name(where.user_frame).text));
    }
}

// Which side is the minority, and so the suspect, depends on the job's size. The calls count rather
// than the stacks, since a rank may have run on. Claims on earlier collectives only give history.
static void add_mismatch(const struct cause *cause, fact_list *facts) {
    ARRAY_EACH (claim, cause->claims)
        if (claim->call.name && claim->number.value == cause->claims.items[0].number.value)
            add_fact(facts, intern_format("%s %s", claim->call.name, claim->call.site ?: ""));
}

// Both sides of a deadlock count for the same reason, but not the ranks that only wait behind it.
static void add_deadlock(const struct report *report, const struct cause *cause, fact_list *facts) {
    AUTO_RANKSET rankset *ranks = NULL;
    ARRAY_EACH (claim, cause->claims)
        if (claim->kind != CLAIM_WAITS_BEHIND && claim->kind != CLAIM_CALLED)
            rankset_join(&ranks, claim->ranks);
    add_places(report, ranks, facts);
}

// Where a program is when its machine fails is chance, so these say all there is to say.
static const char *const machine_troubles[CAUSE_KIND_COUNT] = {
    [CAUSE_STOPPED] = "ranks that cannot run",
    [CAUSE_UNDELIVERED] = "messages that do not arrive",
    [CAUSE_SILENT] = "ranks that do not answer",
};

static void add_cause(const struct report *report, const struct cause *cause, fact_list *facts) {
    if (machine_troubles[cause->kind])
        add_fact(facts, machine_troubles[cause->kind]);
    else if (cause->kind == CAUSE_COLLECTIVE_MISMATCH)
        add_mismatch(cause, facts);
    else if (cause->kind == CAUSE_DEADLOCK)
        add_deadlock(report, cause, facts);
    else
        add_places(report, cause->suspects, facts);
}

// Beside a certain cause, a rank that is late may be so by chance. A report of the first release
// has suspects, but no causes.
static void add_hang(const struct report *report, fact_list *facts) {
    ARRAY_EACH (cause, report->causes)
        if (cause->certain || !report->causes.items[0].certain)
            add_cause(report, cause, facts);
    if (!report->causes.count)
        add_places(report, report->suspects, facts);
}

static const char *uneventful_label(const struct report *report) {
    return report_is_profile(report)               ? "profile"
           : report->trigger == TRIGGER_TERMINATED ? "termination"
           : report->trigger == TRIGGER_TIMEOUT    ? "hang"
                                                   : "snapshot";
}

const char *signature_of(const struct report *report) {
    fact_list facts = {0};
    if (has_own_failure(report)) {
        add_failure(report, &facts);
    } else {
        add_fact(&facts, is_hang(report) ? "hang" : uneventful_label(report));
        add_fact(&facts, program_name(report));
        if (is_hang(report))
            add_hang(report, &facts);
    }
    ARRAY_SORT(facts, order_facts);
    AUTO(buffer_release) struct buffer text = {0};
    ARRAY_EACH (fact, facts)
        if (fact == facts.items || order_facts(fact, fact - 1) != 0)
            buffer_format(&text, "%s\n", *fact);
    free(facts.items);
    return intern_format("%016" PRIx64, text_hash(text.data, text.size));
}

static const char *title_of_failure(const struct report *report) {
    const struct failure *failure = report_leading_failure(report);
    struct call_site where = site_of_failure(report, failure);
    if (where.user_frame && (!where.in_mpi || failure->exit_reason.kind == REASON_MPI_ABORT))
        where.call = NULL;
    where.error_wrapper = NULL;
    return intern_format("%s in %s%s%s", failure_label(failure),
                         where.user_frame ? call_site_phrase(where).text : program_name(report),
                         failure->message_site ? ", after an error at " : "",
                         failure->message_site ?: "");
}

static const char *title_of_hang(const struct report *report) {
    static const char *const labels[CAUSE_KIND_COUNT] = {
        [CAUSE_CONCURRENT_COLLECTIVES] = "collectives of two threads",
        [CAUSE_COLLECTIVE_MISMATCH] = "mismatched collective",
        [CAUSE_DEADLOCK] = "deadlock",
        [CAUSE_INNER_DEADLOCK] = "deadlock"};
    enum cause_kind kind = report->causes.count ? report->causes.items[0].kind : CAUSE_STACKS;
    const rankset *ranks =
        report->causes.count ? report->causes.items[0].suspects : report->suspects;
    if (machine_troubles[kind])
        return intern_format("hang of %s, with %s", program_name(report), machine_troubles[kind]);
    for (node_id id = 1; id < report->tree.nodes.count; id++)
        if (holds_any(report, id, ranks))
            return intern_format("%s in %s", labels[kind] ?: "hang",
                                 call_site_phrase(call_site_of(&report->tree, id)).text);
    return intern_format("hang of %s", program_name(report));
}

const char *signature_title(const struct report *report) {
    if (has_own_failure(report))
        return title_of_failure(report);
    if (is_hang(report))
        return title_of_hang(report);
    return intern_format("%s of %s", uneventful_label(report), program_name(report));
}
