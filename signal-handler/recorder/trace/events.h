// The events of one MPI call.
#pragma once

#include "common/memory.h"
#include "signal-handler/recorder/call_clock.h"
#include "signal-handler/recorder/mpi/comms.h"
#include "signal-handler/recorder/trace/stream.h"

#pragma GCC visibility push(hidden)

// Starts the trace, once the recorder knows its first communicators.
void trace_start(const struct recorder_host *host);

struct traced_call {
    struct trace_stream *stream;
    nanos entered;
    bool is_timed; // by the profile, whose readings of the clock then serve
};

// A test returns at once and mostly finds nothing, so its events wait until that is known.
static ALWAYS_INLINE struct traced_call trace_begin_call(const struct thread_record *thread,
                                                         enum mpi_call call, uint64_t key) {
    struct traced_call traced = {trace_stream_of(thread), thread->entered ?: call_clock_now(),
                                 thread->entered};
    if (!call_is_test(call))
        trace_enter(traced.stream, key, traced.entered);
    return traced;
}

// Returns whether the call has done what it was asked.
static ALWAYS_INLINE bool trace_note_result(struct traced_call traced, enum mpi_call call,
                                            uint64_t key, bool failed, int result) {
    if (call_is_test(call) && !failed)
        trace_enter(traced.stream, key, traced.entered);
    if (!LIKELY(result == MPI_SUCCESS))
        trace_mark(traced.stream, RAW_FAILED, 0);
    return result == MPI_SUCCESS && !failed;
}

static ALWAYS_INLINE void trace_end_call(struct traced_call traced, enum mpi_call call,
                                         uint64_t key, bool failed) {
    nanos left = traced.is_timed ? atp_recorder_thread.clock.latest : call_clock_now();
    if (call_is_test(call) && failed)
        trace_poll(traced.stream, key, traced.entered, left);
    else
        trace_mark(traced.stream, RAW_LEAVE, left);
}

// 0 if the recorder has had no room for the communicator.
static ALWAYS_INLINE uint64_t trace_comm_id(uint16_t comm) {
    return LIKELY(comm < COMM_LIMIT) ? memberships[comm].id : 0;
}

// Tells of a communicator that has been made or named.
void trace_comm(struct trace_stream *stream, uint16_t comm);

// An operation with MPI_PROC_NULL is local, and no message.
static ALWAYS_INLINE void trace_message(struct trace_stream *stream, enum raw_kind kind,
                                        const struct operation *operation) {
    if (LIKELY(operation->kind != OPERATION_LOCAL))
        TRACE_PUT(stream, kind, operation->bytes, trace_comm_id(operation->comm),
                  trace_envelope(operation->peer, operation->tag));
}

static ALWAYS_INLINE void trace_receive(struct trace_stream *stream,
                                        const struct operation *operation,
                                        const MPI_Status *status) {
    if (LIKELY(operation->kind != OPERATION_LOCAL))
        TRACE_PUT(stream, RAW_RECEIVE, status_bytes(status), trace_comm_id(operation->comm),
                  trace_envelope(comm_peer(operation->comm, status->MPI_SOURCE), status->MPI_TAG));
}

// For MPI_Isendrecv, whose halves the recorder does not describe.
void trace_both_halves(struct trace_stream *stream, MPI_Comm comm, uint64_t bytes, int dest,
                       int tag, int source, int receive_tag);

static ALWAYS_INLINE void trace_collective(struct trace_stream *stream,
                                           const struct operation *operation, uint64_t sent,
                                           uint64_t received) {
    TRACE_PUT(stream, RAW_COLLECTIVE, sent, trace_comm_id(operation->comm),
              trace_envelope(operation->peer, 0), received, operation->number);
}

// 0 for the handles that stand for no operation in particular.
static ALWAYS_INLINE uint64_t trace_handle(MPI_Request request) {
    return request == abi.no_request || abi_is_already_complete(request) ? 0 : KEY(request);
}

static ALWAYS_INLINE void trace_handles(struct trace_stream *stream, enum raw_kind kind, int count,
                                        const MPI_Request *requests) {
    for (int i = 0; requests && i < count; i++)
        trace_mark(stream, kind, trace_handle(requests[i]));
}

// The requests of a wait or test. MPI overwrites their handles, and only a status has a message's
// size.
enum { TRACED_SHORT_LIST = 16 };
struct traced_list {
    MPI_Request *requests; // NULL if there is no memory for them
    MPI_Request short_requests[TRACED_SHORT_LIST];
    MPI_Status short_statuses[TRACED_SHORT_LIST];
};

// Returns the statuses to pass to the call.
static ALWAYS_INLINE MPI_Status *trace_copy_list(struct trace_stream *stream,
                                                 struct traced_list *list, int count,
                                                 const MPI_Request *requests,
                                                 MPI_Status *statuses) {
    MPI_Status *own = list->short_statuses;
    list->requests = list->short_requests;
    if (!LIKELY(count <= TRACED_SHORT_LIST)) {
        own = trace_room(stream, count * (sizeof(MPI_Status) + sizeof(MPI_Request)));
        list->requests = own ? (MPI_Request *)(own + count) : NULL;
    }
    // Volatile, since a call of memcpy would take longer.
    for (int i = 0; own && requests && i < count; i++)
        list->requests[i] = ((const volatile MPI_Request *)requests)[i];
    return statuses == MPI_STATUSES_IGNORE && own ? own : statuses;
}

// `indices` is NULL if the call completes all of its requests.
static ALWAYS_INLINE void trace_completions(struct trace_stream *stream,
                                            const struct traced_list *list, int completed,
                                            const int *indices, const MPI_Status *statuses) {
    if (!LIKELY(list->requests))
        trace_drop(stream);
    for (int i = 0; list->requests && i < completed; i++) {
        uint64_t handle = trace_handle(list->requests[indices ? indices[i] : i]);
        const MPI_Status *status = &statuses[i];
        if (handle)
            TRACE_PUT(stream, RAW_COMPLETE, handle,
                      status_is_cancelled(status) ? RAW_CANCELLED : status_bytes(status),
                      trace_envelope(status->MPI_SOURCE, status->MPI_TAG));
    }
}

#pragma GCC visibility pop
