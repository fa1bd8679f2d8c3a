// The words of calls.def. A kind of call has code that runs BEFORE it and AFTER it. That code
// sees the call's parameters, the thread's record `thread`, the call's `now`, `site` and
// `key` and, after, `result`.
// It sets `failed` for a poll that has found nothing.
#pragma once

#include "signal-handler/recorder/mpi/collective_hooks.h"
#include "signal-handler/recorder/mpi/completion.h"
#include "signal-handler/recorder/mpi/windows.h"

#define IF_DONE(action) \
    if (result == MPI_SUCCESS) \
    action
// A call that has failed may or may not have sent or received its message.
#define DOUBT_IF_FAILED \
    if (!LIKELY(result == MPI_SUCCESS)) \
    recorder.shm->inexact = true

#define BEFORE_LOCAL(size) now->bytes = (size)
#define AFTER_LOCAL(size)
#define BEFORE_POLL
#define AFTER_POLL IF_DONE(failed = !*flag)

#define BEFORE_SEND_INIT \
    message_begin(thread, key, now, MESSAGE_PREPARED, OPERATION_SEND, count, type, dest, tag, comm)
#define AFTER_SEND_INIT \
    IF_DONE(request_keep(*request, now, true)); \
    now->bytes = 0
#define BEFORE_SEND \
    message_begin(thread, key, now, MESSAGE_POSTED, OPERATION_SEND, count, type, dest, tag, comm)
#define AFTER_SEND DOUBT_IF_FAILED
#define BEFORE_ISEND BEFORE_SEND
#define ADD_REQUEST IF_DONE(request_add(*request, now))
#define AFTER_ISEND \
    DOUBT_IF_FAILED; \
    ADD_REQUEST

#define BEFORE_RECV_INIT \
    message_begin(thread, key, now, MESSAGE_PREPARED, OPERATION_RECEIVE, count, type, source, tag, \
                  comm)
#define AFTER_RECV_INIT AFTER_SEND_INIT
#define BEFORE_IRECV \
    message_begin(thread, key, now, MESSAGE_POSTED, OPERATION_RECEIVE, count, type, source, tag, \
                  comm)
#define AFTER_IRECV AFTER_ISEND
#define NEED_STATUS \
    MPI_Status own_status; \
    status = now->unposted && status == MPI_STATUS_IGNORE ? &own_status : status
#define BEFORE_RECV \
    BEFORE_IRECV; \
    NEED_STATUS
#define AFTER_RECV \
    DOUBT_IF_FAILED; \
    if (now->unposted) \
    message_post_late(thread, now, result == MPI_SUCCESS ? status : NULL)

#define BEFORE_SENDRECV(taken, taken_type) \
    operation_clear(&thread->send, key_call(key), site); \
    WITH_COMM_INDEX(comm, message_note(thread, key, &thread->send, MESSAGE_POSTED, OPERATION_SEND, \
                                       count, type, dest, tag, comm_index); \
                    message_note(thread, key, now, MESSAGE_POSTED, OPERATION_RECEIVE, taken, \
                                 taken_type, source, rtag, comm_index)) \
    NEED_STATUS
#define AFTER_SENDRECV(taken, taken_type) \
    AFTER_RECV; \
    now->bytes = thread->send.bytes; \
    thread->send.kind = OPERATION_LOCAL

// A matched probe takes the message, so it is the one that counts as the receive.
#define BEFORE_PROBE(found, takes) \
    const int *has_found = found; \
    message_begin(thread, key, now, MESSAGE_PREPARED, OPERATION_RECEIVE, 0, abi.no_type, source, \
                  tag, comm); \
    now->unposted = true; \
    NEED_STATUS
#define AFTER_PROBE(found, takes) \
    IF_DONE(failed = has_found && !*has_found); \
    if (failed) { \
        thread->probe = *now; \
        atp_recorder_thread.probed = (struct probe_arguments){KEY(comm), source, tag}; \
        atp_recorder_thread.failed_poll = key; \
    } else if (takes) { \
        AFTER_RECV; \
    }

#define BEFORE_UNCOUNTED recorder.shm->inexact = true
#define AFTER_UNCOUNTED

