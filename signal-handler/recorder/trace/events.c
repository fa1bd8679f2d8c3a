#include "signal-handler/recorder/trace/events.h"

#include <string.h>

void trace_comm(struct trace_stream *stream, uint16_t comm) {
    if (comm == NO_COMM)
        return;
    const struct membership *members = &memberships[comm];
    // The two sides of an intercommunicator differ in who their first remote rank is.
    int32_t side = members->is_inter ? comm_peer(comm, 0) : ANY_RANK;
    uint64_t rest[RAW_WORD_LIMIT - 1] = {members->id, trace_envelope(members->own, side)};
    memcpy(&rest[2], recorder.shm->comms[comm].name, RAW_NAME_WORDS * sizeof *rest);
    trace_put(stream, RAW_COMM, 0, rest, COUNT_OF(rest));
}

void trace_both_halves(struct trace_stream *stream, MPI_Comm comm, uint64_t bytes, int dest,
                       int tag, int source, int receive_tag) {
    uint16_t index = comm_of(KEY(comm));
    if (dest != MPI_PROC_NULL)
        TRACE_PUT(stream, RAW_SEND, bytes, trace_comm_id(index),
                  trace_envelope(comm_peer(index, dest), tag));
    if (source != MPI_PROC_NULL)
        TRACE_PUT(stream, RAW_POST, 0, trace_comm_id(index),
                  trace_envelope(comm_peer(index, source),
                                 receive_tag == MPI_ANY_TAG ? ANY_TAG : receive_tag));
}

void trace_start(const struct recorder_host *host) {
    trace_streams_start(host);
    trace_comm(trace_stream_of(atp_recorder_thread.thread), comm_of(KEY(abi.self)));
}

__attribute__((visibility("default"))) void atp_recorder_finalize(uintptr_t return_address,
                                                                  bool has_returned) {
    struct trace_stream *stream =
        trace_stream_of(atp_recorder_thread.thread ?: thread_record_claim());
    if (has_returned)
        trace_mark(stream, RAW_LEAVE, call_clock_now());
    else
        trace_enter(stream, call_key(TRACED_FINALIZE, call_site_of_caller(return_address)),
                    call_clock_now());
}
