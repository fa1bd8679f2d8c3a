#include "gather/snapshot/recorder_mpi.h"

#include "tree-merge/model/intern.h"

enum { RECENT_JOB_LIMIT = 4096 }; // larger jobs report no recent calls

_Static_assert((int)WORLD_ID == FACT_WORLD && (int)ANY_TAG == FACT_ANY_TAG,
               "facts use the records' numbers");

struct reader {
    struct fact_builder *builder;
    struct sampled_rank *rank;
    const struct records *records;
    uint32_t job_size;
};

const char *record_call_name(unsigned call) {
    static const char *const names[CALL_COUNT] = {
#define CALL(name, ...) [CALL_##name] = "MPI_" #name,
#define SIZED CALL
#include "signal-handler/recorder/mpi/calls.def"
    };
    return intern(call && call < CALL_COUNT ? names[call] : "MPI");
}

const char *record_site_name(struct address_space *space, uint64_t address) {
    struct site *site = address ? address_space_site(space, address - 1) : NULL;
    const frame_list *frames = site && site->binary->kind == KIND_USER ? site_frames(site) : NULL;
    if (!frames)
        return NULL;
    struct frame frame = frames->items[frames->count - 1];
    struct frame function = frame_function(frame);
    return intern(frame.line ? frame_place(&frame).text : frame_name(&function).text);
}

static void add(const struct reader *reader, struct fact fact) {
    fact_builder_add(reader->builder, &fact, reader->rank->target.rank);
}

static const char *site_of(const struct reader *reader, uint64_t address) {
    return record_site_name(&reader->rank->space, address);
}

static struct fact describe(const struct reader *reader, const struct operation *operation) {
    static const enum fact_kind kinds[] = {[OPERATION_LOCAL] = FACT_OPAQUE,
                                           [OPERATION_SEND] = FACT_SEND,
                                           [OPERATION_RECEIVE] = FACT_RECEIVE,
                                           [OPERATION_COLLECTIVE] = FACT_JOIN,
                                           [OPERATION_TARGET] = FACT_TARGET};
    struct fact fact = {.kind = FACT_OPAQUE};
    if (operation->kind >= COUNT_OF(kinds) || operation->group >= GROUP_LIMIT)
        return fact;
    fact = (struct fact){.kind = kinds[operation->kind],
                         .group = reader->records->groups[operation->group].id,
                         .number = operation->number,
                         .tag = operation->tag,
                         .bytes = operation->bytes,
                         .unposted = operation->unposted};
    if (fact.kind != FACT_JOIN && operation->peer == ANY_RANK)
        fact.form = PEER_ANY;
    else if (fact.kind != FACT_JOIN && (uint32_t)operation->peer < reader->job_size)
        fact_set_peer(&fact, reader->rank->target.rank, operation->peer);
    return fact;
}

static bool is_pending(const struct records *records, uint32_t at) {
    return at < REQUEST_LIMIT && records->request_keys[at] &&
           !(records->requests[at].state & REQUEST_IDLE);
}

// Whether the rank has a receive from the same peer that `lane` does not wait for.
static bool is_crowded(const struct records *records, const struct lane *lane,
                       const struct operation *receive) {
    for (uint32_t at = 0; at < REQUEST_LIMIT; at++) {
        const struct operation *other = &records->requests[at];
        bool rival = is_pending(records, at) && other->kind == OPERATION_RECEIVE &&
                     other->peer == receive->peer;
        for (uint32_t i = 0; rival && lane && i < MIN(lane->awaited_count, AWAITED_LIMIT); i++)
            rival = lane->awaited[i] != at;
        if (rival)
            return true;
    }
    return false;
}

// `manner` has the call that the rank is in, and how it waits there.
static void add_wait(const struct reader *reader, const struct lane *lane,
                     const struct operation *operation, struct fact manner) {
    struct fact fact = describe(reader, operation);
    fact.call = manner.call;
    fact.site = manner.site;
    fact.any = manner.any;
    fact.polls = manner.polls;
    fact.crowded = lane && !manner.any && fact.kind == FACT_RECEIVE &&
                   is_crowded(reader->records, lane, operation);
    add(reader, fact);
}

static void add_awaited(const struct reader *reader, const struct lane *lane, struct fact manner) {
    const struct records *records = reader->records;
    bool added = false;
    for (uint32_t i = 0; i < MIN(lane->awaited_count, AWAITED_LIMIT); i++) {
        uint16_t at = lane->awaited[i];
        if (is_pending(records, at) && records->requests[at].kind != OPERATION_LOCAL) {
            add_wait(reader, lane, &records->requests[at], manner);
            added = true;
        }
    }
    if (!added || lane->awaits_unknown)
        add_wait(reader, NULL, &(struct operation){.group = NO_GROUP}, manner);
}

