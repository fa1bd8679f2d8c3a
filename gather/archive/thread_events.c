#include "gather/archive/thread_events.h"

#include "gather/archive/calls.h"
#include "gather/archive/comms.h"

static struct location *location_of(const struct thread_reader *reader) {
    return &reader->trace->locations.items[reader->location];
}

static struct traced_rank *rank_of(const struct thread_reader *reader) {
    return &reader->trace->ranks[location_of(reader)->rank];
}

static struct traced_host *host_of(const struct thread_reader *reader) {
    return &reader->trace->hosts.items[rank_of(reader)->host];
}

static struct event_ref ref_of(const struct thread_reader *reader, uint32_t index) {
    return index == NONE ? NO_EVENT : (struct event_ref){reader->location, index};
}

static uint32_t add_event(struct thread_reader *reader, struct event event) {
    struct location *location = location_of(reader);
    event.time = reader->time;
    if (!event.request)
        event.request = reader->first_request + location->events.count;
    if (!event_ends_collective(&event))
        event.partner = NO_EVENT;
    *ARRAY_ADD(location->events) = event;
    return location->events.count - 1;
}

static uint32_t add_late_event(struct thread_reader *reader, struct event event) {
    uint32_t index = add_event(reader, event);
    reader->open.first_late = reader->open.first_late ?: index;
    return index;
}

static struct handle_use *add_use(struct thread_reader *reader, enum use_kind kind, uint64_t handle,
                                  uint32_t event) {
    struct handle_use *use = ARRAY_ADD(*reader->uses);
    *use = (struct handle_use){reader->time, handle, .event = ref_of(reader, event), .kind = kind};
    return use;
}

static void join_collective(struct thread_reader *reader) {
    struct open_call *open = &reader->open;
    struct event_ref ref = ref_of(reader, open->begin);
    struct event *begin = trace_event(reader->trace, ref);
    if (begin->kind == EVENT_OMITTED)
        return;
    collective_join(reader->trace, open->collective, ref, begin->bytes || open->received);
    if (begin->kind == EVENT_COLLECTIVE_BEGIN || open->ends_at_once)
        add_event(reader, (struct event){.kind = begin->kind == EVENT_COLLECTIVE_BEGIN
                                                     ? EVENT_COLLECTIVE_END
                                                     : EVENT_COLLECTIVE_COMPLETE,
                                         .subject = begin->subject,
                                         .bytes = open->received,
                                         .request = begin->request,
                                         .partner = ref});
}

static void close_call(struct thread_reader *reader, enum event_kind kind, uint64_t polls) {
    struct open_call *open = &reader->open;
    struct location *location = location_of(reader);
    for (size_t i = open->first_late; i && i < location->events.count; i++)
        location->events.items[i].time = reader->time;
    for (size_t i = open->first_use; i < reader->uses->count; i++)
        if (reader->uses->items[i].kind <= USE_PREPARE)
            reader->uses->items[i].time = reader->time;
    if (open->collective.number)
        join_collective(reader);
    uint32_t region = location->events.items[open->first_event].subject;
    add_event(reader, (struct event){.kind = kind, .subject = region, .bytes = polls});
    host_of(reader)->calls += MAX(polls, 1);
    open->is_open = false;
}

// A call that is still open has been left by longjmp, or is MPI_Finalize running a callback.
static void open_call(struct thread_reader *reader, uint64_t key) {
    if (reader->open.is_open)
        close_call(reader, EVENT_LEAVE, 0);
    if (reader->is_dropping)
        add_event(reader, (struct event){.kind = EVENT_RESUMING});
    reader->is_dropping = false;
    uint32_t region = regions_find(reader->trace, reader->sites, key);
    reader->open = (struct open_call){
        .is_open = true,
        .call = key_call(key),
        .first_event = add_event(reader, (struct event){.kind = EVENT_ENTER, .subject = region}),
        .first_use = reader->uses->count,
        .operation = NONE};
}

void thread_reader_skip(struct thread_reader *reader) {
    if (reader->open.is_open) {
        location_of(reader)->events.count = reader->open.first_event;
        reader->uses->count = reader->open.first_use;
        reader->open.is_open = false;
    }
    if (reader->is_dropping)
        return;
    reader->is_dropping = true;
    rank_of(reader)->whole_until = MIN(rank_of(reader)->whole_until, reader->time);
    add_event(reader, (struct event){.kind = EVENT_DROPPING});
    add_use(reader, USE_GAP, 0, NONE);
}

