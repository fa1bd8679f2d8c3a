// A rank's communicators, what it has passed to their collectives, and its locks on windows.
#include "gather/snapshot/recorder/reader.h"
#include "tree-merge/model/intern.h"

// Only the communicators that were used last are reported in full.
enum { DETAILED_COMMS = 4, SHORT_HISTORY = 4 };

static const char *handle_name(const struct recorder_shm *recorder, uint64_t handle) {
    static const char *const names[PREDEFINED_COUNT] = {
#define PREDEFINED(name, ...) "MPI_" #name,
#include "signal-handler/recorder/mpi/predefined.def"
    };
    for (size_t i = 0; handle && i < PREDEFINED_COUNT; i++)
        if (recorder->predefined[i] == handle)
            return intern(names[i]);
    return NULL;
}

static void add_collective(struct recorder_reader *reader, const struct comm_info *comm,
                           uint64_t number) {
    struct past_collective entry = comm->history[number % HISTORY_SIZE];
    bool has_root = (uint32_t)entry.root < reader->job_size;
    struct comm_record record = {.kind = RECORD_COLLECTIVE,
                                 .comm = comm->id,
                                 .number = number,
                                 .form = has_root ? PEER_RANK : PEER_NONE,
                                 .peer = has_root ? entry.root : 0,
                                 .count = entry.count,
                                 .bytes = entry.bytes,
                                 .datatype = handle_name(reader->recorder, entry.datatype),
                                 .operation = handle_name(reader->recorder, entry.operation),
                                 .lopsided = entry.other_bytes != entry.bytes};
    record.other_bytes = record.lopsided ? entry.other_bytes : 0;
    reader_set_call(reader, &record, entry.key);
    reader_add(reader, &record);
}

// One line may have several addresses. Counts that do not add up to the total are of no use.
static void add_call_counts(struct recorder_reader *reader, const struct comm_info *comm,
                            uint64_t total) {
    const struct recorder_shm *recorder = reader->recorder;
    record_list counts = {0};
    for (size_t i = 0; i < COUNT_OF(recorder->collective_sites); i++) {
        struct collective_site site = recorder->collective_sites[i];
        if (!site.key || site.comm_id != (uint32_t)comm->id)
            continue;
        struct comm_record record = {RECORD_CALL_COUNT, .comm = comm->id, .number = site.first};
        struct comm_record *same = NULL;
        reader_set_call(reader, &record, site.key);
        ARRAY_EACH (earlier, counts)
            if (earlier->call == record.call && earlier->site == record.site)
                same = earlier;
        if (!same)
            *(same = ARRAY_ADD(counts)) = record;
        same->count += site.count;
        same->number = MIN(same->number, site.first);
        total -= site.count;
    }
    ARRAY_EACH (record, counts)
        if (!total)
            reader_add(reader, record);
    free(counts.items);
}

static uint64_t run_length(const struct amount_run *run) {
    return run->first < 0 || run->last < run->first ? 0 : (uint64_t)run->last - run->first + 1;
}

// The amount that most members get. Those without a run get none.
static uint64_t usual_amount(const struct amount_list *list, uint32_t members) {
    uint64_t usual = 0, most = members;
    for (uint32_t i = 0; i < list->count; i++)
        most -= list->runs[i].bytes ? MIN(most, run_length(&list->runs[i])) : 0;
    for (uint32_t i = 0; i < list->count; i++) {
        uint64_t count = 0;
        for (uint32_t j = 0; j < list->count; j++)
            count += list->runs[j].bytes == list->runs[i].bytes ? run_length(&list->runs[j]) : 0;
        if (count > most) {
            most = count;
            usual = list->runs[i].bytes;
        }
    }
    return usual;
}

// A rank may be a neighbour twice.
static void add_amount(record_list *amounts, const struct comm_record *record) {
    ARRAY_EACH (earlier, *amounts)
        if (earlier->form == record->form && earlier->peer == record->peer) {
            earlier->bytes += record->bytes;
            return;
        }
    *ARRAY_ADD(*amounts) = *record;
}

