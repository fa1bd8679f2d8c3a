#include "gather/snapshot/recorder/reader.h"

#include "tree-merge/model/intern.h"

_Static_assert((int)WORLD_ID == RECORD_WORLD && (int)ANY_TAG == RECORD_ANY_TAG,
               "reports use the recorder's numbers");

const char *recorder_call_name(unsigned call) {
    static const char *const names[CALL_COUNT] = {
        "MPI",
#define CALL(name, ...) [CALL_##name] = "MPI_" #name,
#define SIZED CALL
#include "signal-handler/recorder/mpi/calls.def"
    };
    static const char *interned[CALL_COUNT];
    call = call < CALL_COUNT ? call : CALL_NONE;
    return interned[call] ? interned[call] : (interned[call] = intern(names[call]));
}

static struct named_site name_site(struct address_space *space, uint64_t address) {
    struct pc_info *pc = address ? address_space_pc(space, address - 1) : NULL;
    const frame_list *frames = pc && pc->binary->kind == KIND_USER ? pc_frames(pc) : NULL;
    if (!frames)
        return (struct named_site){address};
    const struct frame *frame = &frames->items[frames->count - 1];
    const char *function = intern(frame_name(frame).text);
    return frame->line ? (struct named_site){address, intern(frame_place(frame).text), function}
                       : (struct named_site){address, function};
}

const char *recorder_site_name(struct address_space *space, uint64_t address) {
    return name_site(space, address).site;
}

void reader_add(struct recorder_reader *reader, const struct comm_record *record) {
    record_builder_add(reader->builder, record, reader->rank->target.rank);
}

void reader_set_call(struct recorder_reader *reader, struct comm_record *record, uint64_t key) {
    struct named_site *named = &reader->sites[hash_mix(0, key_site(key)) % SITE_CACHE_SIZE];
    if (named->address != key_site(key))
        *named = name_site(&reader->rank->space, key_site(key));
    record->call = recorder_call_name(key_call(key));
    record->site = named->site;
    record->function = named->function;
}

void reader_set_peer(const struct recorder_reader *reader, struct comm_record *record,
                     int32_t peer) {
    if (peer == ANY_RANK)
        record->form = PEER_ANY;
    else if ((uint32_t)peer < reader->job_size)
        record_set_peer(record, reader->rank->target.rank, peer);
}

int32_t reader_world_rank(const struct recorder_reader *reader, const struct comm_info *comm,
                          int32_t member) {
    uint64_t table = SHARED_VALUE(comm->world_ranks);
    uint32_t entry = 0;
    if ((uint32_t)member >= comm->size)
        return NO_RANK;
    if (shared_flag(&comm->in_world_order))
        entry = member + 1;
    else if (table && reader->rank->space.mappings.count)
        address_space_read(&reader->rank->space, table + member * sizeof entry, &entry,
                           sizeof entry);
    return entry - 1 < reader->job_size ? (int32_t)entry - 1 : NO_RANK;
}

struct comm_record reader_describe(const struct recorder_reader *reader,
                                   const struct operation *operation) {
    static const enum record_kind kinds[] = {
        [OPERATION_LOCAL] = RECORD_OPAQUE,    [OPERATION_SEND] = RECORD_SEND,
        [OPERATION_RECEIVE] = RECORD_RECEIVE, [OPERATION_COLLECTIVE] = RECORD_JOIN,
        [OPERATION_TARGET] = RECORD_TARGET,   [OPERATION_LEADER] = RECORD_LEADER};
    uint8_t kind = SHARED_VALUE(operation->kind);
    uint16_t comm = SHARED_VALUE(operation->comm);
    if (kind >= COUNT_OF(kinds) || comm >= COMM_LIMIT)
        return (struct comm_record){.kind = RECORD_OPAQUE};
    struct comm_record record = {.kind = kinds[kind],
                                 .comm = reader->recorder->comms[comm].id,
                                 .tag = operation->tag,
                                 .bytes = operation->bytes,
                                 .unposted = shared_flag(&operation->unposted)};
    if (record.kind == RECORD_JOIN)
        record.number = operation->number;
    else
        reader_set_peer(reader, &record, SHARED_VALUE(operation->peer));
    return record;
}
