// Turns each location's events into calls and messages, and prints those.
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "viewer/trace/archive.h"
#include "viewer/trace/archive_reader.h"

struct lane_reader {
    const struct lane_order *order;
    const struct lane *lane;
    struct buffer calls, messages;
    struct trace_call open; // if `depth`
    unsigned depth;         // of MPI calls within one another; only the outermost is kept
    nanos now;
    const struct definition *communicator, *peers; // the last that were looked up
};

static uint32_t message_count(const struct lane_reader *reader) {
    return reader->messages.size / sizeof(struct trace_message);
}

static void close_call(struct lane_reader *reader, nanos end) {
    reader->open.end = end;
    if (reader->depth)
        buffer_append(&reader->calls, &reader->open, sizeof reader->open);
    reader->depth = 0;
}

static void open_call(struct lane_reader *reader, uint32_t region) {
    close_call(reader, reader->now);
    reader->open =
        (struct trace_call){reader->now, 0, region, .first_message = message_count(reader)};
    reader->depth = 1;
}

static bool is_in_call(const struct lane_reader *reader) {
    return reader->depth && reader->open.region >= FIRST_CALL_REGION;
}

// False if the time is impossible.
static bool advance(struct lane_reader *reader, OTF2_TimeStamp ticks) {
    nanos time = definitions_time(reader->order->definitions, ticks);
    if (time < reader->now)
        return false;
    reader->now = time;
    return true;
}

static uint32_t region_index(const struct lane_reader *reader, OTF2_RegionRef self) {
    const struct definition *region =
        definitions_find(reader->order->definitions, DEFINITION_REGION, self);
    return region ? region->index : 0;
}

#define EVENT \
    OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position, void *state, \
        OTF2_AttributeList *attributes

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef self) {
    struct lane_reader *reader = state;
    if (!advance(reader, time))
        return OTF2_CALLBACK_INTERRUPT;
    uint32_t region = region_index(reader, self);
    if (region && is_in_call(reader))
        reader->depth++;
    else if (region)
        open_call(reader, region);
    return OTF2_CALLBACK_SUCCESS;
}

