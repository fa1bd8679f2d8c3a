// What a traced call does besides the hooks of call_hooks.h, for the same kinds. A hook here runs
// just after that one, and AFTER it only if the call has succeeded. It also sees `traced`, and the
// last of its parentheses holds the call.
#pragma once

#include "signal-handler/recorder/trace/events.h"
#include "signal-handler/recorder/trace/volumes.h"

#define NO_EVENT(call)
#define NO_EVENT_FOR(...) NO_EVENT

#define TRACE_BEFORE_SEND(call) trace_message(traced.stream, RAW_SEND, now)
#define TRACE_AFTER_SEND NO_EVENT
#define TRACE_BEFORE_ISEND TRACE_BEFORE_SEND
#define TRACE_AFTER_ISEND(call) trace_mark(traced.stream, RAW_REQUEST, trace_handle(*request))
#define TRACE_BEFORE_IRECV(call) trace_message(traced.stream, RAW_POST, now)
#define TRACE_AFTER_IRECV TRACE_AFTER_ISEND

// Nothing is under way yet, so the message is told of only together with its handle.
#define TRACE_PERSISTENT(kind) \
    trace_message(traced.stream, kind, &prepared); \
    trace_mark(traced.stream, RAW_PERSISTENT, trace_handle(*request))
#define TRACE_BEFORE_SEND_INIT(call) const struct operation prepared = *now
#define TRACE_AFTER_SEND_INIT(call) TRACE_PERSISTENT(RAW_SEND)
#define TRACE_BEFORE_RECV_INIT TRACE_BEFORE_SEND_INIT
#define TRACE_AFTER_RECV_INIT(call) TRACE_PERSISTENT(RAW_POST)

#define TRACE_BEFORE_RECV(call) status = status == MPI_STATUS_IGNORE ? &own_status : status
#define TRACE_AFTER_RECV(call) trace_receive(traced.stream, now, status)
#define TRACE_SEND_HALF(call) \
    trace_message(traced.stream, RAW_SEND, &thread->send); \
    TRACE_BEFORE_RECV(call)
#define TRACE_BEFORE_SENDRECV(...) TRACE_SEND_HALF
#define TRACE_AFTER_SENDRECV(...) TRACE_AFTER_RECV
#define TRACE_BEFORE_UNCOUNTED(call) \
    trace_both_halves(traced.stream, comm, DATA, dest, tag, source, rtag)
#define TRACE_AFTER_UNCOUNTED TRACE_AFTER_ISEND
#define TRACE_BEFORE_PROBE NO_EVENT_FOR
#define TRACE_AFTER_PROBE(found, takes) \
    if (takes) \
    TRACE_AFTER_RECV

#define TRACE_BEFORE_START(how_many) \
    trace_handles(traced.stream, RAW_START, how_many, request) NO_EVENT
#define TRACE_AFTER_START NO_EVENT_FOR
#define TRACE_BEFORE_COMPLETE(how_many, ...) \
    struct traced_list traced_list; \
    status = trace_copy_list(traced.stream, &traced_list, how_many, request, status) NO_EVENT
#define TRACE_AFTER_COMPLETE(...) \
    trace_completions(traced.stream, &traced_list, completion_count(&completion), \
                      completion.indices, status) NO_EVENT
#define TRACE_BEFORE_FORGET(call) trace_handles(traced.stream, RAW_FREE, 1, request)
#define TRACE_AFTER_FORGET NO_EVENT

#define TRACE_COLLECTIVE(call) VOLUME_##call
#define TRACE_BEFORE_COLLECTIVE(...) TRACE_COLLECTIVE
#define TRACE_AFTER_COLLECTIVE NO_EVENT_FOR
#define TRACE_BEFORE_ICOLLECTIVE TRACE_BEFORE_COLLECTIVE
#define TRACE_AFTER_ICOLLECTIVE(...) TRACE_AFTER_ISEND

#define TRACE_BEFORE_CREATE NO_EVENT
#define TRACE_AFTER_CREATE(call) trace_comm(traced.stream, comm_of(KEY(*made)))
#define TRACE_BEFORE_CREATE_APART NO_EVENT
#define TRACE_AFTER_CREATE_APART TRACE_AFTER_CREATE
#define TRACE_BEFORE_CONNECT_GROUPS NO_EVENT
#define TRACE_AFTER_CONNECT_GROUPS TRACE_AFTER_CREATE
#define TRACE_BEFORE_COPY NO_EVENT_FOR
#define TRACE_AFTER_COPY(object) TRACE_AFTER_CREATE
#define TRACE_BEFORE_ICOPY NO_EVENT
#define TRACE_AFTER_ICOPY TRACE_AFTER_CREATE
#define TRACE_BEFORE_NAME NO_EVENT_FOR
#define TRACE_AFTER_NAME(object) trace_comm(traced.stream, comm_of(KEY(object))) NO_EVENT

// These are only entered and left.
#define TRACE_BEFORE_POLL NO_EVENT
#define TRACE_AFTER_POLL NO_EVENT
#define TRACE_BEFORE_CANCEL NO_EVENT
#define TRACE_AFTER_CANCEL NO_EVENT
#define TRACE_BEFORE_CONNECT_JOBS NO_EVENT
#define TRACE_AFTER_CONNECT_JOBS NO_EVENT
#define TRACE_BEFORE_FREE NO_EVENT
#define TRACE_AFTER_FREE NO_EVENT
#define TRACE_BEFORE_LOCAL NO_EVENT_FOR
#define TRACE_AFTER_LOCAL NO_EVENT_FOR
#define TRACE_BEFORE_ON NO_EVENT_FOR
#define TRACE_AFTER_ON NO_EVENT_FOR
#define TRACE_BEFORE_ION NO_EVENT_FOR
#define TRACE_AFTER_ION NO_EVENT_FOR
#define TRACE_BEFORE_TARGET NO_EVENT_FOR
#define TRACE_AFTER_TARGET NO_EVENT_FOR
#define TRACE_BEFORE_TRANSFER NO_EVENT_FOR
#define TRACE_AFTER_TRANSFER NO_EVENT_FOR
#define TRACE_BEFORE_LOCK NO_EVENT_FOR
#define TRACE_AFTER_LOCK NO_EVENT_FOR
#define TRACE_BEFORE_UNLOCK NO_EVENT_FOR
#define TRACE_AFTER_UNLOCK NO_EVENT_FOR
#define TRACE_BEFORE_OPEN NO_EVENT_FOR
#define TRACE_AFTER_OPEN NO_EVENT_FOR
#define TRACE_BEFORE_CLOSE NO_EVENT_FOR
#define TRACE_AFTER_CLOSE NO_EVENT_FOR
