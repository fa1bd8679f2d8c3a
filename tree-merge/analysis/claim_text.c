#include "tree-merge/analysis/claim_text.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/duration.h"
#include "tree-merge/analysis/os_wording.h"
#include "tree-merge/analysis/wording.h"

// Claims that follow each other and make one sentence, from `claim` up to `end`.
struct sentence {
    const struct report *report;
    const struct cause *cause;
    const struct claim *claim, *end;
    struct buffer *out;
};
#define CLAIMS_EACH(each, sentence) \
    for (const struct claim *(each) = (sentence)->claim; (each) < (sentence)->end; (each)++)
#define SAY(...) buffer_format(sentence->out, __VA_ARGS__)

static struct short_string call_phrase(struct claimed_call call, const char *callee) {
    bool adds_function = call.function && text_among(call.function, "main MAIN__ <module>") == 0;
    const char *name = call.name ? call.name : "MPI";
    return short_format("%s%s%s%s%s%s%s", callee ? callee : "", callee ? " (" : "", name,
                        callee ? ")" : "", site_phrase(call.site).text, adds_function ? " in " : "",
                        adds_function ? call.function : "");
}

struct short_string claim_call_phrase(const struct claim *claim) {
    return call_phrase(claim->call, claim->callee);
}

static struct short_string bytes_phrase(int64_t bytes) {
    return short_format("%" PRId64 " byte%s", bytes, bytes == 1 ? "" : "s");
}

static struct short_string times_phrase(int64_t count) {
    return count == 1 ? short_format("once") : short_format("%" PRId64 " times", count);
}

struct short_string claim_envelope_phrase(const struct report *report, const struct claim *claim) {
    AUTO(buffer_release) struct buffer text = {0};
    if (claim->tag.known && claim->tag.value == RECORD_ANY_TAG)
        buffer_add(&text, ", any tag");
    else if (claim->tag.known)
        buffer_format(&text, ", tag %" PRId64, claim->tag.value);
    if (claim->bytes.known)
        buffer_format(&text, ", %s", size_phrase(claim->bytes.value).text);
    if (claim->comm > RECORD_START)
        buffer_format(&text, ", on %s", comm_phrase(report, claim->comm).text);
    return short_format("%s", text.size ? text.data + 2 : "");
}

// "Ranks 0-3" or "All 6 ranks".
static struct short_string subject(const struct sentence *sentence) {
    const rankset *ranks = sentence->claim->ranks;
    uint32_t size = sentence->report->size;
    if (rankset_count(ranks) < size || size == 1)
        return ranks_subject(ranks);
    return size == 2 ? short_format("Both ranks") : short_format("All %u ranks", size);
}

static const char *verb(const struct sentence *sentence, const char *one, const char *several) {
    return agree(sentence->claim->ranks, one, several);
}

static struct short_string peers_phrase(const struct claim *claim) {
    if (claim->any_peer)
        return short_format("any rank");
    if (rankset_equal(claim->ranks, claim->peers))
        return short_format("%s", agree(claim->ranks, "itself", "each other"));
    return ranks_phrase(claim->peers);
}

static void say_waits_in(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("%s %s in %s", subject(sentence).text,
        claim->polls ? verb(sentence, "polls", "poll") : verb(sentence, "waits", "wait"),
        claim_call_phrase(claim).text);
}

// " (MPI_Irecv at a.c:3, tag 7)."
static void say_request(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    struct short_string envelope = claim_envelope_phrase(sentence->report, claim);
    if (claim->started.name)
        SAY(" (%s%s%s).", call_phrase(claim->started, NULL).text, *envelope.text ? ", " : "",
            envelope.text);
    else
        SAY(*envelope.text ? " (%s)." : "%s.", envelope.text);
}

static void say_waits_for_message(const struct sentence *sentence) {
    say_waits_in(sentence);
    SAY(" for %s from %s", verb(sentence, "a message", "messages"),
        peers_phrase(sentence->claim).text);
    say_request(sentence);
}

