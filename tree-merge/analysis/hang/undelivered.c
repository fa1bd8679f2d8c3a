// Finds messages that have their receives and do not arrive. Only those are evidence against the
// machine rather than the program.
#include "tree-merge/analysis/hang/causes.h"
#include "tree-merge/model/intern.h"

struct delivery {
    uint32_t sender, receiver;
    const struct comm_record *wait, *message; // `message` is NULL if it is the sender that waits
};

static struct delivery delivery_of(const struct wait_graph *graph, struct overdue_wait overdue) {
    const struct queue_entry *entry = &graph->matching.entries[overdue.entry];
    const struct comm_record *wait = entry_record(&graph->matching, entry),
                             *message = matching_message(&graph->matching, entry);
    return message
               ? (struct delivery){record_peer(message, overdue.rank), overdue.rank, wait, message}
               : (struct delivery){overdue.rank, record_peer(wait, overdue.rank), wait};
}

static void claim_delivery(struct inquiry *inquiry, struct delivery delivery, struct cause *cause) {
    const struct comm_record *wait = delivery.wait, *message = delivery.message;
    struct claim *claim = cause_add_claim(
        cause,
        (struct claim){CLAIM_UNDELIVERED, rankset_range(delivery.sender, delivery.sender + 1),
                       rankset_range(delivery.receiver, delivery.receiver + 1), .comm = wait->comm,
                       .tag = CLAIMED((message ? message : wait)->tag)});
    struct claimed_call own = {wait->started.name ? wait->started.name : wait->call,
                               wait->started.name ? wait->started.site : wait->site};
    if (message) {
        claim->call = (struct claimed_call){message->call, message->site, message->function};
        claim->started = own;
    } else {
        claim->call = own;
    }
    if (claim->call.name)
        claim->bytes = CLAIMED((message ? message : wait)->bytes);
    rankset_add(&inquiry->mentioned, message ? delivery.receiver : delivery.sender);
}

// The hosts that are at one end of every delivery so far.
struct common_hosts {
    const struct host *hosts[2];
    size_t between, within; // how many deliveries are between hosts, and within one
};

static void add_hosts(const struct report *report, struct delivery delivery,
                      struct common_hosts *common) {
    const struct host *from = report_host_of(report, delivery.sender),
                      *to = report_host_of(report, delivery.receiver);
    if (from == to || !from || !to) {
        common->within++;
    } else if (!common->between++) {
        common->hosts[0] = from;
        common->hosts[1] = to;
    } else {
        for (int i = 0; i < 2; i++)
            if (common->hosts[i] != from && common->hosts[i] != to)
                common->hosts[i] = NULL;
    }
}

static void claim_hosts(const struct common_hosts *common, struct cause *cause) {
    const struct host *const *hosts = common->hosts;
    const struct host *one = hosts[0] ? hosts[0] : hosts[1];
    if (common->within) {
        cause->doubt = "MPI may only be slow, or stuck in itself";
        return;
    }
    cause_add_claim(cause, (struct claim){CLAIM_HOSTS, rankset_share(cause->suspects),
                                          .count = CLAIMED(common->between),
                                          .object = one ? one->name : NULL,
                                          .detail = hosts[0] && hosts[1] ? hosts[1]->name : NULL});
    cause->doubt = "the transfer may only be slow";
}

// Where a receiver is known to wait, the sender's wait for the same message adds nothing.
void find_undelivered(struct inquiry *inquiry) {
    enum { NAMED = 2, COUNTED_LIMIT = 4096 };
    const struct wait_graph *graph = &inquiry->graph;
    struct cause cause = {CAUSE_UNDELIVERED};
    struct common_hosts common = {0};
    for (int by_receiver = 1; by_receiver >= 0 && !cause.suspects; by_receiver--)
        ARRAY_EACH (overdue, graph->overdue) {
            struct delivery delivery = delivery_of(graph, *overdue);
            if ((delivery.message != NULL) != by_receiver ||
                common.between + common.within == COUNTED_LIMIT ||
                !rankset_has(inquiry->settled, delivery.sender) ||
                !rankset_has(inquiry->settled, delivery.receiver))
                continue;
            if (cause.claims.count < NAMED)
                claim_delivery(inquiry, delivery, &cause);
            add_hosts(inquiry->report, delivery, &common);
            rankset_add(&cause.suspects, delivery.sender);
            rankset_add(&cause.suspects, delivery.receiver);
        }
    if (!cause.suspects)
        return;
    claim_hosts(&common, &cause);
    rankset_join(&inquiry->explained, cause.suspects);
    *ARRAY_ADD(inquiry->report->causes) = cause;
}
