#include "tests/support/stalled_job.h"

#include "tree-merge/json/json.h"

#define IN_MPI "main@a.c:5 MPI_Wait!/lib/libmpi.so.40"
#define ASLEEP "main@a.c:9 load@io.c:88 sleep!/lib/libc.so.6"
enum { MESSAGE_BYTES = 8 << 20 };

struct comm_record *stall_add(struct report *report, const char *ranks, struct comm_record record) {
    struct comm_record *added = ARRAY_ADD(report->records);
    *added = record;
    added->ranks = ranks_of(ranks);
    return added;
}

struct report *stalled_job(uint32_t size, const char *asleep) {
    struct report *report = report_create();
    AUTO_RANKSET rankset *all = rankset_range(0, size);
    report->size = size;
    report->idle = 5 * SECOND;
    report->flags[RANK_BLOCKED] = ranks_of(asleep);
    report->flags[RANK_SPINNING] = rankset_difference(all, report->flags[RANK_BLOCKED]);
    report->flags[RANK_RECORDED] = rankset_share(all);
    report->flags[RANK_ITEMIZED] = rankset_share(all);
    report->flags[RANK_SETTLED] = rankset_share(all);
    add_stack(report, ROLE_LEAD, keep(rankset_format(report->flags[RANK_SPINNING])), IN_MPI);
    if (*asleep)
        add_stack(report, ROLE_LEAD, asleep, ASLEEP);
    stall_add(report, keep(rankset_format(all)),
              (struct comm_record){RECORD_MEMBER, .comm = RECORD_WORLD, .number = size,
                                   .name = intern("MPI_COMM_WORLD")});
    return report;
}

static struct comm_record *add_message(struct report *report, enum record_kind kind,
                                       const char *ranks, int peer, int tag, const char *call) {
    return stall_add(report, ranks,
                     (struct comm_record){kind, PEER_OFFSET, peer, tag, RECORD_WORLD,
                                          .bytes = MESSAGE_BYTES, .call = intern(call),
                                          .site = intern("a.c:5")});
}

struct comm_record *stall_receive(struct report *report, const char *ranks, int peer, int tag) {
    struct comm_record *record = add_message(report, RECORD_RECEIVE, ranks, peer, tag, "MPI_Recv");
    record->incomplete = true;
    return record;
}

void stall_send(struct report *report, const char *ranks, int peer, int tag) {
    add_message(report, RECORD_SEND, ranks, peer, tag, "MPI_Send")->incomplete = true;
    struct comm_record *message = stall_message(report, ranks, -peer, tag);
    AUTO_RANKSET rankset *senders = TAKE(message->ranks);
    RANKSET_EACH (sender, senders)
        rankset_add(&message->ranks, sender + peer);
    message->site = intern("a.c:5");
}

struct comm_record *stall_request(struct report *report, enum record_kind kind, const char *ranks,
                                  int peer, int tag) {
    struct comm_record *record = add_message(report, kind, ranks, peer, tag, "MPI_Waitall");
    record->started.name = intern(kind == RECORD_SEND ? "MPI_Isend" : "MPI_Irecv");
    record->started.site = intern("a.c:4");
    return record;
}

struct comm_record *stall_message(struct report *report, const char *ranks, int peer, int tag) {
    struct comm_record *record =
        add_message(report, RECORD_UNRECEIVED, ranks, peer, tag, "MPI_Send");
    record->site = intern("a.c:3");
    record->count = 1;
    return record;
}

struct comm_record *stall_join(struct report *report, const char *ranks, const char *call) {
    struct comm_record record = {RECORD_JOIN, .comm = RECORD_WORLD, .number = STALLED_AT,
                                 .call = intern(call)};
    stall_add(report, ranks, record)->incomplete = true;
    record.kind = RECORD_COLLECTIVE;
    return stall_add(report, ranks, record);
}

void stall_expect(struct report *report, const char *suspects, enum confidence confidence,
                  const char *text) {
    AUTO(buffer_release) struct buffer json = {0}, before = {0}, after = {0};
    report_tidy(report);
    report_judge(report);
    assert_contains(report->verdict, text);
    assert_ranks(report->suspects, suspects);
    assert_int_equal(report->proven + 2 * report->certain, confidence);
    report_write_json(report, &json);
    AUTO_REPORT struct report *copy = report_read_json(json.data, json.size, NULL);
    require(copy);
    verdict_explain(report, &before);
    verdict_explain(copy, &after);
    assert_text(after.data, before.data);
}
