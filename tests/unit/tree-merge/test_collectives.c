// Verdicts on collectives whose members disagree, from records that are made by hand.
#include "tests/support/stalled_job.h"

static void roots_must_match(void **state) {
    AUTO_REPORT struct report *report = stalled_job(4, "");
    stall_join(report, "0-2", "MPI_Bcast")->form = PEER_RANK;
    struct comm_record *odd = stall_join(report, "3", "MPI_Bcast");
    odd->form = PEER_RANK;
    odd->peer = 1;
    stall_expect(report, "3", CERTAIN, "rank 3 passed root 1; ranks 0-2 passed root 0.");
}

static void pass(struct comm_record *record, uint64_t count, const char *type, uint64_t size) {
    record->count = count;
    record->datatype = intern(type);
    record->bytes = count * size;
}

static void sizes_must_match(void **state) {
    AUTO_REPORT struct report *report = stalled_job(4, "");
    pass(stall_join(report, "0-1", "MPI_Allreduce"), 1000, "MPI_DOUBLE", 8);
    pass(stall_join(report, "2", "MPI_Allreduce"), 1, NULL, 8000);
    pass(stall_join(report, "3", "MPI_Allreduce"), 2000, "MPI_DOUBLE", 8);
    stall_expect(report, "3", CERTAIN, "rank 3 passed 2000 MPI_DOUBLE (16000 bytes);");
}

static void a_root_that_takes_another_size_than_all_give_is_wrong(void **state) {
    AUTO_REPORT struct report *report = stalled_job(2, "");
    pass(stall_join(report, "1", "MPI_Gather"), 1, "MPI_CHAR", 1);
    struct comm_record *root = stall_join(report, "0", "MPI_Gather");
    pass(root, 1, "MPI_CHAR", 1);
    root->lopsided = true;
    root->other_bytes = 4;
    stall_expect(report, "0", CERTAIN, "4 bytes the other way");
}

// Another operation gives a wrong result, but holds nobody up.
static void an_operation_is_blamed_only_if_nothing_else_is_wrong(void **state) {
    for (int is_late = 0; is_late < 2; is_late++) {
        AUTO_REPORT struct report *report = stalled_job(4 + is_late, is_late ? "4" : "");
        stall_join(report, "0-2", "MPI_Allreduce")->operation = intern("MPI_SUM");
        stall_join(report, "3", "MPI_Allreduce")->operation = intern("MPI_MAX");
        stall_expect(report, is_late ? "4" : "3", PROVEN,
                     is_late ? "not in MPI" : "rank 3 passed MPI_MAX; ranks 0-2 passed MPI_SUM.");
    }
}

// The root may yet come, and the library may let the shorter message pass.
static void differing_sizes_are_not_certain_while_a_member_is_at_work(void **state) {
    AUTO_REPORT struct report *report = stalled_job(5, "0");
    pass(stall_join(report, "1-3", "MPI_Bcast"), 10, "MPI_INT", 4);
    pass(stall_join(report, "4", "MPI_Bcast"), 20, "MPI_INT", 4);
    stall_expect(report, "0,4", PROVEN, "rank 4 passed 20 MPI_INT");
}

static void what_may_only_be_slow_is_not_certain(void **state) {
    AUTO_REPORT struct report *large = stalled_job(4, "");
    pass(stall_join(large, "0-2", "MPI_Bcast"), 100 << 20, "MPI_INT", 4);
    pass(stall_join(large, "3", "MPI_Bcast"), 200 << 20, "MPI_INT", 4);
    stall_expect(large, "3", PROVEN, "rank 3 passed");

    AUTO_REPORT struct report *later = stalled_job(4, "");
    struct comm_record earlier = {RECORD_COLLECTIVE, .comm = RECORD_WORLD, .number = STALLED_AT - 1,
                                  .call = intern("MPI_Bcast")};
    pass(stall_add(later, "0-2", earlier), 10, "MPI_INT", 4);
    pass(stall_add(later, "3", earlier), 20, "MPI_INT", 4);
    stall_join(later, "0-3", "MPI_Alltoall");
    stall_expect(later, "3", PROVEN, "rank 3 passed 20 MPI_INT");

    AUTO_REPORT struct report *file = stalled_job(4, "");
    stall_join(file, "0-2", "MPI_File_write_at_all");
    stall_join(file, "3", "MPI_File_write_all");
    report_tidy(file);
    report_judge(file);
    assert_false(file->certain || file->suspects);
}