// By the host's clock, or -1 if it is none that this thread can have read since its last.
static nanos time_of(const struct thread_reader *reader, uint64_t raw) {
    nanos time = (nanos)(raw - (uint64_t)reader->ahead);
    nanos now = host_of(reader)->header.now,
          slack = SECOND + (now - rank_of(reader)->started) / 100;
    return time >= reader->time && time <= now + slack ? time : -1;
}

// Threads that have one location in turn need not agree to the nanosecond.
static bool advance(struct thread_reader *reader, uint64_t raw) {
    nanos time = time_of(reader, raw);
    if (time < 0 && time_of(reader, raw + MILLISECOND) >= 0)
        return true;
    reader->time = MAX(time, reader->time);
    return time >= 0;
}

static bool is_call(uint64_t key) {
    return key_call(key) != CALL_NONE && key_call(key) <= TRACED_FINALIZE;
}

// The writer adds a run that is still going on, and may be late with it.
static bool read_polls(struct thread_reader *reader, const uint64_t *words) {
    struct poll_run run;
    memcpy(&run, words, sizeof run);
    struct location *location = location_of(reader);
    struct event *last =
        location->events.count ? &location->events.items[location->events.count - 1] : NULL;
    if (!is_call(raw_value(run.head)) || !run.count || run.end < run.start ||
        run.count - 1 > (uint64_t)run.end - (uint64_t)run.start)
        return false;
    if (last && last->kind == EVENT_LEAVE_POLLS && run.start == reader->polls_began) {
        if (run.count >= last->bytes && advance(reader, run.end)) {
            host_of(reader)->calls += run.count - last->bytes;
            last->time = reader->time;
            last->bytes = run.count;
            last[-1].bytes = run.time_inside;
        }
        return true;
    }
    if (run.start == reader->polls_began || time_of(reader, run.start) < 0 ||
        time_of(reader, run.end) < 0)
        return true;
    advance(reader, run.start);
    reader->polls_began = run.start;
    open_call(reader, raw_value(run.head));
    location->events.items[reader->open.first_event].bytes = run.time_inside;
    advance(reader, run.end);
    close_call(reader, EVENT_LEAVE_POLLS, run.count);
    return true;
}

static struct event read_message(struct thread_reader *reader, enum event_kind kind,
                                 const uint64_t *words) {
    int32_t peer = (int32_t)words[2];
    bool is_known = peer >= ANY_RANK && peer < (int32_t)reader->trace->size && words[1];
    return (struct event){.kind = kind,
                          .bytes = raw_value(words[0]),
                          .subject = is_known ? comms_find(reader->trace, words[1]) : 0,
                          .peer = is_known ? peer : NO_RANK,
                          .tag = (int32_t)(words[2] >> 32)};
}

static bool has_two_halves(unsigned call) {
    return call == CALL_Sendrecv || call == CALL_Sendrecv_replace || call == CALL_Isendrecv ||
           call == CALL_Isendrecv_replace;
}

// MPICH leaves the status of MPI_Isendrecv empty.
static void read_post(struct thread_reader *reader, const uint64_t *words) {
    struct event event = read_message(reader, EVENT_IRECV_REQUEST, words);
    event.bytes = has_two_halves(reader->open.call) ? BYTES_AS_SENT : 0;
    reader->open.operation = add_event(reader, event);
}

static bool read_collective(struct thread_reader *reader, const uint64_t *words) {
    struct open_call *open = &reader->open;
    int32_t root = (int32_t)words[2];
    if (open->collective.number || !words[4] || root < NO_RANK ||
        root >= (int32_t)reader->trace->size || !call_is_collective(open->call))
        return false;
    open->collective = (struct collective){.number = words[4],
                                           .comm = comms_find(reader->trace, words[1]),
                                           .root = root,
                                           .call = open->call};
    open->received = words[3];
    open->operation = open->begin = add_event(
        reader, (struct event){.kind = EVENT_COLLECTIVE_BEGIN, .bytes = raw_value(words[0])});
    return true;
}

static void read_request(struct thread_reader *reader, enum use_kind kind, uint64_t handle) {
    struct open_call *open = &reader->open;
    struct handle_use *use = handle ? add_use(reader, kind, handle, open->operation) : NULL;
    if (open->operation == NONE)
        return;
    struct event_ref ref = ref_of(reader, open->operation);
    struct event *event = trace_event(reader->trace, ref);
    open->operation = NONE;
    event->kind = event->kind == EVENT_SEND               ? EVENT_ISEND
                  : event->kind == EVENT_COLLECTIVE_BEGIN ? EVENT_COLLECTIVE_REQUEST
                                                          : event->kind;
    bool is_collective = event->kind == EVENT_COLLECTIVE_REQUEST;
    if (use) {
        use->bytes = open->received;
        use->begins_as = is_collective ? EVENT_OMITTED : event->kind;
    }
    if (kind == USE_PREPARE)
        event->kind = EVENT_OMITTED;
    else if (!use && is_collective)
        open->ends_at_once = true;
    else if (!use && event->kind == EVENT_ISEND)
        add_late_event(reader, request_completion(reader->trace, ref, 0, (struct event){0}));
}

