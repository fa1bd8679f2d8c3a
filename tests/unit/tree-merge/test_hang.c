// Verdicts on hangs, from records that are made by hand.
#include "tests/support/stalled_job.h"

static void a_long_chain_leads_to_its_root(void **state) {
    AUTO_REPORT struct report *report = stalled_job(100000, "7");
    stall_receive(report, "0-6", 1, 7);
    stall_receive(report, "8-99999", -1, 7);
    stall_expect(
        report, "7", PROVEN,
        "Rank 7 is not in MPI: it sleeps in load at io.c:88. Ranks 6,8 wait in MPI_Recv at "
        "a.c:5 for messages from rank 7 (tag 7). Ranks 0-5,9-99999 wait behind them.");
}

static void a_receive_that_has_its_message_is_no_edge(void **state) {
    AUTO_REPORT struct report *report = stalled_job(3, "0,2");
    stall_request(report, RECORD_RECEIVE, "1", -1, 0);
    stall_request(report, RECORD_RECEIVE, "1", 1, 0);
    stall_message(report, "1", -1, 0);
    stall_expect(report, "2", PROVEN, "for a message from rank 2 (MPI_Irecv at a.c:4, tag 0)");
}

// Rank 1 is in step 2 of an exchange, and both of its neighbours have gone on to step 3.
static void a_sender_that_is_ahead_does_not_hide_its_wrong_tag(void **state) {
    AUTO_REPORT struct report *report = stalled_job(3, "");
    for (int side = -1; side <= 1; side += 2) {
        stall_request(report, RECORD_RECEIVE, "1", side, 2);
        stall_message(report, "1", side, side < 0 ? 2 : 999);
        stall_message(report, "1", side, 3)->number = 1;
        stall_receive(report, side < 0 ? "0" : "2", -side, 3);
    }
    stall_expect(report, "1-2", CERTAIN,
                 "Rank 2 has sent rank 1 a message (MPI_Send at a.c:3, tag 999, 8 MiB) that no "
                 "receive matches.");
}

static void a_message_that_an_open_wildcard_took_is_no_wrong_tag(void **state) {
    AUTO_REPORT struct report *report = stalled_job(2, "");
    stall_request(report, RECORD_OPEN_RECEIVE, "1", 0, 11)->form = PEER_ANY;
    stall_message(report, "1", -1, 11);
    stall_receive(report, "1", -1, 12)->number = 1;
    stall_receive(report, "0", 1, 12);
    stall_expect(report, "0-1", CERTAIN, "Deadlock: 0 -> 1 -> 0.");
    assert_null(strstr(report->verdict, "tag 11"));
}

// The library may say which message the wildcard has; else only one choice leaves the rank waiting.
static void what_a_wildcard_took_is_known_or_inferred(void **state) {
    for (int is_known = 0; is_known < 2; is_known++) {
        AUTO_REPORT struct report *report = stalled_job(3, "");
        struct comm_record *wildcard =
            stall_request(report, is_known ? RECORD_OPEN_RECEIVE : RECORD_RECEIVE, "0", 2, 3);
        wildcard->form = is_known ? PEER_OFFSET : PEER_ANY;
        wildcard->done = wildcard->was_wildcard = is_known;
        stall_request(report, RECORD_RECEIVE, "0", 2, 3)->number = 1;
        stall_message(report, "0", 1, 3);
        stall_message(report, "0", 2, 3);
        stall_join(report, "1-2", "MPI_Barrier");
        report_tidy(report);
        report_judge(report);
        assert_contains(report->verdict, "rank 0 waits in MPI_Waitall at a.c:5 for a message from "
                                         "rank 2 (MPI_Irecv at a.c:4, tag 3).");
        assert_contains(
            report->verdict,
            "A wildcard of rank 0, MPI_Irecv at a.c:4, has taken the message from rank 2");
        assert_int_equal(report->certain, is_known);
    }
}