static void say_waits_for_receive(const struct sentence *sentence) {
    say_waits_in(sentence);
    SAY(" for %s to post a receive", peers_phrase(sentence->claim).text);
    say_request(sentence);
}

static void say_waits_in_call(const struct sentence *sentence) {
    say_waits_in(sentence);
    if (sentence->claim->peers || sentence->claim->any_peer)
        SAY(" for %s", peers_phrase(sentence->claim).text);
    say_request(sentence);
}

static void say_waits_in_collective(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    say_waits_in(sentence);
    if (claim->started.name)
        SAY(" for %s", call_phrase(claim->started, NULL).text);
    if (claim->comm != RECORD_START &&
        !text_among(claim->call.name ? claim->call.name : "", "MPI_Finalize"))
        SAY(", on %s", comm_phrase(sentence->report, claim->comm).text);
    if (claim->root.known)
        SAY(", whose leader is rank %" PRId64, claim->root.value);
    if (claim->peers)
        SAY(", which %s %s not reached", ranks_phrase(claim->peers).text,
            agree(claim->peers, "has", "have"));
    SAY(".");
}

static void say_waits_for_leader(const struct sentence *sentence) {
    say_waits_in(sentence);
    SAY(" as %s, for %s to answer as the remote leader", verb(sentence, "a leader", "leaders"),
        peers_phrase(sentence->claim).text);
    say_request(sentence);
}

static struct short_string target_phrase(const struct claim *claim) {
    return claim->root.known ? short_format("rank %" PRId64, claim->root.value)
                             : short_format("all ranks");
}

static void say_waits_for_window_lock(const struct sentence *sentence) {
    say_waits_in(sentence);
    SAY(" for the lock at %s of %s.", target_phrase(sentence->claim).text,
        comm_phrase(sentence->report, sentence->claim->comm).text);
}

static void say_holds_window_lock(const struct sentence *sentence) {
    SAY("%s %s it: %s called %s, and %s not unlocked.", subject(sentence).text,
        verb(sentence, "holds", "hold"), verb(sentence, "it", "they"),
        claim_call_phrase(sentence->claim).text, verb(sentence, "has", "have"));
}

static void say_os_wait(const struct sentence *sentence) {
    const os_wait_list *chains = &sentence->report->os_waits;
    uint64_t chain = sentence->claim->number.value;
    if (chain < chains->count)
        os_wait_describe(sentence->report, &chains->items[chain], sentence->claim->ranks,
                         sentence->out);
    else
        SAY("%s %s outside MPI.", subject(sentence).text, verb(sentence, "waits", "wait"));
}

static void say_waits_for_file_lock(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    if (claim->number.known) {
        say_os_wait(sentence);
        return;
    }
    SAY("%s %s for a lock on %s", subject(sentence).text, verb(sentence, "waits", "wait"),
        claim->object ? claim->object : "a file");
    if (claim->call.function)
        SAY(", in %s", claim->call.function);
    SAY("%s.", site_phrase(claim->call.site).text);
}

static void say_holds_file_lock(const struct sentence *sentence) {
    SAY("%s %s that lock.", subject(sentence).text, verb(sentence, "holds", "hold"));
}

static void say_waits_behind(const struct sentence *sentence) {
    SAY("%s %s behind them.", subject(sentence).text, verb(sentence, "waits", "wait"));
}

static void say_cycle(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    if (claim->count.known)
        SAY("there %s %" PRId64 " more, among %s.", claim->count.value == 1 ? "is" : "are",
            claim->count.value, ranks_phrase(claim->ranks).text);
    else if (claim->detail)
        SAY("%s.", claim->detail);
    else
        SAY("%s wait for each other.", ranks_phrase(claim->ranks).text);
}

