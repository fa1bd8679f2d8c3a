// Compares what each member gives another in a collective with what that one takes from it.
#include "tree-merge/analysis/mpi/collectives.h"

struct amount {
    uint32_t giver, taker; // the peer's is RANK_LIMIT for a rank's usual amount
    uint64_t bytes;
};
typedef ARRAY(struct amount) amount_list;

struct comparison {
    const struct report *report;
    uint64_t comm, number;
    amount_list given, taken;
    ARRAY(struct disagreement {
        struct amount given;
        uint64_t taken;
    })
    found;
};

static int order_amounts(const void *left, const void *right) {
    const struct amount *a = left, *b = right;
    return a->giver != b->giver ? ORDER(a->giver, b->giver) : ORDER(a->taker, b->taker);
}

static amount_list list_amounts(const struct comparison *comparison, enum record_kind kind) {
    amount_list amounts = {0};
    RECORDS_EACH (record, &comparison->report->records, kind, comparison->comm)
        RANKSET_EACH (rank, record->number == comparison->number ? record->ranks : NULL) {
            uint32_t peer = MIN(record_peer(record, rank), RANK_LIMIT);
            *ARRAY_ADD(amounts) = kind == RECORD_GIVES ? (struct amount){rank, peer, record->bytes}
                                                       : (struct amount){peer, rank, record->bytes};
        }
    ARRAY_SORT(amounts, order_amounts);
    return amounts;
}

static const struct amount *look_up(amount_list amounts, uint32_t giver, uint32_t taker) {
    return amounts.count ? bsearch(&(struct amount){giver, taker}, amounts.items, amounts.count,
                                   sizeof *amounts.items, order_amounts)
                         : NULL;
}

enum { FOUND_LIMIT = 64 };

// A rank may pass its own part in place.
static void compare_pair(struct comparison *comparison, uint32_t giver, uint32_t taker) {
    const struct amount *given = look_up(comparison->given, giver, taker),
                        *taken = look_up(comparison->taken, giver, taker);
    given = given ? given : look_up(comparison->given, giver, RANK_LIMIT);
    taken = taken ? taken : look_up(comparison->taken, RANK_LIMIT, taker);
    if (giver != taker && MAX(giver, taker) < comparison->report->size && given && taken &&
        given->bytes != taken->bytes && comparison->found.count < FOUND_LIMIT)
        *ARRAY_ADD(comparison->found) =
            (struct disagreement){{giver, taker, given->bytes}, taken->bytes};
}

// Usual amounts are compared with those of a few ranks only, or the work would be quadratic.
static void compare_usual(struct comparison *comparison, const struct amount *own, bool gives) {
    enum { SAMPLED = 8 };
    amount_list others = gives ? comparison->taken : comparison->given;
    unsigned sampled = 0;
    for (size_t i = others.count; i-- && sampled < SAMPLED;) {
        const struct amount *other = &others.items[i];
        if ((gives ? other->giver : other->taker) != RANK_LIMIT)
            continue;
        sampled++;
        uint32_t giver = gives ? own->giver : other->giver,
                 taker = gives ? other->taker : own->taker;
        if (other->bytes != own->bytes && !look_up(comparison->given, giver, taker) &&
            !look_up(comparison->taken, giver, taker))
            compare_pair(comparison, giver, taker);
    }
}

static void compare_all(struct comparison *comparison) {
    ARRAY_EACH (given, comparison->given)
        if (given->taker == RANK_LIMIT)
            compare_usual(comparison, given, true);
        else
            compare_pair(comparison, given->giver, given->taker);
    ARRAY_EACH (taken, comparison->taken)
        if (taken->giver != RANK_LIMIT && !look_up(comparison->given, taken->giver, taken->taker))
            compare_pair(comparison, taken->giver, taken->taker);
    bool is_explained = comparison->found.count > 0;
    ARRAY_EACH (taken, comparison->taken)
        if (taken->giver == RANK_LIMIT && !is_explained)
            compare_usual(comparison, taken, false);
}

static void claim_amount(const struct comparison *comparison, enum claim_kind kind, uint32_t rank,
                         uint32_t peer, uint64_t bytes, struct cause *cause) {
    struct claim *claim = cause_add_claim(
        cause, (struct claim){kind, rankset_range(rank, rank + 1), rankset_range(peer, peer + 1),
                              .comm = comparison->comm, .number = CLAIMED(comparison->number),
                              .bytes = CLAIMED(bytes)});
    RECORDS_EACH (record, &comparison->report->records, RECORD_COLLECTIVE, comparison->comm)
        if (record->number == comparison->number && rankset_has(record->ranks, rank))
            claim->call = (struct claimed_call){record->call, record->site, record->function};
}

// One rank that disagrees with several others is the one that is wrong.
static void blame(const struct comparison *comparison, struct cause *cause) {
    AUTO_RANKSET rankset *common = NULL;
    ARRAY_EACH (each, comparison->found) {
        AUTO_RANKSET rankset *pair = rankset_range(each->given.giver, each->given.giver + 1);
        rankset_add(&pair, each->given.taker);
        rankset_join(&cause->suspects, pair);
        AUTO_RANKSET rankset *before = TAKE(common);
        common = rankset_intersection(each == comparison->found.items ? pair : before, pair);
    }
    if (common) {
        rankset_release(&cause->suspects);
        cause->suspects = TAKE(common);
    }
}

bool peer_amounts_compare(const struct report *report, uint64_t comm, uint64_t number,
                          struct cause *cause) {
    enum { NAMED = 2 };
    struct comparison comparison = {report, comm, number};
    comparison.given = list_amounts(&comparison, RECORD_GIVES);
    comparison.taken = list_amounts(&comparison, RECORD_TAKES);
    compare_all(&comparison);
    blame(&comparison, cause);
    for (size_t i = 0; i < MIN(comparison.found.count, NAMED); i++) {
        const struct disagreement *each = &comparison.found.items[i];
        struct amount given = each->given;
        claim_amount(&comparison, CLAIM_PASSES, given.giver, given.taker, given.bytes, cause);
        claim_amount(&comparison, CLAIM_EXPECTS, given.taker, given.giver, each->taken, cause);
    }
    free(comparison.given.items);
    free(comparison.taken.items);
    free(comparison.found.items);
    return comparison.found.count > 0;
}