// A loop may test its requests one by one, so any of them could end it.
static void add_polled(const struct reader *reader, const struct operation *last,
                       struct fact manner) {
    manner.any = manner.polls = true;
    for (uint32_t at = 0; at < REQUEST_LIMIT; at++)
        if (is_pending(reader->records, at))
            add_wait(reader, NULL, &reader->records->requests[at], manner);
    add_wait(reader, NULL, last, manner);
}

// The name comes first: in a polling loop it holds still.
static bool is_poll(const struct lane *lane, const struct operation *newest) {
    return text_among(record_call_name(newest->call),
                      "MPI_Test* MPI_Iprobe MPI_Improbe MPI_Win_test MPI_Request_get_status") ||
           (!lane->frame && lane_has_failed(lane));
}

static void add_lane(const struct reader *reader, const struct lane *lane, bool shares_rank,
                     bool may_be_freed) {
    struct operation now = *lane_newest(lane);
    struct fact manner = {.call = record_call_name(now.call),
                          .site = site_of(reader, now.site),
                          .any = shares_rank || now.kind == OPERATION_WAIT_ANY,
                          .polls = shares_rank || may_be_freed};
    if (is_poll(lane, &now))
        add_polled(reader, &now, manner);
    else if (now.kind == OPERATION_WAIT_ALL || now.kind == OPERATION_WAIT_ANY)
        add_awaited(reader, lane, manner);
    else
        add_wait(reader, NULL, &now, manner);
    if (lane->send.kind == OPERATION_SEND)
        add_wait(reader, NULL, &lane->send, manner);
}

// A thread that sleeps in a signal handler or a callback does not serve the call that it is in.
static bool is_diverted(const struct reader *reader, const struct lane *lane) {
    ARRAY_EACH (thread, reader->rank->threads)
        if (thread->capture.tid == lane->tid)
            return thread->capture.state == 'S' && thread->bearing.in_user_code &&
                   !thread->bearing.in_mpi;
    return false;
}

static bool lane_waits(const struct reader *reader, const struct lane *lane, bool polls) {
    return lane->tid && ((lane->frame && !is_diverted(reader, lane)) ||
                         (polls && is_poll(lane, lane_newest(lane))));
}

// A thread that uses MPI but is doing something else may yet release the ones that wait, unless
// it only waits for them.
static bool has_busy_thread(const struct reader *reader, uint32_t lanes, bool polls) {
    for (const struct lane *lane = reader->records->lanes; lane < reader->records->lanes + lanes;
         lane++)
        ARRAY_EACH (thread, reader->rank->threads)
            if (thread->capture.tid == lane->tid && !lane_waits(reader, lane, polls) &&
                thread->capture.call != SYS_futex && thread->capture.state)
                return true;
    return false;
}

// Any thread of the user's might yet make the call that the others wait for.
static bool has_free_thread(const struct reader *reader) {
    ARRAY_EACH (thread, reader->rank->threads)
        if (reader->records->threaded && thread->bearing.in_user_code && !thread->bearing.in_mpi)
            return true;
    return false;
}

static bool add_waits(const struct reader *reader, bool polls) {
    uint32_t lanes = MIN(reader->records->lanes_used, LANE_LIMIT), waiting = 0;
    for (uint32_t i = 0; i < lanes; i++)
        waiting += lane_waits(reader, &reader->records->lanes[i], polls);
    if (!waiting || (lanes > 1 && has_busy_thread(reader, lanes, polls)))
        return false;
    for (uint32_t i = 0; i < lanes; i++)
        if (lane_waits(reader, &reader->records->lanes[i], polls))
            add_lane(reader, &reader->records->lanes[i], waiting > 1, has_free_thread(reader));
    return true;
}

static void add_recent(const struct reader *reader, const struct lane *lane) {
    uint64_t calls = lane_calls(lane);
    for (uint32_t age = 0; age < MIN(calls, RING_SIZE); age++) {
        const struct operation *operation = &lane->ring[(calls - 1 - age) % RING_SIZE];
        struct fact fact = describe(reader, operation);
        fact.kind = FACT_RECENT;
        fact.number = age;
        fact.call = record_call_name(operation->call);
        fact.site = site_of(reader, operation->site);
        if (operation->call)
            add(reader, fact);
    }
}