static void a_rank_that_is_through_finalize_holds_up_none_that_is_in_it(void **state) {
    AUTO_REPORT struct report *report = stalled_job(2, "1");
    struct comm_record finalize = *stall_join(report, "0", "MPI_Finalize");
    stall_add(report, "1", finalize);
    report_tidy(report);
    report_judge(report);
    assert_null(strstr(report->verdict, "Deadlock"));
    assert_false(report->certain || report->proven);
}

// Rank 0's small send has most likely ended, and rank 2's message takes long.
static void a_cycle_beside_a_long_transfer_is_not_certain(void **state) {
    for (int is_long = 0; is_long < 2; is_long++) {
        AUTO_REPORT struct report *report = stalled_job(3, "");
        stall_request(report, RECORD_SEND, "0", 1, 7)->bytes = 1000;
        struct comm_record *sent = stall_message(report, "1", -1, 7);
        sent->bytes = 1000;
        sent->site = intern("a.c:4");
        stall_request(report, RECORD_RECEIVE, "0", 2, 8)->bytes = is_long ? 1 << 30 : 8;
        stall_message(report, "0", 2, 8);
        stall_receive(report, "1", -1, 9);
        stall_receive(report, "2", -2, 9);
        report_tidy(report);
        report_judge(report);
        assert_int_equal(report->certain, !is_long);
    }
}

enum { WINDOW = 0x1234 };

static void add_window(struct report *report, const char *ranks, uint32_t size) {
    stall_add(report, ranks, (struct comm_record){RECORD_MEMBER, .comm = WINDOW, .number = size});
}

static void join_on_window(struct report *report, const char *ranks, const char *call) {
    struct comm_record *record = stall_join(report, ranks, call);
    record[0].comm = record[-1].comm = WINDOW;
}

static void add_past(struct report *report, const char *ranks, uint64_t comm, uint64_t number,
                     const char *call) {
    stall_add(report, ranks,
              (struct comm_record){RECORD_COLLECTIVE, .comm = comm, .number = number,
                                   .call = intern(call)});
}

static void members_that_are_through_a_collective_show_who_has_skipped_it(void **state) {
    AUTO_REPORT struct report *report = stalled_job(4, "");
    add_window(report, "0-3", 4);
    add_past(report, "0-1", RECORD_WORLD, STALLED_AT, "MPI_Scatter");
    stall_join(report, "3", "MPI_Scatter");
    join_on_window(report, "0-2", "MPI_Win_free");
    stall_expect(report, "2", CERTAIN, "which rank 2 has not reached");
}

static void one_of_two_members_may_have_skipped_what_the_other_waits_in(void **state) {
    AUTO_REPORT struct report *report = stalled_job(4, "");
    add_window(report, "0,2", 2);
    join_on_window(report, "0", "MPI_Win_free");
    stall_join(report, "1-3", "MPI_Barrier");
    stall_expect(report, "0,2", CERTAIN_GUESS, "which rank 2 has not reached");
}

static void the_member_that_is_missing_is_told_however_long_the_way_to_it(void **state) {
    AUTO_REPORT struct report *report = stalled_job(4, "");
    add_window(report, "0-2", 3);
    join_on_window(report, "0-1", "MPI_Win_free");
    stall_receive(report, "2", 1, 0);
    stall_receive(report, "3", -2, 0);
    stall_expect(report, "1-3", CERTAIN_GUESS, "for messages from ranks 1,3");
}

static void a_window_that_was_freed_in_place_of_a_fence_is_a_mismatch(void **state) {
    AUTO_REPORT struct report *report = stalled_job(2, "");
    add_window(report, "0-1", 2);
    add_past(report, "0", WINDOW, STALLED_AT - 1, "MPI_Win_fence");
    add_past(report, "1", WINDOW, STALLED_AT - 1, "MPI_Win_free");
    join_on_window(report, "0", "MPI_Win_free");
    stall_join(report, "1", "MPI_Finalize");
    stall_expect(report, "0-1", CERTAIN,
                 "rank 0 called MPI_Win_fence; rank 1 called MPI_Win_free.");
}

static void amount(struct report *report, enum record_kind kind, const char *ranks, int peer,
                   uint64_t bytes) {
    stall_add(report, ranks,
              (struct comm_record){kind, peer < 0 ? PEER_ANY : PEER_RANK, MAX(peer, 0),
                                   .comm = RECORD_WORLD, .number = STALLED_AT, .bytes = bytes});
}

