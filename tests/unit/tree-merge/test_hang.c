// Verdicts on hangs, from records that are made by hand.
#include "signal-handler/shm/recorder_shm.h"
#include "tests/support/support.h"
#include "tree-merge/analysis/verdict.h"

#define IN_MPI "main@a.c:5 MPI_Wait!/lib/libmpi.so.40"
#define ASLEEP "main@a.c:9 load@io.c:88 sleep!/lib/libc.so.6"

// All ranks are recorded, have stood still, and are in MPI except those `asleep`.
static struct report *job(uint32_t size, const char *asleep) {
    struct report *report = report_create();
    AUTO_RANKSET rankset *all = rankset_range(0, size);
    report->size = size;
    report->idle = 5 * SECOND;
    report->flags[RANK_BLOCKED] = ranks_of(asleep);
    report->flags[RANK_SPINNING] = rankset_difference(all, report->flags[RANK_BLOCKED]);
    report->flags[RANK_RECORDED] = rankset_share(all);
    report->flags[RANK_SETTLED] = rankset_share(all);
    add_stack(report, ROLE_LEAD, keep(rankset_format(report->flags[RANK_SPINNING])), IN_MPI);
    if (*asleep)
        add_stack(report, ROLE_LEAD, asleep, ASLEEP);
    *ARRAY_ADD(report->records) = (struct comm_record){.kind = RECORD_MEMBER,
                                                       .comm = RECORD_WORLD,
                                                       .number = size,
                                                       .name = intern("MPI_COMM_WORLD"),
                                                       .ranks = rankset_share(all)};
    return report;
}

static void add(struct report *report, const char *ranks, struct comm_record record) {
    record.ranks = ranks_of(ranks);
    *ARRAY_ADD(report->records) = record;
}

static void add_counter(struct report *report, enum record_kind kind, const char *ranks, int offset,
                        int tag) {
    add(report, ranks,
        (struct comm_record){.kind = kind,
                             .form = PEER_OFFSET,
                             .peer = offset,
                             .counter = message_increment(WORLD_ID, tag)});
}

static void waits(struct report *report, enum record_kind kind, const char *ranks, int offset,
                  int tag) {
    add(report, ranks,
        (struct comm_record){.kind = kind,
                             .form = PEER_OFFSET,
                             .peer = offset,
                             .tag = tag,
                             .comm = RECORD_WORLD,
                             .bytes = 8 << 20,
                             .call = intern(kind == RECORD_SEND ? "MPI_Send" : "MPI_Recv"),
                             .site = intern("a.c:5")});
    add_counter(report, kind == RECORD_SEND ? RECORD_SENT : RECORD_POSTED, ranks, offset, tag);
}

static void joins(struct report *report, const char *ranks, const char *call, int root) {
    struct comm_record record = {
        .kind = RECORD_JOIN, .comm = RECORD_WORLD, .number = 100, .call = intern(call)};
    add(report, ranks, record);
    record.kind = RECORD_COLLECTIVE;
    record.form = root < 0 ? PEER_NONE : PEER_RANK;
    record.peer = MAX(root, 0);
    add(report, ranks, record);
}

static void expect(struct report *report, const char *suspects, bool proven, const char *text) {
    report_tidy(report);
    report_judge(report);
    assert_contains(report->verdict, text);
    assert_ranks(report->suspects, suspects);
    assert_int_equal(report->proven, proven);
}

static void a_long_chain_leads_to_its_root(void **state) {
    AUTO_REPORT struct report *report = job(100000, "7");
    waits(report, RECORD_RECEIVE, "0-6", 1, 7);
    waits(report, RECORD_RECEIVE, "8-99999", -1, 7);
    expect(report, "7", true,
           "Rank 7 is not in MPI: it sleeps in load at io.c:88. Ranks 6 and 8 wait for its "
           "messages (tag 7), and the other 99997 wait behind them.");
}

static void a_matched_receive_is_no_edge(void **state) {
    AUTO_REPORT struct report *report = job(3, "0,2");
    waits(report, RECORD_RECEIVE, "1", -1, 0);
    waits(report, RECORD_RECEIVE, "1", 1, 0);
    add_counter(report, RECORD_SENT, "0", 1, 0);
    expect(report, "2", true, "Rank 1 waits for its messages");
}