// "a message (MPI_Send at a.c:3, tag 7, 64 bytes)"
static void say_message(const struct sentence *sentence, bool names_world) {
    const struct claim *claim = sentence->claim;
    SAY("%s %s sent %s a message (%s%s%s%s)", subject(sentence).text, verb(sentence, "has", "have"),
        peers_phrase(claim).text, claim->call.name ? claim_call_phrase(claim).text : "",
        claim->call.name ? ", " : "", claim_envelope_phrase(sentence->report, claim).text,
        names_world && claim->comm == RECORD_WORLD ? ", on MPI_COMM_WORLD" : "");
}

static void say_unreceived(const struct sentence *sentence) {
    bool has_other_comm = false;
    ARRAY_EACH (other, sentence->cause->claims)
        has_other_comm |= other->tag.known && other->comm != sentence->claim->comm;
    say_message(sentence, has_other_comm);
    SAY(" that no receive matches%s.",
        sentence->claim->call.name ? "" : "; its line and size are no longer on record");
}

static void say_taken(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("A wildcard of %s, %s, has taken the message from %s that would have matched.",
        ranks_phrase(claim->ranks).text, claim_call_phrase(claim).text,
        ranks_phrase(claim->peers).text);
}

static void say_undelivered(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    say_message(sentence, false);
    if (claim->started.name)
        SAY(" that matches its %s, but it has not arrived.",
            call_phrase(claim->started, NULL).text);
    else
        SAY(" that matches a receive, but the send has not ended.");
}

static void say_hosts(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    struct short_string all =
        claim->count.value == 1
            ? short_format("It is the only such message, and goes")
            : short_format("All %" PRId64 " such messages go", claim->count.value);
    if (claim->detail && claim->object)
        SAY("%s between %s and %s. Likely cause: the network between them.", all.text,
            claim->object, claim->detail);
    else if (claim->object)
        SAY("%s to or from %s. Likely cause: that host's network.", all.text, claim->object);
    else
        SAY("%s between hosts. Likely cause: the network.", all.text);
}

static void say_truncated(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("%s sent %s (%s, tag %" PRId64 "), and the %s of %s has room for %s.",
        subject(sentence).text, bytes_phrase(claim->bytes.value).text,
        claim_call_phrase(claim).text, claim->tag.value, call_phrase(claim->started, NULL).text,
        ranks_phrase(claim->peers).text, bytes_phrase(claim->other_bytes.value).text);
}

static void say_unstarted(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("%s made a persistent request that would match (%s), and never started it.",
        subject(sentence).text, claim_call_phrase(claim).text);
}

// "root 1", "MPI_SUM" or "2000 MPI_DOUBLE (16000 bytes)"; empty if the claim has no arguments.
static struct short_string arguments_phrase(const struct claim *claim) {
    struct short_string other = {""};
    if (claim->other_bytes.known)
        other = short_format(" for each rank one way and %s the other way",
                             bytes_phrase(claim->other_bytes.value).text);
    if (claim->root.known)
        return short_format("root %" PRId64, claim->root.value);
    if (claim->count.known)
        return short_format("%" PRId64 " %s (%s)%s", claim->count.value,
                            claim->datatype ? claim->datatype : "of a derived type",
                            bytes_phrase(claim->bytes.value).text, other.text);
    return short_format("%s", claim->operation ? claim->operation : "");
}

static bool is_finalize(const struct claim *claim) {
    return claim->call.name && text_among(claim->call.name, "MPI_Finalize");
}

// For two claims, of which one is about MPI_Finalize.
static void say_left_early(const struct sentence *sentence) {
    const struct claim *left = sentence->claim + !is_finalize(sentence->claim),
                       *other = sentence->claim + is_finalize(sentence->claim);
    SAY("%s called %s without joining the %s that %s called, as collective %" PRId64 " on %s.",
        ranks_subject(left->ranks).text, claim_call_phrase(left).text,
        claim_call_phrase(other).text, ranks_phrase(other->ranks).text, other->number.value,
        comm_phrase(sentence->report, other->comm).text);
}

