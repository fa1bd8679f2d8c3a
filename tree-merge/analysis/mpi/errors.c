#include "tree-merge/analysis/mpi/errors.h"

#include "tree-merge/analysis/mpi/collectives.h"
#include "tree-merge/analysis/mpi/matching.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"

bool concurrent_collectives_find(const struct report *report, uint64_t comm, struct cause *cause) {
    enum { NAMED = 2 };
    RECORDS_EACH (record, &report->records, RECORD_CONCURRENT, comm) {
        cause->kind = CAUSE_CONCURRENT_COLLECTIVES;
        rankset_join(&cause->suspects, record->ranks);
        if (cause->claims.count < NAMED)
            cause_add_claim(cause,
                            (struct claim){CLAIM_CONCURRENT, rankset_share(record->ranks),
                                           .call = {record->call, record->site, record->function},
                                           .started = {record->started.name, record->started.site},
                                           .comm = comm});
    }
    return cause->suspects != NULL;
}

// The rank that has failed, in a call of MPI's.
struct error_site {
    const struct report *report;
    const struct failure *failure;
    uint32_t rank;
    const struct frame *call;
};

static bool explain_collective(const struct error_site *site, struct cause *cause) {
    ARRAY_EACH (join, site->report->records) {
        AUTO_RANKSET rankset *held = NULL;
        if (join->kind != RECORD_JOIN || !rankset_has(join->ranks, site->rank))
            continue;
        if (concurrent_collectives_find(site->report, join->comm, cause))
            return true;
        if (collective_mismatch_find(site->report, join->comm, cause, &held) &&
            rankset_has(held, site->rank))
            return true;
        cause_release(cause);
    }
    return false;
}

// Whether most ranks that have lately sent from the same line to this one have sent what fits.
static bool is_odd_sender(const struct error_site *site, const struct comm_record *message,
                          uint64_t room) {
    AUTO_RANKSET rankset *fitting = NULL;
    AUTO_RANKSET rankset *longer = NULL;
    RECORDS_EACH (recent, &site->report->records, RECORD_RECENT, message->comm)
        RANKSET_EACH (rank, recent->call == message->call && recent->site == message->site
                                ? recent->ranks
                                : NULL)
            if (record_peer(recent, rank) == site->rank)
                rankset_add(recent->bytes <= room ? &fitting : &longer, rank);
    rankset_remove(&fitting, longer);
    return rankset_count(fitting) > MAX(rankset_count(longer), 1);
}

static bool explain_truncation(const struct error_site *site, struct cause *cause) {
    AUTO(matching_release) struct matching matching;
    matching_init_for(&matching, site->report, site->rank);
    ENTRIES_EACH (entry, &matching, site->rank) {
        const struct comm_record *receive = entry_record(&matching, entry),
                                 *message = matching_message(&matching, entry);
        if (!message || !message->call || record_is_probe(receive) ||
            message->bytes <= receive->bytes ||
            record_peer(message, site->rank) >= site->report->size)
            continue;
        uint32_t sender = record_peer(message, site->rank);
        uint32_t suspect = is_odd_sender(site, message, receive->bytes) ? sender : site->rank;
        *cause = (struct cause){CAUSE_TRUNCATION, rankset_range(suspect, suspect + 1)};
        cause_add_claim(
            cause, (struct claim){
                       CLAIM_TRUNCATED, rankset_range(sender, sender + 1),
                       rankset_range(site->rank, site->rank + 1),
                       .call = {message->call, message->site, message->function},
                       .started = {receive->started.name ? receive->started.name : receive->call,
                                   receive->started.name ? receive->started.site : receive->site},
                       .comm = message->comm, .tag = CLAIMED(message->tag),
                       .bytes = CLAIMED(message->bytes), .other_bytes = CLAIMED(receive->bytes)});
        return true;
    }
    return false;
}

// Programs may rightly hold many handles, so this counts only if the rank has failed to make one.
static bool explain_exhaustion(const struct error_site *site, struct cause *cause) {
    static const struct {
        enum record_kind kind;
        const char *handles;
        uint64_t fewest; // somewhat below what any library allows
        const char *makers;
    } rows[] = {
        {RECORD_COMMS, "communicators", 1000,
         "MPI_Comm_* MPI_Cart_* MPI_Graph_* MPI_Dist_graph_* MPI_Intercomm_* MPI_Win_* "
         "MPI_File_open"},
        {RECORD_REQUESTS, "requests", 50000, "MPI_*"},
    };
    const char *call = site->call->function ? site->call->function : "";
    call += call[0] == 'P';
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        RECORDS_EACH (record, &site->report->records, rows[i].kind, 0) {
            if (!rankset_has(record->ranks, site->rank) || !text_among(call, rows[i].makers) ||
                record->number < rows[i].fewest)
                continue;
            *cause = (struct cause){CAUSE_EXHAUSTION, rankset_share(site->failure->ranks)};
            cause_add_claim(
                cause,
                (struct claim){CLAIM_HOLDS_HANDLES,
                               rankset_intersection(record->ranks, site->failure->ranks),
                               .call = {record->call, record->site, record->function},
                               .number = CLAIMED(record->number), .count = CLAIMED(record->count),
                               .object = intern(rows[i].handles)});
            return true;
        }
    return false;
}

const struct cause *mpi_error_explain(struct report *report, const struct failure *failure) {
    static bool (*const explainers[])(const struct error_site *, struct cause *) = {
        explain_truncation, explain_collective, explain_exhaustion};
    struct call_site where = call_site_of(&report->tree, failure->node);
    struct error_site site = {report, failure, rankset_first(failure->ranks), where.call};
    struct cause cause = {0};
    int reason = failure->exit_reason.kind;
    bool has_own_reason = reason == REASON_MPI_ABORT || reason == REASON_BEFORE_INIT ||
                          reason == REASON_AFTER_FINALIZE;
    if (!where.in_mpi || !where.call || site.rank >= report->size || has_own_reason)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(explainers); i++)
        if (explainers[i](&site, &cause)) {
            *ARRAY_ADD(report->causes) = cause;
            return &report->causes.items[report->causes.count - 1];
        }
    return NULL;
}
