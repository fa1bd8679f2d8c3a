// The words of calls.def. A kind of call has code that runs BEFORE it and AFTER it. That code
// sees the call's parameters, the thread's `lane`, the call's record `now` and, after, `result`.
#pragma once

#include "signal-handler/mpi/calls.h"
#include "signal-handler/mpi/groups.h"
#include "signal-handler/mpi/requests.h"

// Parameters. COUNT and DISPLACEMENT depend on whether the call has large counts.
#define TYPE_sbuf const void *
#define TYPE_rbuf void *
#define TYPE_count COUNT
#define TYPE_rcount COUNT
#define TYPE_counts const COUNT *
#define TYPE_rcounts const COUNT *
#define TYPE_displs const DISPLACEMENT *
#define TYPE_rdispls const DISPLACEMENT *
#define TYPE_unit DISPLACEMENT
#define TYPE_offsets const MPI_Aint *
#define TYPE_roffsets const MPI_Aint *
#define TYPE_size MPI_Aint
#define TYPE_offset MPI_Offset
#define TYPE_type MPI_Datatype
#define TYPE_rtype MPI_Datatype
#define TYPE_types const MPI_Datatype *
#define TYPE_rtypes const MPI_Datatype *
#define TYPE_dest int
#define TYPE_source int
#define TYPE_root int
#define TYPE_tag int
#define TYPE_rtag int
#define TYPE_total int
#define TYPE_number1 int
#define TYPE_number2 int
#define TYPE_number3 int
#define TYPE_list1 const int *
#define TYPE_list2 const int *
#define TYPE_list3 const int *
#define TYPE_list4 const int *
#define TYPE_flag int *
#define TYPE_done int *
#define TYPE_indices int *
#define TYPE_text const char *
#define TYPE_comm MPI_Comm
#define TYPE_bridge MPI_Comm
#define TYPE_made MPI_Comm *
#define TYPE_group MPI_Group
#define TYPE_info MPI_Info
#define TYPE_op MPI_Op
#define TYPE_handler MPI_Errhandler *
#define TYPE_handle MPI_Request
#define TYPE_request MPI_Request *
#define TYPE_status MPI_Status *
#define TYPE_message MPI_Message *
#define TYPE_file MPI_File
#define TYPE_new_file MPI_File *
#define TYPE_win MPI_Win
#define TYPE_new_win MPI_Win *

// Sizes. They read only the arguments that the standard makes significant on this rank.
#define MEMBERS memberships[now->group]
#define DATA abi_bytes(count, type)
#define OWN(list) (list)[MEMBERS.own]
#define GIVEN(in_place) (sbuf == MPI_IN_PLACE ? abi_bytes(in_place, rtype) : DATA)
#define TAKEN(in_place) \
    (rbuf == MPI_IN_PLACE ? abi_bytes(in_place, type) : abi_bytes(rcount, rtype))
#define TO_EACH(bytes) (MEMBERS.count * (bytes))
#define OVER_MEMBERS(list, term) \
    ({ \
        uint64_t sum = 0; \
        for (int i = 0; (list) && i < MEMBERS.count; i++) \
            sum += (term); \
        sum; \
    })
#define SUM(list, of) abi_bytes(OVER_MEMBERS(list, (list)[i]), of)
#define SUM_GIVEN (sbuf == MPI_IN_PLACE ? SUM(rcounts, rtype) : SUM(counts, type))
#define SUM_TYPED \
    (sbuf == MPI_IN_PLACE ? OVER_MEMBERS(rcounts && rtypes, abi_bytes(rcounts[i], rtypes[i])) \
                          : OVER_MEMBERS(counts && types, abi_bytes(counts[i], types[i])))

#define IF_DONE(action) \
    if (result == MPI_SUCCESS) \
    action

#define BEFORE_LOCAL(size) now->bytes = (size)
#define AFTER_LOCAL(size)
#define BEFORE_POLL
#define AFTER_POLL IF_DONE(now->failed = !*flag)
#define BEFORE_HANDLER
#define AFTER_HANDLER IF_DONE(abi_hide_handler(handler))

#define BEFORE_SEND_INIT message_describe(now, OPERATION_SEND, DATA, dest, tag, comm)
#define AFTER_SEND_INIT \
    IF_DONE(request_add(*request, now, true)); \
    now->bytes = 0
#define BEFORE_SEND \
    BEFORE_SEND_INIT; \
    message_post(now, 1)
#define AFTER_SEND
#define BEFORE_ISEND BEFORE_SEND
#define AFTER_ISEND IF_DONE(request_add(*request, now, false))