static void read_comm(struct thread_reader *reader, const uint64_t *words) {
    char name[RAW_NAME_WORDS * sizeof *words + 1] = "";
    memcpy(name, &words[3], sizeof name - 1);
    struct member member = {location_of(reader)->rank, (int32_t)(words[2] >> 32),
                            (int32_t)words[2]};
    if (words[1] != WORLD_ID && member.side >= ANY_RANK &&
        member.side < (int32_t)reader->trace->size)
        comms_add_member(reader->trace, words[1], member, name);
}

// What fails in a call that also receives is mostly the receive, for a message that is too long.
static void read_failure(struct thread_reader *reader) {
    struct open_call *open = &reader->open;
    struct location *location = location_of(reader);
    for (size_t i = open->first_event + 1; i < location->events.count; i++)
        if (location->events.items[i].kind != EVENT_SEND || !has_two_halves(open->call))
            location->events.items[i].kind = EVENT_OMITTED;
    reader->uses->count = open->first_use;
    open->operation = NONE;
}

static bool read_within_call(struct thread_reader *reader, const uint64_t *words) {
    enum raw_kind kind = raw_kind(words[0]);
    uint64_t value = raw_value(words[0]);
    switch (kind) {
    case RAW_LEAVE:
        if (!advance(reader, value))
            return false;
        close_call(reader, EVENT_LEAVE, 0);
        break;
    case RAW_SEND:
        reader->open.operation = add_event(reader, read_message(reader, EVENT_SEND, words));
        break;
    case RAW_POST:
        read_post(reader, words);
        break;
    case RAW_RECEIVE:
        add_late_event(reader, read_message(reader, EVENT_RECEIVE, words));
        break;
    case RAW_COLLECTIVE:
        return read_collective(reader, words);
    case RAW_REQUEST:
    case RAW_PERSISTENT:
        read_request(reader, kind == RAW_REQUEST ? USE_MAKE : USE_PREPARE, value);
        break;
    case RAW_START:
        add_use(reader, USE_START, value, add_event(reader, (struct event){0}));
        break;
    case RAW_FREE:
        add_use(reader, USE_FREE, value, NONE);
        break;
    case RAW_COMPLETE:
        add_use(reader, USE_END, value,
                add_late_event(reader, (struct event){.bytes = words[1],
                                                      .peer = (int32_t)words[2],
                                                      .tag = (int32_t)(words[2] >> 32)}));
        break;
    default:
        read_failure(reader);
    }
    return true;
}

// Returns false for what no rank would have written.
static bool read_event(struct thread_reader *reader, const uint64_t *words) {
    switch (raw_kind(words[0])) {
    case RAW_ENTER:
        if (!is_call(raw_value(words[0])) || !advance(reader, words[1]))
            return false;
        open_call(reader, raw_value(words[0]));
        return true;
    case RAW_POLLS:
        return read_polls(reader, words);
    case RAW_GAP:
        thread_reader_skip(reader);
        return true;
    case RAW_COMM:
        read_comm(reader, words);
        return true;
    default:
        return !reader->open.is_open || read_within_call(reader, words);
    }
}

// After damage, the next block is the first place that is sure to begin an event.
void thread_reader_add(struct thread_reader *reader, const uint64_t *words, size_t count) {
    reader->time = MAX(reader->time, rank_of(reader)->started);
    for (size_t at = 0, size; at < count; at += size) {
        size = raw_words(raw_kind(words[at]));
        if (!size || size > count - at || !read_event(reader, words + at)) {
            host_of(reader)->is_damaged = true;
            thread_reader_skip(reader);
            return;
        }
    }
}

void thread_reader_finish(struct thread_reader *reader) {
    reader->time = MAX(reader->time, rank_of(reader)->started);
    if (host_of(reader)->header.stop)
        thread_reader_skip(reader);
    if (!reader->open.is_open)
        return;
    reader->time = MAX(reader->time, host_of(reader)->header.now);
    close_call(reader, EVENT_LEAVE_UNFINISHED, 0);
}