#define BEFORE_START(how_many) now->bytes = requests_start(thread, how_many, request)
#define AFTER_START(how_many)
#define BEFORE_COMPLETE(how_many, found, listed, list) \
    struct completion_scratch scratch; \
    struct completion completion = {.count = (how_many), \
                                    .requests = request, \
                                    .flag = (found), \
                                    .done = (listed), \
                                    .indices = (list), \
                                    .statuses = status, \
                                    .is_test = IS_GIVEN(found), \
                                    .picks = IS_GIVEN(list), \
                                    .picks_many = IS_GIVEN(listed)}; \
    completion_begin(thread, now, &completion, &scratch); \
    status = completion.statuses
#define AFTER_COMPLETE(...) failed = completion_end(thread, key, now, &completion, &scratch, result)
#define BEFORE_FORGET request_forget(request ? *request : abi.no_request)
#define AFTER_FORGET
#define BEFORE_CANCEL request_cancel(thread, request ? *request : abi.no_request)
#define AFTER_CANCEL

#define BEFORE_COLLECTIVE(rank, size, arguments) \
    struct past_collective *entry = collective_begin(thread, now, KEY(comm), rank); \
    if (entry) { \
        uint16_t comm_index = now->comm % COMM_LIMIT; \
        (void)comm_index; \
        now->bytes = (size); \
        arguments; \
    }
#define AFTER_COLLECTIVE(...)
#define BEFORE_ICOLLECTIVE BEFORE_COLLECTIVE
#define AFTER_ICOLLECTIVE(...) ADD_REQUEST
#define BEFORE_ON(object, size) \
    collective_begin(thread, now, KEY(object), NO_RANK); \
    now->bytes = (size)
#define AFTER_ON(...)
#define BEFORE_ION BEFORE_ON
#define AFTER_ION(...) ADD_REQUEST
#define BEFORE_TARGET(rank, size) \
    now->kind = OPERATION_TARGET; \
    now->comm = comm_of(KEY(win)); \
    now->peer = comm_peer(now->comm, rank); \
    now->bytes = (size)
#define AFTER_TARGET(...)
#define BEFORE_TRANSFER(buffer) \
    BEFORE_TARGET(dest, DATA); \
    if (!LIKELY(buffer)) \
    window_note_null_buffer(now, KEY(type))
#define AFTER_TRANSFER(buffer)
#define BEFORE_LOCK(rank, kind, mode) \
    BEFORE_TARGET(rank, 0); \
    if (!((mode)&MPI_MODE_NOCHECK)) \
    window_lock_add(now, (kind) == MPI_LOCK_EXCLUSIVE)
#define AFTER_LOCK(...) \
    if (result != MPI_SUCCESS) \
    window_lock_remove(now)
#define BEFORE_UNLOCK(rank) BEFORE_TARGET(rank, 0)
#define AFTER_UNLOCK(rank) window_lock_remove(now)

#define BEFORE_CREATE collective_begin(thread, now, KEY(comm), NO_RANK)
#define AFTER_CREATE IF_DONE(comms_add_part(now, *made))
#define BEFORE_CREATE_APART
#define AFTER_CREATE_APART IF_DONE(comms_add_apart(now, *made, tag))
#define BEFORE_CONNECT_GROUPS \
    collective_begin(thread, now, KEY(comm), root); \
    comms_note_leader(thread, now, root, bridge, dest, tag)
#define AFTER_CONNECT_GROUPS \
    thread->send.kind = OPERATION_LOCAL; \
    AFTER_CREATE_APART
// The other side of what these make is another job, so the result is not recorded.
#define BEFORE_CONNECT_JOBS collective_begin(thread, now, KEY(comm), root)
#define AFTER_CONNECT_JOBS IF_DONE(comm_table_count_made(now))
#define BEFORE_OPEN(...) BEFORE_CREATE
#define AFTER_OPEN(object, name) IF_DONE(comms_add_copy(now, comm, KEY(*(object)), name))
#define BEFORE_COPY BEFORE_OPEN
#define AFTER_COPY(object) AFTER_OPEN(object, NULL)
#define BEFORE_ICOPY BEFORE_CREATE
#define AFTER_ICOPY \
    AFTER_COPY(made); \
    ADD_REQUEST
#define BEFORE_CLOSE(object) \
    collective_begin(thread, now, (object) ? KEY(*(object)) : 0, NO_RANK); \
    comms_remove(now->comm)
#define AFTER_CLOSE(object)
// MPI_Comm_free is collective in name only, and garbage collectors call it in any order.
#define BEFORE_FREE comms_remove(made ? comm_of(KEY(*made)) : NO_COMM)
#define AFTER_FREE
#define BEFORE_NAME(object)
#define AFTER_NAME(object) IF_DONE(comm_table_name(comm_of(KEY(object)), text))