static void add_group(const struct reader *reader, const struct group *group) {
    uint64_t count = group->collectives;
    add(reader, (struct fact){.kind = FACT_MEMBER,
                              .group = group->id,
                              .number = group->size,
                              .name = intern_format("%.*s", (int)sizeof group->name, group->name)});
    for (uint64_t number = count; number && number + HISTORY_SIZE > count; number--) {
        __auto_type entry = group->history[number % HISTORY_SIZE];
        add(reader, (struct fact){.kind = FACT_COLLECTIVE,
                                  .group = group->id,
                                  .number = number,
                                  .call = record_call_name(entry.call),
                                  .site = site_of(reader, entry.site),
                                  .form = entry.root >= 0 ? PEER_RANK : PEER_NONE,
                                  .peer = MAX(entry.root, 0)});
    }
}

static void add_tallies(const struct reader *reader, uint32_t at, uint32_t peer) {
    struct fact sent = {.kind = FACT_SENT}, posted = {.kind = FACT_POSTED};
    for (uint32_t i = 0; i < MIN(reader->records->lanes_used, LANE_LIMIT); i++) {
        sent.tally += reader->records->lanes[i].tallies[at].sent;
        posted.tally += reader->records->lanes[i].tallies[at].posted;
    }
    fact_set_peer(&sent, reader->rank->target.rank, peer);
    fact_set_peer(&posted, reader->rank->target.rank, peer);
    if (sent.tally)
        add(reader, sent);
    if (posted.tally)
        add(reader, posted);
}

// MPI_Init and MPI_Finalize are collectives too.
static void add_phase(const struct reader *reader, const char *call, uint64_t group,
                      uint64_t number, bool waits) {
    struct fact fact = {
        .kind = FACT_COLLECTIVE, .group = group, .number = number, .call = intern(call)};
    add(reader, fact);
    fact.kind = FACT_JOIN;
    if (waits)
        add(reader, fact);
}

void record_read(struct report *report, struct fact_builder *builder, struct sampled_rank *rank,
                 bool polls) {
    const struct slot *slot = rank->target.slot;
    enum phase phase = slot ? slot->phase : PHASE_BEFORE_MPI;
    if (!slot || (phase >= PHASE_RUNNING && !slot->records.recording))
        return;
    const struct records *records = &slot->records;
    struct reader reader = {builder, rank, records, slot->launch.size};
    rankset_add(&report->traits[TRAIT_RECORDED], rank->target.rank);
    if (phase < PHASE_RUNNING) {
        add(&reader,
            (struct fact){.kind = FACT_MEMBER, .group = FACT_START, .number = reader.job_size});
        if (phase == PHASE_IN_INIT)
            add_phase(&reader, "MPI_Init", FACT_START, 1, true);
        return;
    }
    if (records->inexact)
        rankset_add(&report->traits[TRAIT_INEXACT], rank->target.rank);
    for (uint32_t i = 0; i < MIN(records->groups_used, GROUP_LIMIT); i++)
        if (records->groups[i].size > 1)
            add_group(&reader, &records->groups[i]);
    for (uint32_t at = 0; at < PEER_LIMIT; at++) {
        uint32_t peer = records->peers[at] - 1;
        if (peer < reader.job_size)
            add_tallies(&reader, at, peer);
    }
    bool waits = add_waits(&reader, polls);
    if (phase >= PHASE_IN_FINALIZE)
        add_phase(&reader, "MPI_Finalize", FACT_WORLD, records->groups[0].collectives + 1,
                  phase == PHASE_IN_FINALIZE && !waits);
    if (reader.job_size <= RECENT_JOB_LIMIT)
        add_recent(&reader, &records->lanes[0]);
}

const char *record_last_call(const struct slot *slot, const struct target *twin, bool *unfinished) {
    const struct lane *lane = &slot->records.lanes[0];
    const struct operation *last = lane_newest(lane);
    AUTO(address_space_release) struct address_space space = {0};
    if (!slot->records.recording || !last->call)
        return NULL;
    *unfinished = lane->frame;
    const char *site = NULL;
    if (twin && address_space_open(&space, twin->pid)) {
        uint64_t address = last->site - slot->entry + twin->slot->entry;
        const struct mapping *program = address_space_mapping(&space, twin->slot->entry);
        if (program && program == address_space_mapping(&space, address))
            site = record_site_name(&space, address);
    }
    return intern_format("%s%s%s", record_call_name(last->call), site ? " at " : "",
                         site ? site : "");
}