// Rank 1 is in step 2 of an exchange, and both of its neighbours have gone on to step 3.
static void a_sender_that_is_ahead_does_not_hide_its_wrong_tag(void **state) {
    AUTO_REPORT struct report *report = job(3, "");
    for (int side = -1; side <= 1; side += 2) {
        const char *neighbour = side < 0 ? "0" : "2";
        waits(report, RECORD_RECEIVE, "1", side, 2);
        add_counter(report, RECORD_SENT, neighbour, -side, side < 0 ? 2 : 999);
        waits(report, RECORD_SEND, neighbour, -side, 3);
    }
    expect(report, "1-2", false, "Rank 1 waits for tag 2 from rank 2, which has sent it tag 999.");
}

static void senders_that_are_ahead_are_not_waited_for(void **state) {
    AUTO_REPORT struct report *report = job(4, "3");
    waits(report, RECORD_RECEIVE, "1", -1, 2);
    add_counter(report, RECORD_SENT, "0", 1, 2);
    waits(report, RECORD_SEND, "0", 1, 3);
    waits(report, RECORD_SEND, "1", 1, 2);
    waits(report, RECORD_RECEIVE, "2", 1, 1);
    expect(report, "3", true, "Rank 2 waits for its messages (tag 1)");
}

static void those_behind_a_cycle_are_not_in_it(void **state) {
    AUTO_REPORT struct report *report = job(8, "");
    waits(report, RECORD_SEND, "0-4", 1, 0);
    waits(report, RECORD_SEND, "5", -5, 0);
    joins(report, "6-7", "MPI_Barrier", -1);
    expect(report, "0-5", true,
           "Deadlock: 0 -> 1 -> ... -> 5 -> 0. Each is in MPI_Send of 8 MiB at a.c:5 and none has "
           "posted a receive.");
}

static void every_cycle_is_blamed(void **state) {
    AUTO_REPORT struct report *report = job(6, "");
    waits(report, RECORD_RECEIVE, "0-4:2", 1, 0);
    waits(report, RECORD_RECEIVE, "1-5:2", -1, 0);
    expect(report, "0-5", true, "There are 2 more such deadlocks.");
}

static void a_wait_for_any_is_no_deadlock_while_one_could_answer(void **state) {
    AUTO_REPORT struct report *report = job(3, "2");
    add(report, "0",
        (struct comm_record){.kind = RECORD_RECEIVE,
                             .form = PEER_ANY,
                             .comm = RECORD_WORLD,
                             .unposted = true,
                             .call = intern("MPI_Recv")});
    waits(report, RECORD_RECEIVE, "1", -1, 0);
    expect(report, "2", true, "Rank 0 waits for any rank's messages");
}

static void the_rarest_of_the_wrong_tags_is_a_guess(void **state) {
    AUTO_REPORT struct report *report = job(4, "");
    add(report, "0",
        (struct comm_record){.kind = RECORD_RECEIVE,
                             .form = PEER_ANY,
                             .tag = 5,
                             .comm = RECORD_WORLD,
                             .unposted = true,
                             .call = intern("MPI_Recv")});
    waits(report, RECORD_SEND, "1", -1, 6);
    waits(report, RECORD_SEND, "2", -2, 99);
    waits(report, RECORD_SEND, "3", -3, 6);
    expect(report, "0,2", false, "but rank 2 is sending it tag 99.");
}

static void a_buffered_wrong_tag_is_read_from_the_counter(void **state) {
    enum { COMM = 0x12345678 };
    AUTO_REPORT struct report *report = job(4, "");
    add(report, "0-3", (struct comm_record){.kind = RECORD_MEMBER, .comm = COMM, .number = 4});
    add(report, "0",
        (struct comm_record){.kind = RECORD_RECEIVE,
                             .form = PEER_ANY,
                             .tag = 5,
                             .comm = COMM,
                             .unposted = true,
                             .call = intern("MPI_Recv")});
    for (int rank = 1; rank < 4; rank++) {
        struct short_string own = short_format("%d", rank);
        waits(report, RECORD_RECEIVE, own.text, -rank, 0);
        add(report, own.text,
            (struct comm_record){.kind = RECORD_SENT,
                                 .form = PEER_OFFSET,
                                 .peer = -rank,
                                 .counter = message_increment(COMM, rank == 2 ? 99 : 6)});
    }
    expect(report, "0,2", false, "but rank 2 has sent it tag 99.");
}