static void each_pair_must_agree_on_its_count(void **state) {
    for (int all = 0; all < 2; all++) {
        AUTO_REPORT struct report *report = stalled_job(20, "");
        stall_join(report, "0-19", "MPI_Alltoallv");
        amount(report, RECORD_GIVES, all ? "0-3,5-19" : "0-19", -1, 64);
        amount(report, RECORD_GIVES, "4", all ? -1 : 1, 8);
        amount(report, RECORD_TAKES, "0-19", -1, 64);
        stall_expect(report, all ? "4" : "1,4", CERTAIN, "8 bytes (MPI_Alltoallv), but rank");
    }
}

static void count_calls(struct report *report, const char *ranks, const char *site, uint64_t first,
                        uint64_t count) {
    stall_add(report, ranks,
              (struct comm_record){RECORD_CALL_COUNT, .comm = RECORD_WORLD, .number = first,
                                   .count = count, .call = intern("MPI_Allreduce"),
                                   .site = intern(site)});
}

// Rank 0 has a line of its own for a call that the others make elsewhere, which is no mistake.
static void the_extra_collective_is_named_long_after(void **state) {
    for (int has_extra = 0; has_extra < 2; has_extra++) {
        AUTO_REPORT struct report *report = stalled_job(4, "");
        stall_join(report, "0", "MPI_Allreduce")->site = intern("a.c:1");
        stall_join(report, "1-3", "MPI_Finalize");
        count_calls(report, "0", "a.c:1", 1, 60 - has_extra);
        count_calls(report, "1-3", "a.c:1", 1, 59);
        count_calls(report, "0", "root.c:2", 2, 40);
        count_calls(report, "1-3", "rest.c:3", 2, 40);
        if (has_extra)
            count_calls(report, "0", "log.c:4", 7, 1);
        stall_expect(report, "0", CERTAIN,
                     has_extra ? "Rank 0 has called MPI_Allreduce at log.c:4 once, as collective "
                                 "7, and ranks 1-3 never"
                               : "Ranks 1-3 called MPI_Finalize at a.c:5 without joining");
        assert_null(strstr(report->verdict, "root.c"));
        assert_null(strstr(report->verdict, "rest.c"));
    }
}

static void a_communicator_is_named_by_how_it_was_made(void **state) {
    enum { COPY = 0x12345678 };
    AUTO_REPORT struct report *report = stalled_job(4, "");
    stall_add(report, "0-3",
              (struct comm_record){RECORD_MEMBER, .comm = COPY, .parent = RECORD_WORLD, .number = 4,
                                   .call = intern("MPI_Comm_dup"), .site = intern("a.c:2")});
    stall_join(report, "0-2", "MPI_Barrier");
    struct comm_record *odd = stall_join(report, "3", "MPI_Barrier");
    odd[0].comm = odd[-1].comm = COPY;
    stall_expect(report, "3", CERTAIN, "on the duplicate of MPI_COMM_WORLD made at a.c:2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(roots_must_match),
        cmocka_unit_test(sizes_must_match),
        cmocka_unit_test(a_root_that_takes_another_size_than_all_give_is_wrong),
        cmocka_unit_test(an_operation_is_blamed_only_if_nothing_else_is_wrong),
        cmocka_unit_test(what_may_only_be_slow_is_not_certain),
        cmocka_unit_test(a_cycle_beside_a_long_transfer_is_not_certain),
        cmocka_unit_test(a_rank_that_is_through_finalize_holds_up_none_that_is_in_it),
        cmocka_unit_test(differing_sizes_are_not_certain_while_a_member_is_at_work),
        cmocka_unit_test(members_that_are_through_a_collective_show_who_has_skipped_it),
        cmocka_unit_test(one_of_two_members_may_have_skipped_what_the_other_waits_in),
        cmocka_unit_test(the_member_that_is_missing_is_told_however_long_the_way_to_it),
        cmocka_unit_test(a_window_that_was_freed_in_place_of_a_fence_is_a_mismatch),
        cmocka_unit_test(each_pair_must_agree_on_its_count),
        cmocka_unit_test(the_extra_collective_is_named_long_after),
        cmocka_unit_test(a_communicator_is_named_by_how_it_was_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
