#include "gather/archive/losses.h"

#include <inttypes.h>

enum { RANKS_WIDTH = 30 };

static uint64_t dropped_on(const struct traced_host *host) {
    return host->header.calls - MIN(host->calls, host->header.calls);
}

uint64_t losses_dropped_calls(const struct job_trace *trace) {
    uint64_t sum = 0;
    ARRAY_EACH (host, trace->hosts)
        sum += dropped_on(host);
    return sum;
}

static const struct traced_host *host_of(const struct job_trace *trace, uint32_t rank) {
    uint32_t host = trace->ranks[rank].host;
    return host == NONE ? NULL : &trace->hosts.items[host];
}

bool losses_may_be_mended(const struct job_trace *trace) {
    for (uint32_t rank = 0; rank < trace->size; rank++)
        if (!host_of(trace, rank) || host_of(trace, rank)->is_late)
            return true;
    return trace->unread_files;
}

static struct short_string name_ranks(const rankset *ranks) {
    return short_format("rank%s %s", rankset_count(ranks) == 1 ? "" : "s",
                        rankset_phrase(ranks, RANKS_WIDTH).text);
}

enum { BY_DAMAGE = INT32_MIN };
static int32_t reason_for_drops(const struct traced_host *host) {
    return host->header.stop ?: host->is_damaged ? BY_DAMAGE : STOP_NONE;
}

static struct short_string explain(const struct traced_host *host) {
    switch (reason_for_drops(host)) {
    case STOP_NONE:
        return short_format("the ranks made them faster than they could be written");
    case STOP_AT_LIMIT:
        return short_format("the trace reached its limit of %s. Raise --max-trace-size",
                            size_phrase(host->header.limit).text);
    case STOP_DISK_NEARLY_FULL:
        return short_format("the disk was nearly full");
    case BY_DAMAGE:
        return short_format("their events were overwritten, perhaps by a stray pointer");
    default:
        return short_format("they could not be written: %s", strerror(host->header.stop));
    }
}

// For all hosts that have the same reason as this one, unless an earlier one has it.
static void describe_drops(const struct job_trace *trace, const struct traced_host *first,
                           struct buffer *text) {
    uint64_t count = 0;
    ARRAY_EACH (host, trace->hosts) {
        if (reason_for_drops(host) != reason_for_drops(first) || !dropped_on(host))
            continue;
        if (host < first)
            return;
        count += dropped_on(host);
    }
    buffer_format(text, "%" PRIu64 " %s dropped: %s.\n", count,
                  count == 1 ? "call was" : "calls were", explain(first).text);
}

static void describe_ranks(const struct job_trace *trace, struct buffer *text) {
    AUTO_RANKSET rankset *missing = NULL, *late = NULL;
    for (uint32_t rank = 0; rank < trace->size; rank++)
        if (!host_of(trace, rank) || host_of(trace, rank)->is_late)
            rankset_add(host_of(trace, rank) ? &late : &missing, rank);
    if (trace->unread_files) {
        AUTO_FREE char *reason = text_escape(trace->first_unread.text, "");
        buffer_format(text, "%u event file%s left out: %s.\n", trace->unread_files,
                      trace->unread_files == 1 ? " is" : "s are", reason);
    }
    if (missing && trace->unread_files)
        buffer_format(text, "It lacks %s.\n", name_ranks(missing).text);
    else if (missing)
        buffer_format(
            text,
            "It lacks %s, whose events are not here. A rank has none before MPI_Init returns, "
            "and all hosts must share the output directory. See atp-trace(1).\n",
            name_ranks(missing).text);
    if (late)
        buffer_format(text, "It may lack the last calls of %s, which had not been written.\n",
                      name_ranks(late).text);
}

void losses_describe(const struct job_trace *trace, const char *anchor, struct buffer *text) {
    uint64_t calls = 0;
    ARRAY_EACH (host, trace->hosts)
        calls += host->calls;
    buffer_format(text, "The trace has %" PRIu64 " call%s and %" PRIu64 " message%s: %s\n", calls,
                  calls == 1 ? "" : "s", trace->messages, trace->messages == 1 ? "" : "s", anchor);
    ARRAY_EACH (host, trace->hosts)
        if (dropped_on(host))
            describe_drops(trace, host, text);
    describe_ranks(trace, text);
    if (trace->omitted_messages)
        buffer_format(text,
                      "%" PRIu64 " of its calls' messages are left out, since their other end is "
                      "not known.\n",
                      trace->omitted_messages);
}
