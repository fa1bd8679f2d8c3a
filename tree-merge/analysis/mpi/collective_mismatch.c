// Finds members that disagree on which collective to call, or on its arguments.
#include "tree-merge/analysis/mpi/collectives.h"

// What members may disagree on, the gravest first.
enum aspect { ASPECT_CALL, ASPECT_ROOT, ASPECT_SIZE, ASPECT_TYPE, ASPECT_OPERATION, ASPECT_COUNT };

// The records of one collective.
struct calls {
    const struct comm_record *begin, *end;
};
#define CALLS_EACH(record, calls) \
    for (const struct comm_record *(record) = (calls).begin; (record) != (calls).end; (record)++)

// Raw bytes go with any type, and what has no name cannot be compared.
static bool names_differ(const char *a, const char *b) {
    return a && b && a != b && !text_among(a, "MPI_BYTE MPI_PACKED") &&
           !text_among(b, "MPI_BYTE MPI_PACKED");
}

// Libraries let members read or write a file together, whether or not they name an offset.
static bool calls_differ(const char *a, const char *b) {
    static const char *const alike[] = {
        "MPI_File_read_all* MPI_File_read_at_all*", "MPI_File_write_all* MPI_File_write_at_all*",
        "MPI_File_iread_all MPI_File_iread_at_all", "MPI_File_iwrite_all MPI_File_iwrite_at_all"};
    for (size_t i = 0; a != b && a && b && i < COUNT_OF(alike); i++)
        if (text_among(a, alike[i]) && text_among(b, alike[i]))
            return false;
    return a != b;
}

static bool differ(const struct comm_record *a, const struct comm_record *b, enum aspect aspect) {
    switch (aspect) {
    case ASPECT_CALL:
        return calls_differ(a->call, b->call);
    case ASPECT_ROOT:
        return record_peer(a, 0) != record_peer(b, 0);
    case ASPECT_SIZE:
        return a->bytes != b->bytes || a->other_bytes != b->other_bytes ||
               a->lopsided != b->lopsided;
    case ASPECT_TYPE:
        return names_differ(a->datatype, b->datatype);
    default:
        return names_differ(a->operation, b->operation);
    }
}

// ASPECT_COUNT if they agree.
static enum aspect first_difference(struct calls calls) {
    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        CALLS_EACH (record, calls)
            if (differ(calls.begin, record, aspect) || (aspect == ASPECT_SIZE && record->lopsided))
                return aspect;
    return ASPECT_COUNT;
}

// The ranks that agree with each other.
struct party {
    const struct comm_record *record;
    rankset *ranks;
};
typedef ARRAY(struct party) party_list;

static void parties_release(party_list *parties) {
    ARRAY_EACH (party, *parties)
        rankset_release(&party->ranks);
    free(parties->items);
}

static int order_parties(const void *left, const void *right) {
    const struct party *a = left, *b = right;
    int order = ORDER(rankset_count(a->ranks), rankset_count(b->ranks));
    return order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
}

// The smallest first. With `by_site`, ranks that agree but came from different lines are apart.
static party_list find_parties(struct calls calls, enum aspect aspect, bool by_site) {
    enum { PARTY_LIMIT = 1024 };
    party_list parties = {0};
    CALLS_EACH (record, calls) {
        struct party *own = NULL;
        ARRAY_EACH (party, parties)
            if (!differ(party->record, record, aspect) &&
                (!by_site ||
                 (party->record->site == record->site && party->record->count == record->count &&
                  party->record->datatype == record->datatype) ||
                 (party->record->site == record->site && aspect <= ASPECT_ROOT)))
                own = party;
        if (!own && parties.count == PARTY_LIMIT)
            continue;
        own = own ? own : ARRAY_ADD(parties);
        own->record = own->record ? own->record : record;
        rankset_join(&own->ranks, record->ranks);
    }
    ARRAY_SORT(parties, order_parties);
    return parties;
}