static void a_message_that_matches_and_does_not_arrive_points_at_its_hosts(void **state) {
    for (int hosts = 1; hosts <= 2; hosts++) {
        AUTO_REPORT struct report *report = stalled_job(2, "");
        *ARRAY_ADD(report->hosts) = (struct host){intern("n1"), ranks_of(hosts == 1 ? "0-1" : "0")};
        if (hosts == 2)
            *ARRAY_ADD(report->hosts) = (struct host){intern("n2"), ranks_of("1")};
        stall_receive(report, "0", 1, 0);
        stall_receive(report, "1", -1, 0);
        stall_message(report, "1", -1, 0);
        stall_expect(report, "0-1", GUESS, "that matches its MPI_Recv at a.c:5, but it has not");
        assert_int_equal(strstr(report->verdict, "between n1 and n2") != NULL, hosts == 2);
        assert_int_equal(strstr(report->verdict, "network") != NULL, hosts == 2);
    }
}

static void those_behind_a_cycle_are_not_in_it(void **state) {
    AUTO_REPORT struct report *report = stalled_job(8, "");
    stall_send(report, "0-4", 1, 0);
    stall_send(report, "5", -5, 0);
    stall_join(report, "6-7", "MPI_Barrier");
    stall_expect(report, "0-5", CERTAIN,
                 "Deadlock: 0 -> 1 -> ... -> 5 -> 0. Ranks 0-5 wait in MPI_Send at a.c:5 for each "
                 "other to post a receive (tag 0, 8 MiB). Ranks 6-7 wait behind them.");
}

static void every_cycle_is_blamed(void **state) {
    AUTO_REPORT struct report *report = stalled_job(60000, "");
    stall_receive(report, "0-59998:2", 1, 0);
    stall_receive(report, "1-59999:2", -1, 0);
    stall_expect(report, "0-59999", CERTAIN, "there are 29999 more, among ranks 2-59999.");
}

static void a_wait_for_any_is_no_deadlock_while_one_could_answer(void **state) {
    AUTO_REPORT struct report *report = stalled_job(3, "2");
    stall_receive(report, "0", 0, 0)->form = PEER_ANY;
    stall_receive(report, "1", -1, 0);
    stall_expect(report, "2", PROVEN, "for a message from any rank");
}

static void a_rank_in_a_barrier_is_no_part_of_a_cycle_beside_it(void **state) {
    AUTO_REPORT struct report *report = stalled_job(3, "");
    stall_receive(report, "0", 0, 0)->form = PEER_ANY;
    stall_receive(report, "1", -1, 0);
    stall_join(report, "2", "MPI_Barrier");
    stall_expect(report, "0-1", CERTAIN_GUESS, "Rank 2 waits behind them.");
}

static void the_rarest_of_the_wrong_tags_is_a_guess(void **state) {
    AUTO_REPORT struct report *report = stalled_job(4, "");
    stall_receive(report, "0", 0, 5)->form = PEER_ANY;
    stall_send(report, "1", -1, 6);
    stall_send(report, "2", -2, 99);
    stall_send(report, "3", -3, 6);
    stall_expect(report, "0,2", CERTAIN_GUESS,
                 "Rank 2 has sent rank 0 a message (MPI_Send at a.c:5, tag 99");
}

static void the_nearest_tag_is_told_beside_the_oldest(void **state) {
    static const int tags[] = {10, 50, 80, 90};
    AUTO_REPORT struct report *report = stalled_job(2, "");
    stall_join(report, "0", "MPI_Finalize");
    stall_receive(report, "1", -1, 81);
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        stall_message(report, "1", -1, tags[i])->number = i;
    stall_expect(report, "0-1", CERTAIN,
                 "tag 10, 8 MiB) that no receive matches. Rank 0 has sent rank 1 a message "
                 "(MPI_Send at a.c:3, tag 80,");
}

static void a_message_that_a_wildcard_lacks_may_have_gone_to_another_rank(void **state) {
    AUTO_REPORT struct report *report = stalled_job(6, "");
    stall_join(report, "0-1,3-4", "MPI_Barrier");
    stall_receive(report, "2", 0, 7)->form = PEER_ANY;
    stall_send(report, "5", -4, 7);
    stall_expect(report, "2,5", CERTAIN_GUESS, "Rank 5 has sent rank 1 a message");
}

static void a_receive_that_was_never_started_is_told_beside_a_wrong_tag(void **state) {
    AUTO_REPORT struct report *report = stalled_job(2, "");
    stall_receive(report, "0", 1, 0);
    stall_request(report, RECORD_UNSTARTED_RECEIVE, "0", 1, 2)->call = intern("MPI_Recv_init");
    stall_send(report, "1", -1, 2);
    stall_expect(report, "0-1", CERTAIN, "would match (MPI_Recv_init at a.c:5), and never started");
}

