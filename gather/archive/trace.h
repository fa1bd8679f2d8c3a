// A job's trace in memory, on its way from the hosts' event files to an OTF2 archive.
#pragma once

#include "common/hash_index.h"
#include "common/memory.h"
#include "gather/trace/event_file.h"
#include "tree-merge/rankset/rankset.h"

#define NONE UINT32_MAX
#define NEVER INT64_MAX

enum event_kind {
    EVENT_OMITTED,
    EVENT_ENTER,
    EVENT_LEAVE,
    EVENT_LEAVE_POLLS, // `bytes` is their number, and that of the event before the time in them
    EVENT_LEAVE_UNFINISHED,
    EVENT_DROPPING,
    EVENT_RESUMING,
    EVENT_SEND,
    EVENT_ISEND,
    EVENT_ISEND_COMPLETE,
    EVENT_RECEIVE,
    EVENT_IRECV_REQUEST,
    EVENT_IRECV,
    EVENT_CANCELLED,
    EVENT_COLLECTIVE_BEGIN,
    EVENT_COLLECTIVE_END,
    EVENT_COLLECTIVE_REQUEST,
    EVENT_COLLECTIVE_COMPLETE,
};

struct event_ref {
    uint32_t location, index;
};
#define NO_EVENT ((struct event_ref){NONE, NONE})

struct event {
    nanos time;
    uint64_t bytes; // of a collective: sent at its beginning, and received at its end
    uint32_t kind : 5;
    uint32_t subject : 27; // a region, a message's communicator, or a collective
    int32_t peer, tag;
    uint32_t request; // unique in its rank; within a thread it rises in the order of posting
    // For a receive, its send. For the end of a collective, its beginning, and for that, the next
    // member's.
    struct event_ref partner;
};

// A receive with a wildcard has this for a peer, until the communicators are known.
static inline int32_t peer_by_member(int32_t member) {
    return ANY_RANK - 1 - member;
}
// The size of a receive whose status cannot be relied on.
#define BYTES_AS_SENT (RAW_CANCELLED - 1)

static inline bool event_is_send(const struct event *event) {
    return event->kind == EVENT_SEND || event->kind == EVENT_ISEND;
}

static inline bool event_is_receive(const struct event *event) {
    return event->kind == EVENT_RECEIVE || event->kind == EVENT_IRECV;
}

static inline bool event_ends_collective(const struct event *event) {
    return event->kind == EVENT_COLLECTIVE_END || event->kind == EVENT_COLLECTIVE_COMPLETE;
}

// One thread. The first of each rank has the rank's number for an index.
struct location {
    uint32_t rank, thread;
    ARRAY(struct event) events;
    uint64_t written; // events of OTF2
};

struct traced_rank {
    uint32_t host;                     // NONE if no file has the rank
    nanos started;                     // by its host's clock
    nanos whole_until;                 // when it first lost events, or NEVER
    uint32_t first_extra, extra_count; // its locations besides the first
};

struct traced_host {
    struct event_file_header header;
    uint64_t calls; // that are in the trace
    bool is_damaged;
    bool is_late;  // its last events had not been written in time
    nanos started; // its first rank
    double offset; // its clock at `started`, as the job's
    double drift;  // what the job's clock gains on it
};

struct member {
    uint32_t rank;
    int32_t side, own;
};
struct traced_comm {
    uint64_t id;
    const char *name; // interned, or NULL
    bool is_inter;
    uint32_t ref; // in the archive, or NONE if no event has it
    ARRAY(struct member) members;
    struct hash_index by_rank;
};

// Who cannot leave a collective before whom has entered it.
enum flow { FLOW_NONE, FLOW_FROM_ROOT, FLOW_TO_ROOT, FLOW_ALL };
struct collective {
    uint64_t number;
    uint32_t comm;
    int32_t root;
    uint16_t call;
    uint8_t flow;
    struct event_ref first;  // of the members' beginnings
    struct event_ref anchor; // the root's, or any if there is no root
};

// One call at one line. The strings are interned, and may be NULL.
struct region {
    unsigned call;
    const char *file, *function;
    uint32_t line;
};

// Starts as {0}.
struct job_trace {
    uint32_t size;
    struct traced_rank *ranks;
    ARRAY(struct traced_host) hosts;
    ARRAY(struct location) locations;
    ARRAY(struct region) regions;
    ARRAY(struct traced_comm) comms;
    ARRAY(struct collective) collectives;
    struct hash_index region_index, comm_index, collective_index;
    uint32_t unread_files;
    struct error first_unread;
    uint64_t messages;         // that were sent
    uint64_t omitted_messages; // ends of one that could not be placed
    nanos end;                 // it begins at 0
    nanos wall;                // then
};

static inline struct event *trace_event(const struct job_trace *trace, struct event_ref ref) {
    return &trace->locations.items[ref.location].events.items[ref.index];
}

static inline uint32_t trace_host_of(const struct job_trace *trace, uint32_t location) {
    return trace->ranks[trace->locations.items[location].rank].host;
}

// Once all files are read: matches messages, and corrects the clocks.
void trace_finish(struct job_trace *trace);
void trace_release(struct job_trace *trace);