static void claim_party(const struct party *party, enum aspect aspect, struct cause *cause) {
    const struct comm_record *record = party->record;
    struct claim *claim = cause_add_claim(
        cause, (struct claim){CLAIM_CALLED, rankset_share(party->ranks),
                              .call = {record->call, record->site, record->function},
                              .comm = record->comm, .number = CLAIMED(record->number)});
    if (aspect == ASPECT_ROOT && record->form == PEER_RANK)
        claim->root = CLAIMED(record->peer);
    if (aspect == ASPECT_SIZE || aspect == ASPECT_TYPE) {
        claim->count = CLAIMED(record->count);
        claim->datatype = record->datatype;
        claim->bytes = CLAIMED(record->bytes);
    }
    if (aspect == ASPECT_SIZE && record->lopsided)
        claim->other_bytes = CLAIMED(record->other_bytes);
    if (aspect == ASPECT_OPERATION)
        claim->operation = record->operation;
}

// The suspects come first, and the largest party last.
static void claim_calls(struct calls calls, enum aspect aspect, struct cause *cause) {
    enum { NAMED = 4 };
    AUTO(parties_release) party_list parties = find_parties(calls, aspect, true);
    const struct party *last = NULL;
    for (int is_suspect = 1; is_suspect >= 0; is_suspect--)
        ARRAY_EACH (party, parties) {
            if (rankset_meets(party->ranks, cause->suspects) != is_suspect)
                continue;
            if (last && cause->claims.count < NAMED - 1)
                claim_party(last, aspect, cause);
            last = party;
        }
    if (last)
        claim_party(last, aspect, cause);
}

// Members that are still at work side with the collective rather than with MPI_Finalize.
static bool blame_early_finish(party_list parties, uint32_t size, struct cause *cause) {
    ARRAY_EACH (party, parties)
        if (parties.count == 2 && record_is_finalize(party->record) &&
            2 * rankset_count(party->ranks) < size)
            cause->suspects = rankset_share(party->ranks);
    return cause->suspects != NULL;
}

// The minority is to blame; without one, all are. Members that have not got there may yet tip it.
static void blame_minority(party_list parties, uint32_t size, struct cause *cause) {
    uint32_t most = rankset_count(parties.items[parties.count - 1].ranks), present = 0;
    uint32_t second =
        parties.count > 1 ? rankset_count(parties.items[parties.count - 2].ranks) : most;
    ARRAY_EACH (party, parties) {
        present += rankset_count(party->ranks);
        if (most == second || rankset_count(party->ranks) < most)
            rankset_join(&cause->suspects, party->ranks);
    }
    if (present < size && second + size - present >= most)
        cause->doubt = "too few ranks have got there to tell who is wrong";
}

// A rank that gives and takes different amounts is wrong whatever the others pass.
static bool blame_lopsided(party_list parties, struct cause *cause) {
    bool agree_otherwise = true;
    ARRAY_EACH (party, parties)
        agree_otherwise &= party->record->bytes == parties.items[0].record->bytes;
    ARRAY_EACH (party, parties)
        if (agree_otherwise && party->record->lopsided)
            rankset_join(&cause->suspects, party->ranks);
    return cause->suspects != NULL;
}

static void explain(const struct report *report, struct calls calls, enum aspect aspect,
                    struct cause *cause) {
    AUTO(parties_release) party_list parties = find_parties(calls, aspect, false);
    uint32_t size;
    rankset *members = records_members(&report->records, calls.begin->comm, &size);
    rankset_release(&members);
    if (!(aspect == ASPECT_CALL && blame_early_finish(parties, size, cause)) &&
        !(aspect == ASPECT_SIZE && blame_lopsided(parties, cause)))
        blame_minority(parties, size, cause);
    claim_calls(calls, aspect, cause);
    if (parties.count == 2)
        divergence_explain(report, calls.begin->comm, parties.items[0].ranks,
                           parties.items[1].ranks, cause);
}

// A collective that is still on record.
struct past {
    struct calls calls;
    enum aspect aspect;
    rankset *waiters;
    bool is_full; // all members have reached it
};
typedef ARRAY(struct past) past_list;

static void pasts_release(past_list *pasts) {
    ARRAY_EACH (past, *pasts)
        rankset_release(&past->waiters);
    free(pasts->items);
}