static void say_called(const struct sentence *sentence) {
    const struct claim *first = sentence->claim;
    if (sentence->end - first == 2 && is_finalize(first) != is_finalize(first + 1)) {
        say_left_early(sentence);
        return;
    }
    bool same_call = true, same_site = true;
    CLAIMS_EACH (claim, sentence) {
        same_call &= claim->call.name == first->call.name;
        same_site &= same_call && claim->call.site == first->call.site;
    }
    bool has_arguments = *arguments_phrase(first).text;
    if (same_call && !has_arguments)
        SAY("They came from different lines already at collective %" PRId64 ":",
            first->number.value);
    else
        SAY("Collective %" PRId64 " on %s%s%s%s does not match:", first->number.value,
            comm_phrase(sentence->report, first->comm).text, same_site ? ", " : "",
            same_site ? claim_call_phrase(first).text : "", same_site ? "," : "");
    CLAIMS_EACH (claim, sentence) {
        struct short_string arguments = arguments_phrase(claim);
        SAY("%s %s ", claim == first ? "" : ";", ranks_phrase(claim->ranks).text);
        if (same_site)
            SAY("passed %s", arguments.text);
        else
            SAY("called %s%s%s", claim_call_phrase(claim).text, *arguments.text ? " with " : "",
                arguments.text);
    }
    SAY(".");
}

static void say_passes(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("In collective %" PRId64 " on %s, %s gives %s %s (%s),", claim->number.value,
        comm_phrase(sentence->report, claim->comm).text, ranks_phrase(claim->ranks).text,
        ranks_phrase(claim->peers).text, bytes_phrase(claim->bytes.value).text,
        claim_call_phrase(claim).text);
}

static void say_expects(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("but %s expects %s from %s.", ranks_phrase(claim->ranks).text,
        bytes_phrase(claim->bytes.value).text, ranks_phrase(claim->peers).text);
}

static void say_call_count(const struct sentence *sentence) {
    const struct claim *first = sentence->claim;
    SAY("%s %s called %s %s", subject(sentence).text, verb(sentence, "has", "have"),
        claim_call_phrase(first).text, times_phrase(first->count.value).text);
    if (first->number.known)
        SAY(", %sas collective %" PRId64, first->count.value == 1 ? "" : "first ",
            first->number.value);
    for (const struct claim *claim = first + 1; claim < sentence->end; claim++)
        SAY(", and %s %s", ranks_phrase(claim->ranks).text,
            claim->count.value ? times_phrase(claim->count.value).text : "never");
    SAY(", which may have put them out of step.");
}

static void say_concurrent(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("Two threads of %s were in collectives on %s at once, which MPI forbids: %s, and %s.",
        ranks_phrase(claim->ranks).text, comm_phrase(sentence->report, claim->comm).text,
        call_phrase(claim->started, NULL).text, claim_call_phrase(claim).text);
}

static void say_null_buffer(const struct sentence *sentence) {
    say_waits_in(sentence);
    SAY(", to which %s passed a null pointer as the buffer for %s.",
        verb(sentence, "it has", "they have"), bytes_phrase(sentence->claim->bytes.value).text);
}

static void say_shared_request(const struct sentence *sentence) {
    SAY("A thread of %s waits in %s for a request that another thread has waited for at the same "
        "time, which MPI forbids.",
        ranks_phrase(sentence->claim->ranks).text, claim_call_phrase(sentence->claim).text);
}

static void say_lost_probe(const struct sentence *sentence) {
    SAY("The waiting thread of %s had found such a message with %s, and another thread has "
        "received one. Only MPI_Mprobe and MPI_Improbe reserve a message.",
        ranks_phrase(sentence->claim->ranks).text, claim_call_phrase(sentence->claim).text);
}

static void say_holds_handles(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("%s had at least %" PRId64 " %s that were never freed, and MPI may have no more. %s has "
        "made at least %" PRId64 ".",
        subject(sentence).text, claim->number.value, claim->object ? claim->object : "handles",
        claim_call_phrase(claim).text, claim->count.value);
}

