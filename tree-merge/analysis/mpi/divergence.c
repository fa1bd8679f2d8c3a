// Finds the line whose extra or missing collective has put some members out of step, long before
// they hang. Ranks may rightly call one collective from different lines, so a line counts only if
// no other makes up for it.
#include "tree-merge/analysis/mpi/collectives.h"

enum { SIDES = 2 };

// How often the first rank of each side has made a collective from one line.
struct line {
    const struct comm_record *records[SIDES]; // NULL for never
    int64_t surplus;                          // of the first side, as far as both have got
    bool is_explained;
};
typedef ARRAY(struct line) line_list;

static const struct comm_record *any_record(const struct line *line) {
    return line->records[0] ? line->records[0] : line->records[1];
}

static bool is_of_line(const struct comm_record *record, const struct line *line) {
    return record->call == any_record(line)->call && record->site == any_record(line)->site;
}

static struct line *find_line(line_list lines, const struct comm_record *record) {
    ARRAY_EACH (line, lines)
        if (is_of_line(record, line))
            return line;
    return NULL;
}

// Returns how many collectives the rank has made, or 0 if its counts are not on record.
static uint64_t add_counts(const struct report *report, uint64_t comm, uint32_t rank, int side,
                           line_list *lines) {
    uint64_t total = 0;
    RECORDS_EACH (record, &report->records, RECORD_CALL_COUNT, comm) {
        if (!rankset_has(record->ranks, rank))
            continue;
        struct line *line = find_line(*lines, record);
        line = line ? line : ARRAY_ADD(*lines);
        line->records[side] = record;
        line->surplus += (int64_t)(record->count % INT32_MAX) * (side ? -1 : 1);
        total += record->count;
    }
    return total;
}

static const struct comm_record *call_of(const struct report *report, uint64_t comm,
                                         uint64_t number, uint32_t rank) {
    RECORDS_EACH (record, &report->records, RECORD_COLLECTIVE, comm)
        if (record->number == number && rankset_has(record->ranks, rank))
            return record;
    return NULL;
}

// What one side has called from the collective in which they wait onwards, the other may yet call.
static void excuse_latest(const struct report *report, uint64_t comm, uint32_t rank, int side,
                          uint64_t from, line_list lines) {
    RECORDS_EACH (record, &report->records, RECORD_COLLECTIVE, comm) {
        struct line *line = record->number >= from && rankset_has(record->ranks, rank)
                                ? find_line(lines, record)
                                : NULL;
        if (line && (side ? line->surplus < 0 : line->surplus > 0))
            line->surplus += side ? 1 : -1;
    }
}

// Lines that only one side uses, such as a root's own MPI_Bcast, pair up with the other side's.
static void excuse_counterparts(line_list lines) {
    ARRAY_EACH (line, lines) {
        int64_t balance = 0;
        bool is_used[SIDES] = {0};
        ARRAY_EACH (other, lines)
            if (any_record(other)->call == any_record(line)->call &&
                !(other->records[0] && other->records[1])) {
                balance += other->surplus;
                is_used[other->records[1] != NULL] = true;
            }
        bool is_one_sided = !(line->records[0] && line->records[1]);
        line->is_explained = !line->surplus ||
                             (is_one_sided && is_used[0] && is_used[1] && line->surplus != balance);
    }
}

static void claim_count(const struct report *report, const struct line *line, int side,
                        const rankset *ranks, struct cause *cause) {
    const struct comm_record *own = line->records[side], *named = any_record(line);
    AUTO_RANKSET rankset *counted = NULL;
    AUTO_RANKSET rankset *callers = NULL;
    RECORDS_EACH (record, &report->records, RECORD_CALL_COUNT, named->comm) {
        rankset_join(&counted, record->ranks);
        if (is_of_line(record, line))
            rankset_join(&callers, record->ranks);
    }
    rankset_remove(&counted, callers);
    struct claim *claim = cause_add_claim(
        cause,
        (struct claim){CLAIM_CALL_COUNT, rankset_intersection(ranks, own ? own->ranks : counted),
                       .call = {named->call, named->site, named->function}, .comm = named->comm,
                       .count = CLAIMED(own ? own->count : 0)});
    if (own && !line->records[!side])
        claim->number = CLAIMED(own->number);
}

// The first collective on record that only one side made from the line.
static bool claim_first_difference(const struct report *report, const struct line *line,
                                   const rankset *const *sides, uint64_t before,
                                   struct cause *cause) {
    uint64_t comm = any_record(line)->comm;
    RECORDS_EACH (record, &report->records, RECORD_COLLECTIVE, comm) {
        const struct comm_record *calls[SIDES];
        if (record->number >= before || !is_of_line(record, line))
            continue;
        for (int side = 0; side < SIDES; side++)
            calls[side] = call_of(report, comm, record->number, rankset_first(sides[side]));
        if (!calls[0] || !calls[1] || is_of_line(calls[0], line) == is_of_line(calls[1], line))
            continue;
        for (int side = 0; side < SIDES; side++)
            cause_add_claim(
                cause, (struct claim){
                           CLAIM_CALLED, rankset_intersection(sides[side], calls[side]->ranks),
                           .call = {calls[side]->call, calls[side]->site, calls[side]->function},
                           .comm = comm, .number = CLAIMED(record->number)});
        return true;
    }
    return false;
}

// The earliest collective in which a rank of either side waits, or else the first that one of them
// has not reached.
static uint64_t find_present(const struct report *report, uint64_t comm,
                             const rankset *const *sides, uint64_t fewest) {
    uint64_t present = fewest + 1;
    RECORDS_EACH (record, &report->records, RECORD_JOIN, comm)
        if (rankset_meets(record->ranks, sides[0]) || rankset_meets(record->ranks, sides[1]))
            present = MIN(present, record->number);
    return present;
}

void divergence_explain(const struct report *report, uint64_t comm, const rankset *one_side,
                        const rankset *other_side, struct cause *cause) {
    const rankset *sides[SIDES] = {one_side, other_side};
    line_list lines = {0};
    uint64_t fewest = UINT64_MAX - 1;
    for (int side = 0; side < SIDES; side++) {
        uint64_t total = add_counts(report, comm, rankset_first(sides[side]), side, &lines);
        fewest = MIN(fewest, total);
    }
    uint64_t present = find_present(report, comm, sides, fewest);
    for (int side = 0; side < SIDES; side++)
        excuse_latest(report, comm, rankset_first(sides[side]), side, present, lines);
    excuse_counterparts(lines);
    const struct line *first = NULL;
    unsigned unexplained = 0;
    ARRAY_EACH (line, lines) {
        if (line->is_explained || !any_record(line)->site)
            continue;
        unexplained++;
        if (!first || any_record(line)->number < any_record(first)->number)
            first = line;
    }
    enum { MOST_UNEXPLAINED = 4 }; // with more, the sides simply run different code
    if (first && fewest && unexplained <= MOST_UNEXPLAINED) {
        bool is_told = claim_first_difference(report, first, sides, present, cause) &&
                       !(first->records[0] && first->records[1]) && any_record(first)->count == 1;
        for (int side = first->surplus < 0, told = 0; !is_told && told < SIDES; side ^= 1, told++)
            claim_count(report, first, side, sides[side], cause);
    }
    free(lines.items);
}