static past_list list_pasts(const struct report *report, uint64_t comm) {
    past_list pasts = {0};
    RECORDS_EACH (record, &report->records, RECORD_COLLECTIVE, comm) {
        if (!pasts.count || record[-1].number != record->number)
            ARRAY_ADD(pasts)->calls.begin = record;
        pasts.items[pasts.count - 1].calls.end = record + 1;
    }
    ARRAY_EACH (past, pasts) {
        uint64_t number = past->calls.begin->number;
        past->aspect = first_difference(past->calls);
        past->waiters = collective_waiters(report, comm, number);
        if (!past->waiters)
            continue;
        AUTO(collective_release) struct collective now = collective_find(report, comm, number);
        past->is_full = !now.absent && collective_has_all_members(&now);
    }
    return pasts;
}

// Where all aspects agree, only the amounts for each peer can differ.
static bool is_grave(const struct past *mismatch) {
    return mismatch->aspect <= ASPECT_SIZE || mismatch->aspect == ASPECT_COUNT;
}

// Some members have taken it for the last collective, and others have not.
static bool has_parted(const struct past *mismatch) {
    CALLS_EACH (record, mismatch->calls)
        if (mismatch->aspect == ASPECT_CALL && record->call &&
            text_among(record->call, "MPI_Win_free MPI_File_close MPI_Finalize"))
            return true;
    return false;
}

// A mismatch holds up those that wait in it. It may also have left messages behind that hold up a
// later collective, unless that one lacks members anyway.
static bool is_held_by(const struct past *later, const struct past *mismatch) {
    if (!later->waiters)
        return false;
    if (later == mismatch)
        return is_grave(mismatch) || later->is_full;
    return later->aspect <= ASPECT_ROOT
               ? mismatch->aspect <= ASPECT_ROOT
               : is_grave(mismatch) && (later->is_full || has_parted(mismatch));
}

static rankset *held_by(past_list pasts, const struct past *mismatch) {
    rankset *held = NULL;
    for (const struct past *later = mismatch; later < pasts.items + pasts.count; later++)
        if (is_held_by(later, mismatch))
            rankset_join(&held, later->waiters);
    return held;
}

static bool may_take_long(const struct past *past) {
    enum { QUICK_BYTES = 256 << 20 };
    double bytes = 0;
    CALLS_EACH (record, past->calls)
        bytes += (double)record->bytes * rankset_count(record->ranks);
    return bytes > QUICK_BYTES;
}

static enum mismatch rate(past_list pasts, const struct past *mismatch) {
    for (const struct past *later = mismatch; later < pasts.items + pasts.count; later++)
        if (later->aspect <= ASPECT_ROOT && is_held_by(later, mismatch))
            return MISMATCH_FATAL;
    bool holds_now = is_grave(mismatch) && mismatch->waiters && !may_take_long(mismatch);
    return holds_now || has_parted(mismatch) ? MISMATCH_GRAVE : MISMATCH_MILD;
}

// The earliest counts, since a small broadcast lets its root run on into the next collective. But a
// type or an operation is blamed only if nothing graver is wrong.
enum mismatch collective_mismatch_find(const struct report *report, uint64_t comm,
                                       struct cause *cause, rankset **held) {
    AUTO(pasts_release) past_list pasts = list_pasts(report, comm);
    for (int only_grave = 1; only_grave >= 0; only_grave--)
        ARRAY_EACH (past, pasts) {
            AUTO_RANKSET rankset *waiters = held_by(pasts, past);
            if (!waiters)
                continue;
            if (past->aspect < ASPECT_COUNT && (past->aspect <= ASPECT_SIZE) == only_grave)
                explain(report, past->calls, past->aspect, cause);
            else if (past->aspect <= ASPECT_SIZE ||
                     !peer_amounts_compare(report, comm, past->calls.begin->number, cause))
                continue;
            cause->kind = CAUSE_COLLECTIVE_MISMATCH;
            rankset_join(held, waiters);
            return rate(pasts, past);
        }
    return MISMATCH_NONE;
}