static void say_finalized(const struct sentence *sentence) {
    SAY("%s %s through MPI_Finalize.", subject(sentence).text, verb(sentence, "is", "are"));
}

// " at a.py:3 in solve"
static struct short_string line_phrase(const struct claim *claim) {
    return call_phrase((struct claimed_call){"", claim->call.site, claim->call.function}, NULL);
}

static void say_exception(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY(claim->kind == CLAIM_UNCAUGHT_EXCEPTION ? "%s %s leaving after an uncaught %s, raised%s"
                                                : "%s %s handling the %s raised%s",
        subject(sentence).text, verb(sentence, "is", "are"),
        claim->object ? claim->object : "exception",
        claim->call.site ? line_phrase(claim).text : " earlier");
    if (claim->detail && rankset_count(claim->ranks) > 1)
        SAY(" (on rank %u: %s)", rankset_first(claim->ranks), claim->detail);
    else if (claim->detail)
        SAY(" (%s)", claim->detail);
    SAY(".");
}

static void say_collects_garbage(const struct sentence *sentence) {
    SAY("%s %s in Python's garbage collector, or in a finalizer that it has called.",
        subject(sentence).text, verb(sentence, "is", "are"));
}

static bool has_given_up(const struct sentence *sentence) {
    ARRAY_EACH (other, sentence->cause->claims)
        if (other->kind == CLAIM_GAVE_UP && rankset_meets(other->ranks, sentence->claim->ranks))
            return true;
    return false;
}

static void say_waits_by_stack(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("%s %s%s", subject(sentence).text,
        has_given_up(sentence) ? "waited" : verb(sentence, "waits", "wait"),
        claim->kind == CLAIM_WAITS_FOR_GPU ? " for the GPU" : "");
    if (claim->count.known)
        SAY(" in %" PRId64 " other place%s", claim->count.value,
            claim->count.value == 1 ? "" : "s");
    else if (claim->call.name)
        SAY(" in %s", claim_call_phrase(claim).text);
    else
        SAY("%s", line_phrase(claim).text);
    if (claim->detail)
        SAY(", called from %s", claim->detail);
    SAY(rankset_meets(claim->ranks, sentence->cause->suspects) ? ", unlike the rest." : ".");
}

static void say_gave_up(const struct sentence *sentence) {
    SAY("%s gave up after %s.", subject(sentence).text,
        sentence->claim->detail ? sentence->claim->detail : "an error");
}

static void say_absent(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("%s did not come to the others' call",
        ranks_introduced(sentence->report, claim->ranks).text);
    if (claim->detail)
        SAY(": %s %s", verb(sentence, "it", "they"), claim->detail);
    SAY(".");
}

static void say_outside_mpi(const struct sentence *sentence) {
    if (sentence->claim->detail)
        SAY("%s %s not in MPI: %s %s.", ranks_subject(sentence->claim->ranks).text,
            verb(sentence, "is", "are"), verb(sentence, "it", "they"), sentence->claim->detail);
    else
        SAY("No rank waits in MPI.");
}

// Only ranks that were seen to stay in an MPI call are said to wait.
static void say_located(const struct sentence *sentence) {
    AUTO_RANKSET rankset *still = rankset_share(sentence->report->flags[RANK_SPINNING]);
    rankset_join(&still, sentence->report->flags[RANK_BLOCKED]);
    CLAIMS_EACH (claim, sentence) {
        bool waits = claim->call.name && rankset_covers(still, claim->ranks);
        SAY("%s%s %s in ", claim == sentence->claim ? "" : "; ",
            claim == sentence->claim ? subject(sentence).text : ranks_phrase(claim->ranks).text,
            waits ? agree(claim->ranks, "waits", "wait") : agree(claim->ranks, "was", "were"));
        if (claim->detail)
            SAY("%s", claim->detail);
        else
            SAY("%" PRId64 " other places", claim->count.value);
    }
    SAY(".");
}