static void add_notes(struct lane_reader *reader, const OTF2_AttributeList *list) {
    const struct definition *const *known = reader->order->definitions->attributes;
    uint64_t polls, within, span = reader->now - reader->open.start;
    if (known[LEAVE_POLLS] && known[LEAVE_TIME_IN_POLLS] &&
        !OTF2_AttributeList_GetUint64(list, known[LEAVE_POLLS]->self, &polls) &&
        !OTF2_AttributeList_GetUint64(list, known[LEAVE_TIME_IN_POLLS]->self, &within)) {
        within = MIN(within, span);
        struct trace_message note = {{within}, NO_PEER, NOTE_POLLS, {MIN(polls, UINT32_MAX)}};
        buffer_append(&reader->messages, &note, sizeof note);
        reader->open.outside = MIN((span - within) * ALL_OUTSIDE / MAX(span, 1), ALL_OUTSIDE - 1);
    }
    if (known[LEAVE_UNFINISHED] &&
        OTF2_AttributeList_TestAttributeByID(list, known[LEAVE_UNFINISHED]->self)) {
        struct trace_message note = {.peer = NO_PEER, .kind = NOTE_UNFINISHED};
        buffer_append(&reader->messages, &note, sizeof note);
    }
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef self) {
    struct lane_reader *reader = state;
    if (!advance(reader, time))
        return OTF2_CALLBACK_INTERRUPT;
    if (!is_in_call(reader) || !region_index(reader, self))
        return OTF2_CALLBACK_SUCCESS;
    if (reader->depth > 1) {
        reader->depth--;
        return OTF2_CALLBACK_SUCCESS;
    }
    if (OTF2_AttributeList_GetNumberOfElements(attributes))
        add_notes(reader, attributes);
    close_call(reader, reader->now);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_switch(EVENT, OTF2_MeasurementMode mode) {
    struct lane_reader *reader = state;
    if (!advance(reader, time))
        return OTF2_CALLBACK_INTERRUPT;
    if (mode == OTF2_MEASUREMENT_OFF)
        open_call(reader, NOT_RECORDED);
    else if (!is_in_call(reader))
        close_call(reader, reader->now);
    return OTF2_CALLBACK_SUCCESS;
}

static bool has_member(const struct definition *group, uint32_t rank) {
    for (uint32_t i = 0; group && i < group->words; i++)
        if (group->data[i] == rank)
            return true;
    return false;
}

// The peers in an intercommunicator are the group that this rank is not in.
static void look_up(struct lane_reader *reader, OTF2_CommRef self) {
    const struct definitions *definitions = reader->order->definitions;
    if (reader->communicator && reader->communicator->self == self)
        return;
    reader->peers = NULL;
    if (!(reader->communicator = definitions_find(definitions, DEFINITION_COMMUNICATOR, self)))
        return;
    const uint32_t *groups = reader->communicator->communicator.groups;
    reader->peers = definitions_find(definitions, DEFINITION_GROUP, groups[0]);
    if (groups[0] != groups[1] && has_member(reader->peers, reader->lane->rank))
        reader->peers = definitions_find(definitions, DEFINITION_GROUP, groups[1]);
}

static uint32_t world_rank(const struct lane_reader *reader, uint32_t rank) {
    const struct definition *peers = reader->peers;
    if (!peers || rank >= NO_PEER)
        return NO_PEER;
    if (peers->group.is_self)
        return reader->lane->rank;
    if (peers->group.needs_no_translation)
        return rank;
    return rank < peers->words ? peers->data[rank] : NO_PEER;
}

static OTF2_CallbackCode add_message(struct lane_reader *reader, enum message_kind kind,
                                     uint32_t peer, OTF2_CommRef communicator, uint32_t tag,
                                     uint64_t bytes) {
    look_up(reader, communicator);
    struct trace_message message = {{bytes}, world_rank(reader, peer), kind, {tag}};
    if (kind == COLLECTIVE_JOINED)
        message.communicator = reader->communicator ? reader->communicator->index : UINT32_MAX;
    if (is_in_call(reader))
        buffer_append(&reader->messages, &message, sizeof message);
    return OTF2_CALLBACK_SUCCESS;
}

#define MESSAGE uint32_t peer, OTF2_CommRef communicator, uint32_t tag, uint64_t bytes

static OTF2_CallbackCode on_send(EVENT, MESSAGE) {
    return add_message(state, MESSAGE_SENT, peer, communicator, tag, bytes);
}

static OTF2_CallbackCode on_isend(EVENT, MESSAGE, uint64_t request) {
    return add_message(state, MESSAGE_SENT, peer, communicator, tag, bytes);
}

static OTF2_CallbackCode on_recv(EVENT, MESSAGE) {
    return add_message(state, MESSAGE_RECEIVED, peer, communicator, tag, bytes);
}

static OTF2_CallbackCode on_irecv(EVENT, MESSAGE, uint64_t request) {
    return add_message(state, MESSAGE_RECEIVED, peer, communicator, tag, bytes);
}

static OTF2_CallbackCode on_collective(EVENT, OTF2_CollectiveOp operation,
                                       OTF2_CommRef communicator, uint32_t root, uint64_t sent,
                                       uint64_t received) {
    add_message(state, COLLECTIVE_JOINED, root, communicator, 0, 0);
    if (sent)
        add_message(state, COLLECTIVE_SENT, NO_PEER, communicator, 0, sent);
    if (received)
        add_message(state, COLLECTIVE_RECEIVED, NO_PEER, communicator, 0, received);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_collective_request(EVENT, OTF2_CollectiveOp operation,
                                               OTF2_CommRef communicator, uint32_t root,
                                               uint64_t sent, uint64_t received, uint64_t request) {
    return on_collective(location, time, position, state, attributes, operation, communicator, root,
                         sent, received);
}

static OTF2_EvtReaderCallbacks *make_callbacks(void) {
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, on_leave);
    OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback(callbacks, on_switch);
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, on_send);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks, on_isend);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, on_recv);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks, on_irecv);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, on_collective);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(callbacks,
                                                                     on_collective_request);
    return callbacks;
}

// The size of one of the lane's files, or -1 with errno set.
static off_t file_size(const struct lane_reader *reader, const char *extension) {
    const char *anchor = reader->order->anchor;
    AUTO_FREE char *path =
        text_format("%.*s/%llu.%s", (int)(strlen(anchor) - strlen(".otf2")), anchor,
                    (unsigned long long)reader->lane->location, extension);
    struct stat status;
    return access(path, R_OK) == 0 && stat(path, &status) == 0 ? status.st_size : -1;
}

