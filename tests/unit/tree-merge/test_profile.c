// What a profile's measures come to.
#include "tests/support/support.h"
#include "tree-merge/analysis/profile/lateness.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/json/json.h"
#include "tree-merge/render/summary.h"

// One rank's 100 samples, and one collective that it spent the rest of its time in. Release 0.1.0
// kept no more.
static struct report *part_of(uint32_t rank, uint64_t solving) {
    struct report *part = report_create();
    part->size = 4;
    part->trigger = TRIGGER_PROFILE;
    part->profile.duration = SECOND;
    part->profile.interval = 10 * MILLISECOND;
    rankset_add(&part->flags[RANK_PROFILED], rank);
    for (enum measure_kind kind = MEASURE_AREA; kind <= MEASURE_LINE; kind++)
        for (enum area area = AREA_USER; area <= AREA_MPI; area++)
            *ARRAY_ADD(part->profile.measures) = (struct measure){
                .kind = kind,
                .area = area,
                .name = kind ? intern(area ? "MPI_Barrier" : "solve") : NULL,
                .place = kind == MEASURE_LINE ? intern(area ? "a.c:9" : "a.c:3") : NULL,
                .weight = weight_of(area ? 100 - solving : solving, rank)};
    *ARRAY_ADD(part->processes) = (struct process){rank, .samples = {solving, 100 - solving}};
    *ARRAY_ADD(part->profile.measures) = (struct measure){.kind = MEASURE_INSTANCE,
                                                          .comm = 1,
                                                          .number = 1,
                                                          .count = 4,
                                                          .weight = weight_of(100 - solving, rank)};
    node_id end =
        add_stack(part, ROLE_LEAD, short_format("%u", rank).text, rank ? "solve" : "write");
    tree_node(&part->tree, end)->weight = weight_of(solving, rank);
    report_tidy(part);
    return part;
}

static struct report *job_of(const uint64_t solving[4]) {
    struct report *report = report_create();
    for (uint32_t i = 0; i < 8; i++) { // each part twice
        AUTO_REPORT struct report *part = part_of(i % 4, solving[i % 4]);
        report_merge(report, part);
    }
    report_judge(report);
    return report;
}

static void imbalance_is_the_loss_when_one_rank_has_twice_the_work(void **state) {
    AUTO_REPORT struct report *report = job_of((uint64_t[]){45, 45, 90, 45});
    AUTO(buffer_release) struct buffer text = {0};
    summary_write(report, SUMMARY_SCREEN, &text);
    assert_ranks(report->suspects, "2");
    assert_text(
        report->verdict,
        "44% of the time is lost. The largest loss is imbalance: 34% goes to waiting for the last "
        "rank of a collective, mostly in MPI_Barrier at a.c:9. Waiting for rank 2 costs 34%: it "
        "works for 0.9 s, and the others for 0.45 s. The difference is in solve at a.c:3.");
    assert_contains(text.data, " 56.2%   50.0%        2    solve\n");
    struct lateness lateness = lateness_of(&report->profile, NULL);
    assert_int_equal(lateness.rank, 2);
    assert_int_equal((int)(1000 * lateness.waiting), 1000 * 135 / 175);
}

static void communication_is_the_loss_when_work_is_even(void **state) {
    AUTO_REPORT struct report *report = job_of((uint64_t[]){60, 60, 60, 60});
    assert_ranks(report->suspects, "");
    assert_contains(report->verdict, "communication, with 40%, mostly in MPI_Barrier at a.c:9");
}

static void an_excess_that_few_samples_give_by_chance_names_no_rank(void **state) {
    for (uint64_t looks = 20; looks <= 100; looks += 80) {
        AUTO_REPORT struct report *report = report_create();
        for (uint32_t rank = 0; rank < 4; rank++) {
            AUTO_REPORT struct report *part = part_of(rank, rank == 2 ? 85 : 60);
            part->profile.looks = looks + rank;
            report_merge(report, part);
        }
        report_judge(report);
        assert_ranks(report->suspects, looks == 20 ? "" : "2");
        assert_contains(report->verdict, looks == 20 ? "differ in their work, but it takes a longer"
                                                     : "is imbalance");
        const char *json = json_of(report);
        AUTO_REPORT struct report *copy = report_read_json(json, strlen(json), NULL);
        require(copy);
        assert_int_equal(copy->profile.looks, looks);
    }
}

static void a_rank_that_lacks_a_node_is_its_minimum(void **state) {
    AUTO_REPORT struct report *report = job_of((uint64_t[]){10, 20, 30, 40});
    const char *json = json_of(report);
    assert_contains(json,
                    "\"samples\": 90, \"min\": 0, \"min_rank\": 0, \"max\": 40, \"max_rank\": 3");
    AUTO_REPORT struct report *copy = report_read_json(json, strlen(json), NULL);
    require(copy);
    assert_text(json_of(copy), json);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(imbalance_is_the_loss_when_one_rank_has_twice_the_work),
        cmocka_unit_test(communication_is_the_loss_when_work_is_even),
        cmocka_unit_test(an_excess_that_few_samples_give_by_chance_names_no_rank),
        cmocka_unit_test(a_rank_that_lacks_a_node_is_its_minimum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