static void a_finished_rank_is_blamed_if_that_explains_two_things(void **state) {
    for (int things = 1; things <= 3; things++) {
        AUTO_REPORT struct report *report = job(7, "");
        joins(report, things == 3 ? "0-4" : "0-5", "MPI_Finalize", -1);
        waits(report, RECORD_RECEIVE, "6", -4, 0);
        if (things == 2)
            add_counter(report, RECORD_SENT, "6", -4, 0);
        if (things == 3)
            waits(report, RECORD_SEND, "5", -3, 0);
        expect(report, things > 1 ? "2" : "6", false,
               things > 1 ? "Rank 2 has gone to" : "rank 6 waits");
    }
}

static void who_is_wrong_about_a_missing_message_is_a_guess(void **state) {
    AUTO_REPORT struct report *report = job(4, "");
    joins(report, "0-2", "MPI_Barrier", -1);
    waits(report, RECORD_RECEIVE, "3", -1, 0);
    expect(report, "3", false, "rank 3 waits in MPI_Recv at a.c:5 for a message from rank 2");
}

static void roots_must_match(void **state) {
    AUTO_REPORT struct report *report = job(4, "");
    joins(report, "0-2", "MPI_Bcast", 0);
    joins(report, "3", "MPI_Bcast", 1);
    expect(report, "3", true,
           "rank 3 called MPI_Bcast with root 1, ranks 0-2 called MPI_Bcast with root 0.");
}

static void finalize_counts_as_a_collective(void **state) {
    AUTO_REPORT struct report *report = job(6, "");
    joins(report, "0-4", "MPI_Barrier", -1);
    joins(report, "5", "MPI_Finalize", -1);
    expect(report, "5", true,
           "Rank 5 is in MPI_Finalize after 99 collectives; the others wait in their 100th");
}

static void a_collective_that_all_have_reached_has_no_suspect(void **state) {
    AUTO_REPORT struct report *report = job(4, "");
    joins(report, "0-3", "MPI_Allreduce", -1);
    expect(report, "", false, "All 4 ranks wait in");
}

static void nothing_is_proven_of_ranks_that_moved_lately_or_lack_records(void **state) {
    for (int inexact = 0; inexact < 2; inexact++) {
        AUTO_REPORT struct report *report = job(2, "");
        waits(report, RECORD_RECEIVE, "0", 1, 0);
        waits(report, RECORD_RECEIVE, "1", -1, 0);
        if (inexact)
            report->flags[RANK_INEXACT] = ranks_of("1");
        else
            rankset_release(&report->flags[RANK_SETTLED]);
        expect(report, "0-1", false, "Deadlock: 0 -> 1 -> 0.");
    }
}

static void progress_and_stopped_ranks_outrank_the_graph(void **state) {
    AUTO_REPORT struct report *report = job(3, "2");
    waits(report, RECORD_RECEIVE, "0-1", 1, 0);
    report->flags[RANK_PROGRESSING] = ranks_of("1");
    expect(report, "", false, "The job is moving");
    report->flags[RANK_STOPPED] = ranks_of("0");
    expect(report, "0", true, "Rank 0 is stopped by a signal");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_chain_leads_to_its_root),
        cmocka_unit_test(a_matched_receive_is_no_edge),
        cmocka_unit_test(a_sender_that_is_ahead_does_not_hide_its_wrong_tag),
        cmocka_unit_test(senders_that_are_ahead_are_not_waited_for),
        cmocka_unit_test(those_behind_a_cycle_are_not_in_it),
        cmocka_unit_test(every_cycle_is_blamed),
        cmocka_unit_test(a_wait_for_any_is_no_deadlock_while_one_could_answer),
        cmocka_unit_test(the_rarest_of_the_wrong_tags_is_a_guess),
        cmocka_unit_test(who_is_wrong_about_a_missing_message_is_a_guess),
        cmocka_unit_test(a_buffered_wrong_tag_is_read_from_the_counter),
        cmocka_unit_test(a_finished_rank_is_blamed_if_that_explains_two_things),
        cmocka_unit_test(roots_must_match),
        cmocka_unit_test(finalize_counts_as_a_collective),
        cmocka_unit_test(a_collective_that_all_have_reached_has_no_suspect),
        cmocka_unit_test(nothing_is_proven_of_ranks_that_moved_lately_or_lack_records),
        cmocka_unit_test(progress_and_stopped_ranks_outrank_the_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
