// Phrases about a trace that the terminal and the page share.
#pragma once

#include "viewer/trace/trace.h"

// "send", "collective".
const char *region_kind_name(enum region_kind kind);

// To three digits: "20.5 ms".
struct short_string span_phrase(nanos span);
// In the unit that suits `largest`, with enough digits to tell apart times that are `step` apart.
struct short_string moment_phrase(nanos time, nanos largest, nanos step);

// "3", or "3.1" for the rank's second thread.
struct short_string lane_label(const struct lane *lane);
// "Rank 3 on n2".
struct short_string lane_phrase(const struct lane *lane);

// The label is "To", "From" or the like, and the text "rank 2, 8192 bytes, tag 7".
struct message_phrase {
    const char *label;
    struct short_string text;
};
// Describes a call's messages in at most `limit` phrases, which is at least 1. The last may sum up
// the rest. Returns how many there are.
size_t call_describe_messages(const struct trace *trace, const struct lane *lane,
                              const struct trace_call *call, struct message_phrase *phrases,
                              size_t limit);
