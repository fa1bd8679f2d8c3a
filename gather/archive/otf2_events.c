#include <otf2/otf2.h>

#include "gather/archive/calls.h"
#include "gather/archive/comms.h"
#include "gather/archive/otf2_archive.h"

struct event_writer {
    struct job_trace *trace;
    OTF2_EvtWriter *out;
    OTF2_AttributeList *attributes; // which writing an event empties
    uint32_t rank;
    uint32_t comms_used;
};

// Each rank that an event names has to be a member.
static struct traced_comm *use_comm(struct event_writer *writer, uint32_t index) {
    struct traced_comm *comm = &writer->trace->comms.items[index];
    if (comm->ref == NONE)
        comm->ref = writer->comms_used++;
    comm_place(comm, writer->rank);
    return comm;
}

static void write_message(struct event_writer *writer, const struct event *event) {
    struct traced_comm *comm = use_comm(writer, event->subject);
    uint32_t peer = comm_place(comm, event->peer);
    if (event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE)
        (event->kind == EVENT_SEND ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
            writer->out, NULL, event->time, peer, comm->ref, event->tag, event->bytes);
    else
        (event->kind == EVENT_ISEND ? OTF2_EvtWriter_MpiIsend : OTF2_EvtWriter_MpiIrecv)(
            writer->out, NULL, event->time, peer, comm->ref, event->tag, event->bytes,
            event->request);
}

static void write_collective(struct event_writer *writer, const struct event *end) {
#define ROW(name, twin, operation, ...) \
    [CALL_##name] = OTF2_COLLECTIVE_OP_##operation, [CALL_##twin] = OTF2_COLLECTIVE_OP_##operation,
    static const OTF2_CollectiveOp operations[1 << CALL_BITS] = {COLLECTIVES(ROW)};
    const struct collective *collective = &writer->trace->collectives.items[end->subject];
    struct traced_comm *comm = use_comm(writer, collective->comm);
    uint32_t root =
        collective->root < 0 ? OTF2_COLLECTIVE_ROOT_NONE : comm_place(comm, collective->root);
    uint64_t sent = trace_event(writer->trace, end->partner)->bytes;
    if (end->kind == EVENT_COLLECTIVE_END)
        OTF2_EvtWriter_MpiCollectiveEnd(writer->out, NULL, end->time, operations[collective->call],
                                        comm->ref, root, sent, end->bytes);
    else
        OTF2_EvtWriter_NonBlockingCollectiveComplete(writer->out, NULL, end->time,
                                                     operations[collective->call], comm->ref, root,
                                                     sent, end->bytes, end->request);
}

static void write_leave(const struct event_writer *writer, const struct event *event) {
    if (event->kind == EVENT_LEAVE_POLLS) {
        OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_POLLS, event->bytes);
        OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_TIME_IN_POLLS, event[-1].bytes);
    } else if (event->kind == EVENT_LEAVE_UNFINISHED) {
        OTF2_AttributeList_AddUint8(writer->attributes, ATTRIBUTE_UNFINISHED, true);
    }
    OTF2_EvtWriter_Leave(writer->out, event->kind == EVENT_LEAVE ? NULL : writer->attributes,
                         event->time, event->subject);
}

static void write_event(struct event_writer *writer, const struct event *event) {
    OTF2_EvtWriter *out = writer->out;
    switch ((enum event_kind)event->kind) {
    case EVENT_OMITTED:
        break;
    case EVENT_ENTER:
        OTF2_EvtWriter_Enter(out, NULL, event->time, event->subject);
        break;
    case EVENT_LEAVE:
    case EVENT_LEAVE_POLLS:
    case EVENT_LEAVE_UNFINISHED:
        write_leave(writer, event);
        break;
    case EVENT_DROPPING:
    case EVENT_RESUMING:
        OTF2_EvtWriter_MeasurementOnOff(out, NULL, event->time,
                                        event->kind == EVENT_RESUMING ? OTF2_MEASUREMENT_ON
                                                                      : OTF2_MEASUREMENT_OFF);
        break;
    case EVENT_SEND:
    case EVENT_ISEND:
    case EVENT_RECEIVE:
    case EVENT_IRECV:
        write_message(writer, event);
        break;
    case EVENT_ISEND_COMPLETE:
        if (event->peer >= 0) // or its beginning is omitted
            OTF2_EvtWriter_MpiIsendComplete(out, NULL, event->time, event->request);
        break;
    case EVENT_IRECV_REQUEST:
        OTF2_EvtWriter_MpiIrecvRequest(out, NULL, event->time, event->request);
        break;
    case EVENT_CANCELLED:
        OTF2_EvtWriter_MpiRequestCancelled(out, NULL, event->time, event->request);
        break;
    case EVENT_COLLECTIVE_BEGIN:
        OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, event->time);
        break;
    case EVENT_COLLECTIVE_REQUEST:
        OTF2_EvtWriter_NonBlockingCollectiveRequest(out, NULL, event->time, event->request);
        break;
    case EVENT_COLLECTIVE_END:
    case EVENT_COLLECTIVE_COMPLETE:
        write_collective(writer, event);
        break;
    }
}

void otf2_write_events(struct job_trace *trace, OTF2_Archive *archive) {
    struct event_writer writer = {trace, .attributes = OTF2_AttributeList_New()};
    use_comm(&writer, comms_find(trace, WORLD_ID));
    OTF2_Archive_OpenEvtFiles(archive);
    ARRAY_EACH (location, trace->locations) {
        writer.out = OTF2_Archive_GetEvtWriter(archive, location_ref(location));
        writer.rank = location->rank;
        if (!writer.out)
            break;
        ARRAY_EACH (event, location->events)
            write_event(&writer, event);
        OTF2_EvtWriter_GetNumberOfEvents(writer.out, &location->written);
        OTF2_Archive_CloseEvtWriter(archive, writer.out);
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_AttributeList_Delete(writer.attributes);
}
