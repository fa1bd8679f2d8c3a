#include "viewer/trace/trace_wording.h"

#include <inttypes.h>

const char *region_kind_name(enum region_kind kind) {
    static const char *const names[REGION_KIND_COUNT] = {
        [REGION_SEND] = "send",       [REGION_RECEIVE] = "receive",
        [REGION_WAIT] = "wait",       [REGION_COLLECTIVE] = "collective",
        [REGION_OTHER] = "other MPI", [REGION_UNKNOWN] = "unknown"};
    return names[kind];
}

struct short_string moment_phrase(nanos time, nanos largest, nanos step) {
    static const char *const names[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    nanos size = 1;
    for (; unit + 1 < COUNT_OF(names) && largest >= 1000 * size; unit++)
        size *= 1000;
    int decimals = 0;
    for (nanos digit = size; digit > MAX(step, 1); digit /= 10)
        decimals++;
    return short_format("%.*f %s", decimals, (double)time / (double)size, names[unit]);
}

struct short_string span_phrase(nanos span) {
    return moment_phrase(span, span, span / 100);
}

struct short_string lane_label(const struct lane *lane) {
    return lane->thread ? short_format("%u.%u", lane->rank, lane->thread)
                        : short_format("%u", lane->rank);
}

struct short_string lane_phrase(const struct lane *lane) {
    return short_format("Rank %u%s%s%s", lane->rank, lane->host ? " on " : "", lane->host ?: "",
                        lane->thread ? short_format(", thread %u", lane->thread).text : "");
}

static struct short_string bytes_phrase(uint64_t bytes) {
    return short_format("%" PRIu64 " byte%s", bytes, bytes == 1 ? "" : "s");
}

static struct message_phrase describe_collective(const struct trace *trace,
                                                 const struct trace_message *message) {
    const char *name = message->communicator < trace->communicators.count
                           ? trace->communicators.items[message->communicator]
                           : NULL;
    unsigned root = message->peer;
    return (struct message_phrase){
        "On", short_format("%s%s", name ?: "a communicator without a name",
                           root < NO_PEER ? short_format(", root rank %u", root).text : "")};
}

static struct message_phrase describe(const struct trace *trace,
                                      const struct trace_message *message) {
    if (message->kind == NOTE_UNFINISHED)
        return (struct message_phrase){"It", {"never returned"}};
    if (message->kind == NOTE_POLLS)
        return (struct message_phrase){"Polls",
                                       short_format("%u in vain, %s within them", message->polls,
                                                    span_phrase(message->time_in_polls).text)};
    if (message->kind == COLLECTIVE_JOINED)
        return describe_collective(trace, message);
    if (message->kind == COLLECTIVE_SENT || message->kind == COLLECTIVE_RECEIVED)
        return (struct message_phrase){message->kind == COLLECTIVE_SENT ? "Sends" : "Gets",
                                       bytes_phrase(message->bytes)};
    unsigned peer = message->peer;
    return (struct message_phrase){
        message->kind == MESSAGE_SENT ? "To" : "From",
        short_format("%s, %s, tag %u",
                     peer < NO_PEER ? short_format("rank %u", peer).text : "an unknown rank",
                     bytes_phrase(message->bytes).text, message->tag)};
}

size_t call_describe_messages(const struct trace *trace, const struct lane *lane,
                              const struct trace_call *call, struct message_phrase *phrases,
                              size_t limit) {
    size_t count;
    const struct trace_message *messages = lane_messages(lane, call, &count);
    size_t single = count > limit ? limit - 1 : count;
    for (size_t i = 0; i < single; i++)
        phrases[i] = describe(trace, &messages[i]);
    if (single == count)
        return count;
    uint64_t bytes = 0;
    for (size_t i = single; i < count; i++)
        bytes += messages[i].kind < NOTE_POLLS ? messages[i].bytes : 0;
    phrases[single] = (struct message_phrase){
        "And", short_format("%zu more, %s", count - single, bytes_phrase(bytes).text)};
    return limit;
}