static void say_stopped(const struct sentence *sentence) {
    const struct claim *claim = sentence->claim;
    SAY("%s %s %s%s%s.", ranks_introduced(sentence->report, claim->ranks).text,
        verb(sentence, "is", "are"), claim->object ? claim->object : "stopped",
        claim->call.name ? ", in " : "", claim->call.name ? claim->call.name : "");
    if (claim->detail)
        SAY(" %s %s.", verb(sentence, "It", "They"), claim->detail);
}

static void say_same_host(const struct sentence *sentence) {
    SAY("The suspects are all on host %s.",
        sentence->claim->object ? sentence->claim->object : "?");
}

static void say_silent(const struct sentence *sentence) {
    SAY("%s did not answer.", ranks_subject(sentence->claim->ranks).text);
}

static void say_progresses(const struct sentence *sentence) {
    const struct report *report = sentence->report;
    const rankset *ranks = sentence->claim->ranks;
    bool is_all = rankset_count(ranks) == report->size && report->size > 1;
    struct short_string who = is_all ? short_format("all ranks") : ranks_phrase(ranks);
    const char *what = report->flags[RANK_PROGRESSING] ? "made progress just now"
                                                       : "changed place while it was watched";
    if (sentence->cause != report->causes.items)
        SAY("%s %s.", who.text, what);
    else if (report->trigger == TRIGGER_TERMINATED)
        SAY("The job was not hung, and only needed more time: %s still made progress when it was "
            "terminated.",
            who.text);
    else
        SAY("The job is moving: %s %s.", who.text, what);
}

static void say_loops(const struct sentence *sentence) {
    const struct claim *first = sentence->claim;
    nanos duration = MIN(MAX(first->microseconds.value, 0), INT64_MAX / 1000) * 1000;
    SAY("For %s or more, %s %s only repeated one loop, with at least %" PRId64 " calls of ",
        duration_format(duration).text, ranks_phrase(first->ranks).text,
        verb(sentence, "has", "have"), first->count.value);
    CLAIMS_EACH (claim, sentence)
        SAY("%s%s", claim == first ? "" : ", ", claim_call_phrase(claim).text);
    if (first->number.value > sentence->end - first)
        SAY(" and %" PRId64 " more", first->number.value - (sentence->end - first));
    SAY(".");
}

static void say_incomplete_record(const struct sentence *sentence) {
    SAY("The records have overflowed or lack some messages, so it is not known whether %s %s "
        "matched.",
        ranks_phrase(sentence->claim->ranks).text, verb(sentence, "is", "are"));
}