static void a_misuse_is_the_cause_and_no_message_is_blamed(void **state) {
    for (int is_buffer = 0; is_buffer < 2; is_buffer++) {
        AUTO_REPORT struct report *report = stalled_job(2, "");
        struct comm_record record = {RECORD_OPAQUE,
                                     .call = intern(is_buffer ? "MPI_Get" : "MPI_Wait")};
        stall_add(report, "1", record);
        record.kind = is_buffer ? RECORD_NULL_BUFFER : RECORD_SHARED_REQUEST;
        stall_add(report, "1", record)->bytes = is_buffer ? 40 : 0;
        stall_join(report, "0", "MPI_Barrier");
        stall_expect(report, "1", PROVEN,
                     is_buffer ? "a null pointer as the buffer for 40 bytes. Rank 0 waits"
                               : "at the same time, which MPI forbids. Rank 0 waits");
    }
}

static void a_finished_rank_is_blamed_if_that_explains_two_things(void **state) {
    for (int things = 1; things <= 3; things++) {
        AUTO_REPORT struct report *report = stalled_job(7, "");
        stall_join(report, things == 3 ? "0-4" : "0-5", "MPI_Finalize");
        stall_receive(report, "6", -4, 0);
        if (things == 2)
            stall_message(report, "2", 4, 0);
        if (things == 3)
            stall_send(report, "5", -3, 0);
        stall_expect(report, things > 1 ? "2" : "2,6", CERTAIN_GUESS, "for a message from rank 2");
    }
}

static void the_first_rank_to_finish_is_not_proven_wrong_by_one_that_waits_for_it(void **state) {
    AUTO_REPORT struct report *report = stalled_job(5, "");
    stall_join(report, "0", "MPI_Finalize");
    stall_receive(report, "1-4", -1, 0);
    stall_expect(report, "0-1", CERTAIN_GUESS, "for a message from rank 0");
}

static void a_message_that_may_have_strayed_does_not_clear_a_rank_that_left(void **state) {
    AUTO_REPORT struct report *report = stalled_job(3, "");
    stall_send(report, "0", 1, 3);
    stall_join(report, "1", "MPI_Finalize");
    stall_receive(report, "2", -2, 3);
    stall_expect(report, "0-2", CERTAIN_GUESS, "Rank 1 waits in MPI_Finalize");
}

static void a_certain_deadlock_comes_before_a_late_rank(void **state) {
    AUTO_REPORT struct report *report = stalled_job(5, "1");
    stall_join(report, "0,3-4", "MPI_Finalize");
    stall_receive(report, "2", -2, 4);
    stall_expect(report, "0,2", CERTAIN_GUESS, "Also: rank 1 is not in MPI");
    assert_true(text_starts(report->verdict, "Deadlock: rank 2 waits in MPI_Recv"));
}

// A broadcast may be waiting only for the member that sleeps; a barrier needs both.
static void only_a_collective_that_needs_all_is_certain_beside_a_late_rank(void **state) {
    for (int needs_all = 0; needs_all < 2; needs_all++) {
        AUTO_REPORT struct report *report = stalled_job(5, "4");
        stall_join(report, "0-2", needs_all ? "MPI_Barrier" : "MPI_Scan");
        stall_receive(report, "3", -1, 0);
        stall_expect(report, needs_all ? "2-3" : "4", needs_all ? CERTAIN_GUESS : PROVEN,
                     "4 is not in MPI: it sleeps");
    }
}

static void each_cause_is_told(void **state) {
    AUTO_REPORT struct report *report = stalled_job(6, "");
    stall_join(report, "0-2", "MPI_Barrier");
    stall_join(report, "5", "MPI_Finalize");
    stall_receive(report, "3", 1, 0);
    stall_receive(report, "4", -1, 0);
    stall_expect(
        report, "3-5", CERTAIN,
        "Rank 5 called MPI_Finalize at a.c:5 without joining the MPI_Barrier at a.c:5 that ranks "
        "0-2 called, as collective 100 on MPI_COMM_WORLD. Also a deadlock: 3 -> "
        "4 -> 3.");
}