// They may map the lane's references and correct its clock. A lane need not have any.
static bool read_local_definitions(OTF2_Reader *archive, const struct lane_reader *reader) {
    off_t size = file_size(reader, "def");
    if (size < 0)
        return true;
    uint64_t count = 0;
    archive_allow_time_for(size);
    OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(archive, reader->lane->location);
    if (!definitions)
        return false;
    bool is_whole = !OTF2_Reader_ReadLocalDefinitions(archive, definitions, size, &count);
    OTF2_Reader_CloseDefReader(archive, definitions);
    return is_whole && count < (uint64_t)size;
}

// Returns what is wrong, or NULL. In a file that is cut short the library may go round for ever, so
// it is asked for no more events than the file has bytes.
static const char *read_events(OTF2_Reader *archive, const OTF2_EvtReaderCallbacks *callbacks,
                               struct lane_reader *reader) {
    uint64_t location = reader->lane->location, count = 0;
    uint64_t expected =
        definitions_find(reader->order->definitions, DEFINITION_THREAD, location)->thread.events;
    off_t size = file_size(reader, "evt");
    if (size < 0 && errno == ENOENT)
        return expected ? "its file is missing" : NULL;
    if (size < 0)
        return "its file may not be read";
    if (!read_local_definitions(archive, reader))
        return "its definitions are damaged or cut short";
    archive_allow_time_for(size);
    // The library does not notice a short read, and goes on into whatever its buffer held, which
    // may be the events of the lane before. This makes malloc give it zeros.
    mallopt(M_PERTURB, UINT8_MAX);
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(archive, location);
    bool is_whole = events &&
                    !OTF2_Reader_RegisterEvtCallbacks(archive, events, callbacks, reader) &&
                    !OTF2_Reader_ReadLocalEvents(archive, events, size, &count) &&
                    count >= expected && count < (uint64_t)size;
    mallopt(M_PERTURB, 0);
    if (events)
        OTF2_Reader_CloseEvtReader(archive, events);
    return is_whole ? NULL : "its file is damaged or cut short";
}

// The last event before the damage may be half garbage, and so the last call goes too.
static void mark_rest_unreadable(struct lane_reader *reader) {
    if (!reader->depth && reader->calls.size) {
        reader->calls.size -= sizeof reader->open;
        memcpy(&reader->open, reader->calls.data + reader->calls.size, sizeof reader->open);
    }
    reader->messages.size = reader->open.first_message * sizeof(struct trace_message);
    reader->open.region = NOT_READABLE;
    reader->open.outside = 0;
    reader->depth = 1;
}

static bool print_lane(struct lane_reader *reader, const char *problem) {
    if (problem)
        mark_rest_unreadable(reader);
    else if (!reader->calls.size && !reader->depth) // as of a rank whose host was lost
        open_call(reader, NOT_RECORDED);
    close_call(reader, reader->order->trace->length);
    struct lane_heading heading = {reader->calls.size / sizeof reader->open, message_count(reader)};
    snprintf(heading.problem, sizeof heading.problem, "%s", problem ?: "");
    return file_write_all(STDOUT_FILENO, &heading, sizeof heading) &&
           file_write_all(STDOUT_FILENO, reader->calls.data, reader->calls.size) &&
           file_write_all(STDOUT_FILENO, reader->messages.data, reader->messages.size);
}

void archive_print_lanes(const void *argument) {
    const struct lane_order *order = argument;
    const struct lane *lanes = order->trace->lanes.items;
    OTF2_Reader *archive = archive_open(order->anchor);
    if (!archive)
        return;
    for (size_t i = order->first; i < order->count; i += order->stride) {
        archive_allow_time_for(0);
        OTF2_Reader_SelectLocation(archive, lanes[order->lanes[i]].location);
    }
    OTF2_Reader_OpenDefFiles(archive);
    OTF2_Reader_OpenEvtFiles(archive);
    const OTF2_EvtReaderCallbacks *callbacks = make_callbacks();
    struct lane_reader reader = {0};
    for (size_t i = order->first; i < order->count; i += order->stride) {
        reader.calls.size = reader.messages.size = 0;
        reader =
            (struct lane_reader){order, &lanes[order->lanes[i]], reader.calls, reader.messages};
        if (!print_lane(&reader, read_events(archive, callbacks, &reader)))
            break;
    }
    buffer_release(&reader.calls);
    buffer_release(&reader.messages);
}