#define BEFORE_RECV_INIT message_describe(now, OPERATION_RECEIVE, DATA, source, tag, comm)
#define AFTER_RECV_INIT AFTER_SEND_INIT
#define BEFORE_IRECV \
    BEFORE_RECV_INIT; \
    message_post(now, 1)
#define AFTER_IRECV AFTER_ISEND
#define NEED_STATUS \
    MPI_Status own_status; \
    status = now->unposted && status == MPI_STATUS_IGNORE ? &own_status : status
#define BEFORE_RECV \
    BEFORE_IRECV; \
    NEED_STATUS
#define AFTER_RECV \
    if (now->unposted) \
    message_post_late(now, result == MPI_SUCCESS ? status : NULL)

#define BEFORE_SENDRECV(taken, taken_type) \
    lane->send = *now; \
    message_describe(&lane->send, OPERATION_SEND, DATA, dest, tag, comm); \
    message_post(&lane->send, 1); \
    message_describe(now, OPERATION_RECEIVE, abi_bytes(taken, taken_type), source, rtag, comm); \
    message_post(now, 1); \
    NEED_STATUS
#define AFTER_SENDRECV(taken, taken_type) \
    AFTER_RECV; \
    now->bytes = lane->send.bytes; \
    lane->send.call = CALL_NONE

// A matched probe takes the message, so it is the one that counts as the receive.
#define BEFORE_PROBE(found, takes) \
    const int *has_found = found; \
    message_describe(now, OPERATION_RECEIVE, 0, source, tag, comm); \
    now->unposted = true; \
    NEED_STATUS
#define AFTER_PROBE(found, takes) \
    IF_DONE(now->failed = has_found && !*has_found); \
    if ((takes) && !now->failed) \
    AFTER_RECV

#define BEFORE_START(how_many) now->bytes = requests_start(how_many, request)
#define AFTER_START(how_many)
#define BEFORE_COMPLETE(how_many, found, listed, list) \
    struct completion completion = {how_many, request, found, listed, list, status, false}; \
    status = requests_await(lane, &completion)
#define AFTER_COMPLETE(...) requests_complete(lane, &completion, result)
#define BEFORE_FORGET request_forget(request ? *request : abi.no_request)
#define AFTER_FORGET
#define BEFORE_CANCEL request_cancel(request ? *request : abi.no_request)
#define AFTER_CANCEL

#define BEFORE_COLLECTIVE(rank, size) \
    collective_begin(now, KEY(comm), rank); \
    now->bytes = now->group == NO_GROUP || MEMBERS.is_inter ? 0 : (size)
#define AFTER_COLLECTIVE(...)
#define BEFORE_ICOLLECTIVE BEFORE_COLLECTIVE
#define AFTER_ICOLLECTIVE(...) AFTER_ISEND
#define BEFORE_ON(object, size) \
    collective_begin(now, KEY(object), NO_RANK); \
    now->bytes = (size)
#define AFTER_ON(...)
#define BEFORE_ION BEFORE_ON
#define AFTER_ION(...) AFTER_ISEND
#define BEFORE_TARGET(rank, size) \
    now->kind = OPERATION_TARGET; \
    now->group = group_of(KEY(win)); \
    now->peer = group_peer(now->group, rank); \
    now->bytes = (size)
#define AFTER_TARGET(...)

#define BEFORE_CREATE collective_begin(now, KEY(comm), NO_RANK)
#define AFTER_CREATE IF_DONE(groups_add_part(now, *made))
#define BEFORE_CREATE_APART
#define AFTER_CREATE_APART IF_DONE(groups_add_apart(*made, tag))
#define BEFORE_OPEN(...) BEFORE_CREATE
#define AFTER_OPEN(object, name) IF_DONE(groups_add_copy(now, comm, KEY(*(object)), name))
#define BEFORE_COPY BEFORE_OPEN
#define AFTER_COPY(object) AFTER_OPEN(object, NULL)
#define BEFORE_ICOPY BEFORE_CREATE
#define AFTER_ICOPY \
    AFTER_COPY(made); \
    AFTER_ISEND
#define BEFORE_CLOSE(object) \
    collective_begin(now, (object) ? KEY(*(object)) : 0, NO_RANK); \
    groups_remove(now->group)
#define AFTER_CLOSE(object)
// MPI_Comm_free is collective in name only, and garbage collectors call it in any order.
#define BEFORE_FREE groups_remove(made ? group_of(KEY(*made)) : NO_GROUP)
#define AFTER_FREE
#define BEFORE_NAME(object)
#define AFTER_NAME(object) IF_DONE(groups_name(group_of(KEY(object)), text))