// Returns false if there are too many unusual amounts, or their peers are not known.
static bool list_amounts(const struct recorder_reader *reader, const struct comm_info *comm,
                         const struct amount_list *list, struct comm_record record,
                         bool only_neighbours, record_list *amounts) {
    bool covers_all =
        list->count && list->runs[0].first == 0 &&
        run_length(&(struct amount_run){0, list->runs[list->count - 1].last}) == comm->size;
    uint64_t usual = covers_all ? usual_amount(list, comm->size) : 0;
    record.form = PEER_ANY;
    record.bytes = usual;
    if (!only_neighbours)
        *ARRAY_ADD(*amounts) = record;
    for (const struct amount_run *run = list->runs; run < list->runs + list->count; run++) {
        if (!only_neighbours && run->bytes == usual)
            continue;
        if (run_length(run) + amounts->count > AMOUNT_RUN_LIMIT)
            return false;
        for (uint32_t i = 0; i < run_length(run); i++) {
            int32_t peer = reader_world_rank(reader, comm, run->first + (int32_t)i);
            if (peer == NO_RANK)
                return false;
            reader_set_peer(reader, &record, peer);
            record.bytes = run->bytes;
            add_amount(amounts, &record);
        }
    }
    return true;
}

static void add_peer_amounts(struct recorder_reader *reader, const struct comm_info *comm,
                             const struct peer_amounts *shared) {
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct amount_list list = shared->sides[side];
        struct comm_record record = {side == SIDE_GIVEN ? RECORD_GIVES : RECORD_TAKES,
                                     .comm = comm->id, .number = shared->number};
        record_list amounts = {0};
        if (list.count <= AMOUNT_RUN_LIMIT &&
            list_amounts(reader, comm, &list, record, shared_flag(&shared->only_neighbours),
                         &amounts))
            ARRAY_EACH (amount, amounts)
                reader_add(reader, amount);
        free(amounts.items);
    }
}

static void add_concurrent(struct recorder_reader *reader, const struct comm_info *comm) {
    struct comm_record first, second = {.kind = RECORD_CONCURRENT, .comm = comm->id};
    reader_set_call(reader, &first, comm->concurrent[0]);
    reader_set_call(reader, &second, comm->concurrent[1]);
    second.started.name = first.call;
    second.started.site = first.site;
    reader_add(reader, &second);
}

static void add_comm(struct recorder_reader *reader, const struct comm_info *comm, bool in_full) {
    uint64_t count = SHARED_VALUE(comm->collectives);
    struct comm_record member = {.kind = RECORD_MEMBER,
                                 .comm = comm->id,
                                 .parent = comm->parent_id,
                                 .number = comm->size,
                                 .inter = shared_flag(&comm->is_inter),
                                 .name = intern_format("%.*s", (int)sizeof comm->name, comm->name)};
    if (comm->made_by)
        reader_set_call(reader, &member, comm->made_by);
    reader_add(reader, &member);
    for (uint64_t age = 0; age < MIN(count, in_full ? HISTORY_SIZE : SHORT_HISTORY); age++)
        add_collective(reader, comm, count - age);
    if (in_full)
        add_call_counts(reader, comm, count);
    for (size_t i = 0; in_full && i < AMOUNTS_KEPT; i++)
        if (reader->recorder->amounts[i].comm_id == comm->id)
            add_peer_amounts(reader, comm, &reader->recorder->amounts[i]);
    if (comm->concurrent[1])
        add_concurrent(reader, comm);
}

static bool was_used_lately(const struct comm_info *comm, const struct comm_info *all,
                            uint32_t count) {
    unsigned later = 0;
    for (uint32_t i = 0; i < count; i++)
        later += all[i].size > 1 && all[i].used_at > comm->used_at;
    return later < DETAILED_COMMS;
}

static void add_window_locks(struct recorder_reader *reader) {
    for (size_t i = 0; i < WINDOW_LOCK_LIMIT; i++) {
        const struct window_lock *lock = &reader->recorder->window_locks[i];
        uint16_t window = SHARED_VALUE(lock->comm);
        if (!lock->key || window >= COMM_LIMIT)
            continue;
        struct comm_record record = {.kind = RECORD_WINDOW_LOCK,
                                     .comm = reader->recorder->comms[window].id,
                                     .exclusive = shared_flag(&lock->exclusive)};
        reader_set_call(reader, &record, lock->key);
        reader_set_peer(reader, &record, SHARED_VALUE(lock->target));
        reader_add(reader, &record);
    }
}

void reader_add_comms(struct recorder_reader *reader) {
    const struct comm_info *comms = reader->recorder->comms;
    uint32_t count = shared_count(&reader->recorder->comms_used, COMM_LIMIT);
    for (const struct comm_info *comm = comms; comm < comms + count; comm++)
        if (comm->size > 1)
            add_comm(reader, comm, comm == comms || was_used_lately(comm, comms, count));
    add_window_locks(reader);
}