static const struct {
    void (*say)(const struct sentence *sentence);
    bool joins; // claims of this kind with one `number` make one sentence
} sentences[CLAIM_KIND_COUNT] = {
    [CLAIM_WAITS_FOR_MESSAGE] = {say_waits_for_message},
    [CLAIM_WAITS_FOR_RECEIVE] = {say_waits_for_receive},
    [CLAIM_WAITS_IN_COLLECTIVE] = {say_waits_in_collective},
    [CLAIM_WAITS_FOR_LEADER] = {say_waits_for_leader},
    [CLAIM_WAITS_FOR_WINDOW_LOCK] = {say_waits_for_window_lock},
    [CLAIM_HOLDS_WINDOW_LOCK] = {say_holds_window_lock},
    [CLAIM_WAITS_FOR_FILE_LOCK] = {say_waits_for_file_lock},
    [CLAIM_HOLDS_FILE_LOCK] = {say_holds_file_lock},
    [CLAIM_OS_WAIT] = {say_os_wait},
    [CLAIM_WAITS_IN_CALL] = {say_waits_in_call},
    [CLAIM_WAITS_BEHIND] = {say_waits_behind},
    [CLAIM_CYCLE] = {say_cycle},
    [CLAIM_UNRECEIVED] = {say_unreceived},
    [CLAIM_TAKEN] = {say_taken},
    [CLAIM_UNSTARTED] = {say_unstarted},
    [CLAIM_UNDELIVERED] = {say_undelivered},
    [CLAIM_HOSTS] = {say_hosts},
    [CLAIM_TRUNCATED] = {say_truncated},
    [CLAIM_CALLED] = {say_called, true},
    [CLAIM_PASSES] = {say_passes},
    [CLAIM_EXPECTS] = {say_expects},
    [CLAIM_CALL_COUNT] = {say_call_count, true},
    [CLAIM_CONCURRENT] = {say_concurrent},
    [CLAIM_NULL_BUFFER] = {say_null_buffer},
    [CLAIM_SHARED_REQUEST] = {say_shared_request},
    [CLAIM_LOST_PROBE] = {say_lost_probe},
    [CLAIM_HOLDS_HANDLES] = {say_holds_handles},
    [CLAIM_FINALIZED] = {say_finalized},
    [CLAIM_UNCAUGHT_EXCEPTION] = {say_exception},
    [CLAIM_HANDLES_EXCEPTION] = {say_exception},
    [CLAIM_COLLECTS_GARBAGE] = {say_collects_garbage},
    [CLAIM_WAITS_FOR_RANKS] = {say_waits_by_stack},
    [CLAIM_WAITS_FOR_GPU] = {say_waits_by_stack},
    [CLAIM_GAVE_UP] = {say_gave_up},
    [CLAIM_ABSENT] = {say_absent},
    [CLAIM_OUTSIDE_MPI] = {say_outside_mpi},
    [CLAIM_LOCATED] = {say_located, true},
    [CLAIM_STOPPED] = {say_stopped},
    [CLAIM_SAME_HOST] = {say_same_host},
    [CLAIM_SILENT] = {say_silent},
    [CLAIM_PROGRESSES] = {say_progresses},
    [CLAIM_LOOPS] = {say_loops, true},
    [CLAIM_INCOMPLETE_RECORD] = {say_incomplete_record},
};

static bool continues(const struct claim *first, const struct claim *next) {
    return sentences[first->kind].joins && next->kind == first->kind &&
           (first->kind != CLAIM_CALLED || next->number.value == first->number.value);
}

// A cause beside a certain one has no part in the verdict's own confidence, so it states its own.
static void write_cause(const struct report *report, const struct cause *cause,
                        struct buffer *out) {
    const struct claim *end = cause->claims.items + cause->claims.count;
    bool is_first = cause == report->causes.items;
    size_t start = out->size;
    if (cause->kind == CAUSE_DEADLOCK || cause->kind == CAUSE_INNER_DEADLOCK)
        buffer_format(out, "%s: ",
                      !cause->certain ? (is_first ? "Apparent deadlock" : "Another, apparently")
                      : is_first      ? "Deadlock"
                                      : "Also a deadlock");
    else if (!is_first)
        buffer_add(out, "Also: ");
    size_t after_colon = out->size > start ? out->size : SIZE_MAX;
    for (const struct claim *claim = cause->claims.items; claim != end;) {
        struct sentence sentence = {report, cause, claim, claim + 1, out};
        while (sentence.end < end && continues(claim, sentence.end))
            sentence.end++;
        buffer_add(out, claim == cause->claims.items ? "" : " ");
        sentences[claim->kind].say(&sentence);
        claim = sentence.end;
    }
    if (after_colon < out->size)
        out->data[after_colon] = (char)tolower((unsigned char)out->data[after_colon]);
    if (cause->doubt && !cause->certain && report->certain)
        buffer_format(out, " (A guess: %s.)", cause->doubt);
}

void causes_write(const struct report *report, const char *separator, struct buffer *out) {
    buffer_add(out, "");
    ARRAY_EACH (cause, report->causes) {
        buffer_add(out, cause == report->causes.items ? "" : separator);
        write_cause(report, cause, out);
    }
}