static void a_collective_that_all_have_reached_has_no_suspect(void **state) {
    AUTO_REPORT struct report *report = stalled_job(4, "");
    stall_join(report, "0-3", "MPI_Allreduce");
    stall_expect(report, "", GUESS, "All 4 ranks wait in");
}

static void nothing_is_certain_of_ranks_that_moved_poll_or_lack_records(void **state) {
    for (int flaw = 0; flaw < 4; flaw++) {
        AUTO_REPORT struct report *report = stalled_job(2, "");
        stall_receive(report, "0", 1, 0)->polls = flaw == 0;
        stall_receive(report, "1", -1, 0);
        if (flaw == 1)
            report->flags[RANK_INEXACT] = ranks_of("1");
        if (flaw > 1)
            rankset_release(&report->flags[flaw == 2 ? RANK_SETTLED : RANK_ITEMIZED]);
        stall_expect(report, "0-1", GUESS, "Apparent deadlock: 0 -> 1 -> 0.");
        assert_int_equal(strstr(report->verdict, "overflowed") != NULL, flaw % 2);
    }
}

static void progress_and_stopped_ranks_outrank_a_late_one(void **state) {
    AUTO_REPORT struct report *report = stalled_job(3, "2");
    stall_receive(report, "0-1", 1, 0);
    report->flags[RANK_PROGRESSING] = ranks_of("1");
    stall_expect(report, "", GUESS, "The job is moving");
    report->trigger = TRIGGER_TERMINATED;
    stall_expect(report, "", GUESS, "The job was not hung");
    report->flags[RANK_STOPPED] = ranks_of("0");
    stall_expect(report, "0", PROVEN, "Rank 0 is stopped by a signal");
}

static void a_deadlock_is_certain_while_other_ranks_move(void **state) {
    AUTO_REPORT struct report *report = stalled_job(3, "2");
    stall_receive(report, "0", 1, 0);
    stall_receive(report, "1", -1, 0);
    report->flags[RANK_PROGRESSING] = ranks_of("2");
    stall_expect(report, "0-1", CERTAIN, "Also: rank 2 made progress just now.");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_chain_leads_to_its_root),
        cmocka_unit_test(a_receive_that_has_its_message_is_no_edge),
        cmocka_unit_test(a_sender_that_is_ahead_does_not_hide_its_wrong_tag),
        cmocka_unit_test(a_message_that_an_open_wildcard_took_is_no_wrong_tag),
        cmocka_unit_test(what_a_wildcard_took_is_known_or_inferred),
        cmocka_unit_test(a_message_that_matches_and_does_not_arrive_points_at_its_hosts),
        cmocka_unit_test(those_behind_a_cycle_are_not_in_it),
        cmocka_unit_test(every_cycle_is_blamed),
        cmocka_unit_test(a_wait_for_any_is_no_deadlock_while_one_could_answer),
        cmocka_unit_test(a_rank_in_a_barrier_is_no_part_of_a_cycle_beside_it),
        cmocka_unit_test(the_rarest_of_the_wrong_tags_is_a_guess),
        cmocka_unit_test(the_nearest_tag_is_told_beside_the_oldest),
        cmocka_unit_test(a_message_that_a_wildcard_lacks_may_have_gone_to_another_rank),
        cmocka_unit_test(a_receive_that_was_never_started_is_told_beside_a_wrong_tag),
        cmocka_unit_test(a_misuse_is_the_cause_and_no_message_is_blamed),
        cmocka_unit_test(a_finished_rank_is_blamed_if_that_explains_two_things),
        cmocka_unit_test(the_first_rank_to_finish_is_not_proven_wrong_by_one_that_waits_for_it),
        cmocka_unit_test(a_message_that_may_have_strayed_does_not_clear_a_rank_that_left),
        cmocka_unit_test(a_certain_deadlock_comes_before_a_late_rank),
        cmocka_unit_test(only_a_collective_that_needs_all_is_certain_beside_a_late_rank),
        cmocka_unit_test(each_cause_is_told),
        cmocka_unit_test(a_collective_that_all_have_reached_has_no_suspect),
        cmocka_unit_test(nothing_is_certain_of_ranks_that_moved_poll_or_lack_records),
        cmocka_unit_test(progress_and_stopped_ranks_outrank_a_late_one),
        cmocka_unit_test(a_deadlock_is_certain_while_other_ranks_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
