// The headline of a profile, from ranks whose time is known.
#include "tests/support/random.h"
#include "tests/support/support.h"
#include "tree-merge/analysis/profile/losses.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/json/json.h"

enum { ANY = -1, MOST_RANKS = 10 };
#define PERCENT (10 * MILLISECOND)

// In percent of a run of one second. The rest is in MPI, without waiting.
struct rank_row {
    int work, waited, peer;
    enum loss loss;
    int no_cpu, crowded, serial;
};

static void add(struct report *part, struct measure measure, int64_t amount) {
    measure.weight = weight_of(amount, part->processes.items[0].rank);
    *ARRAY_ADD(part->profile.measures) = measure;
}

static struct report *part_of(uint32_t rank, uint32_t size, struct rank_row row) {
    struct report *part = report_create();
    uint64_t outside = row.work + row.no_cpu;
    const char *call = intern("MPI_Call"), *place = intern("a.c:9");
    part->size = size;
    part->trigger = TRIGGER_PROFILE;
    part->profile = (struct profile){SECOND, PERCENT, .looks = 100};
    rankset_add(&part->flags[RANK_PROFILED], rank);
    *ARRAY_ADD(part->processes) = (struct process){
        rank, .samples = {outside, 100 - outside},
        .time = {row.work * PERCENT, row.waited * PERCENT, .is_timed = true,
                 .peers = {{MAX(row.peer, 0), row.peer == ANY ? 0 : row.waited * PERCENT}}}};
    for (enum measure_kind kind = MEASURE_AREA; kind <= MEASURE_FUNCTION; kind++) {
        add(part, (struct measure){kind, AREA_USER, .name = kind ? intern("solve") : NULL},
            (int64_t)outside);
        add(part, (struct measure){kind, AREA_MPI, .name = kind ? call : NULL},
            100 - (int64_t)outside);
    }
    add(part, (struct measure){MEASURE_CALL, .name = call, .place = place},
        (100 - (int64_t)outside) * PERCENT);
    add(part, (struct measure){MEASURE_WORK}, row.work * PERCENT);
    add(part, (struct measure){MEASURE_LOSS, .loss = row.loss, .name = call, .place = place},
        row.waited * PERCENT);
    add(part, (struct measure){MEASURE_LOSS, .loss = LOSS_CPU}, row.no_cpu * PERCENT);
    add(part, (struct measure){MEASURE_LOSS, .loss = LOSS_SERIAL, .name = intern("read")},
        row.serial * PERCENT);
    add(part, (struct measure){MEASURE_CROWDING, .name = intern("a reason")},
        row.crowded * PERCENT);
    report_tidy(part);
    return part;
}

// By way of JSON, as between hosts.
static struct report *job_of(const struct rank_row *rows, uint32_t size) {
    struct report *report = report_create();
    for (uint32_t rank = 0; rank < size; rank++) {
        AUTO_REPORT struct report *part = part_of(rank, size, rows[rank]);
        const char *json = json_of(part);
        AUTO_REPORT struct report *copy = report_read_json(json, strlen(json), NULL);
        require(copy);
        report_merge(report, copy);
    }
    report_judge(report);
    return report;
}

static void headlines(void **state) {
    static const struct {
        uint32_t size;
        struct rank_row ranks[MOST_RANKS];
        const char *suspects, *text;
    } table[] = {
        {2,
         {{100, 0, ANY}, {40, 60, 0}},
         "0",
         "30% of the time is lost. The largest loss is imbalance: 30% goes to waiting for a late "
         "sender, mostly in MPI_Call at a.c:9. Waiting for rank 0 costs 30%: it works for 1 s, and "
         "the others for 0.4 s. The difference is in solve."},
        {2,
         {{20, 80, 1, LOSS_LATE_RECEIVER}, {100, 0, ANY}},
         "1",
         "40% goes to waiting for a late receiver"},
        {4,
         {{20, 80, 1}, {20, 80, 2}, {20, 80, 3}, {100, 0, ANY}},
         "3",
         "Waiting for rank 3 costs 60%, partly through ranks 1-2:"},
        {4,
         {{90, 0, ANY},
          {88, 2, ANY, LOSS_LAST_RANK},
          {30, 60, ANY, LOSS_LAST_RANK},
          {30, 60, ANY, LOSS_LAST_RANK}},
         "0-1",
         "Waiting for ranks 0-1 costs 30%: they work"},
        // Nobody waits for the rank with the most work.
        {4,
         {{100, 0, ANY}, {80, 0, ANY}, {10, 70, 1}, {10, 70, 2}},
         "1",
         "Waiting for rank 1 costs 35%"},
        {2,
         {{50, 50, 1}, {50, 50, 0}},
         "",
         "Waiting for ranks 0-1 costs 50%: the ranks have about equal work, so they work in turn"},
        {2, {{1, 90, 1}, {1, 90, 0}}, "", "No rank's work explains it"},
        {2, {{60, 0, ANY}, {60, 0, ANY}}, "", "The largest loss is communication, with 40%"},
        // Pairs that have nothing to do with one another.
        {10,
         {{99, 0, ANY},
          {25, 74, 0},
          {99, 0, ANY},
          {25, 74, 2},
          {99, 0, ANY},
          {25, 74, 4},
          {99, 0, ANY},
          {25, 74, 6},
          {99, 0, ANY},
          {25, 74, 8}},
         "0-8:2",
         "costs 37%: they work"},
        // Another program has half of the CPU of rank 1.
        {2,
         {{50, 50, 1}, {50, 0, ANY, .no_cpu = 50, .crowded = 50}},
         "",
         "50% of the time is lost. The largest loss is waiting for a CPU, with 50%. Rank 1 waits "
         "the most: a reason."},
        // Each rank shares its CPU with another program, so each also waits for the other.
        {2,
         {{20, 55, 1, .no_cpu = 15, .crowded = 30}, {20, 55, 0, .no_cpu = 15, .crowded = 30}},
         "",
         "The largest loss is waiting for a CPU, with 60%."},
        // More CPUs would not help the ranks that have nothing to do.
        {3,
         {{100, 0, ANY}, {10, 90, 0, .crowded = 45}, {10, 90, 0, .crowded = 45}},
         "0",
         "imbalance: 60%"},
        {1,
         {{100, 0, ANY, .serial = 30}},
         "",
         "30% of the time is lost. The largest loss is OpenMP threads that idle during serial "
         "code, with 30%, mostly in read."},
        {2, {{98, 0, ANY}, {98, 0, ANY}}, "", "2% of the time is lost, and no one cause takes 5%."},
    };
    for (ROWS(row, table)) {
        AUTO_REPORT struct report *report = job_of(row->ranks, row->size);
        assert_contains(report->verdict, row->text);
        assert_ranks(report->suspects, row->suspects);
    }
}

// All members spend `least` in each of its calls, and `last` no more.
static void add_collective(struct report *report, uint32_t members, uint32_t last, int least,
                           int others) {
    ARRAY_EACH (measure, report->profile.measures)
        measure->count = measure->kind == MEASURE_CALL ? members : measure->count;
    *ARRAY_ADD(report->profile.measures) = (struct measure){
        MEASURE_INSTANCE, .name = intern("MPI_Call"), .place = intern("a.c:9"), .count = members,
        .weight = {(least + (members - 1) * others) * PERCENT, least * PERCENT, others * PERCENT,
                   last, 0, members}};
    report_judge(report);
}

static void a_collective_that_is_slow_for_all_is_not_waiting(void **state) {
    struct rank_row row = {50, 49, ANY, LOSS_LAST_RANK};
    AUTO_REPORT struct report *report = job_of((struct rank_row[]){row, row, row}, 3);
    add_collective(report, 3, 1, 49, 50);
    assert_contains(report->verdict,
                    "The largest loss is communication, with 49%, mostly in MPI_Call");
    assert_ranks(report->suspects, "");
}

static void a_busier_rank_outside_the_communicator_is_not_to_blame(void **state) {
    struct rank_row waiter = {20, 60, ANY, LOSS_LAST_RANK};
    AUTO_REPORT struct report *report =
        job_of((struct rank_row[]){{100, 0, ANY}, {80, 0, ANY}, waiter, waiter}, 4);
    add_collective(report, 3, 1, 0, 60);
    assert_ranks(report->suspects, "1");
}

static void the_few_ranks_that_a_large_report_lists_do_not_stand_for_all(void **state) {
    struct rank_row rows[MOST_RANKS] = {{10, 90, ANY, LOSS_LAST_RANK}};
    for (int rank = 1; rank < MOST_RANKS; rank++)
        rows[rank] = (struct rank_row){100, 0, ANY};
    AUTO_REPORT struct report *report = job_of(rows, MOST_RANKS);
    report->processes.count = 2;
    AUTO(losses_release) struct losses losses;
    losses_init(&losses, report);
    assert_int_equal((int)(1000 * losses.waiting + 0.5), 90);
    assert_int_equal((int)(1000 * losses.culprits.share + 0.5), 90);
}

static void the_parts_add_up_to_the_time_without_work(void **state) {
    struct seed seed = {20};
    for (int round = 0; round < 500; round++) {
        struct rank_row rows[MOST_RANKS];
        uint32_t size = 1 + roll(&seed, MOST_RANKS);
        double lost = 0;
        for (struct rank_row *row = rows; row < rows + size; row++) {
            *row =
                (struct rank_row){1 + (int)roll(&seed, 100), .peer = (int)roll(&seed, size + 1) - 1,
                                  .loss = roll(&seed, 3)};
            row->no_cpu = (int)roll(&seed, 101 - row->work);
            row->waited = (int)roll(&seed, 101 - row->work - row->no_cpu);
            row->crowded = row->no_cpu + (int)roll(&seed, row->waited + 1);
            lost += (100.0 - row->work) / 100 / size;
        }
        AUTO_REPORT struct report *report = job_of(rows, size);
        AUTO(losses_release) struct losses losses;
        losses_init(&losses, report);
        assert_true(losses.whole > lost - 1e-9 && losses.whole < lost + 1e-9);
        assert_true(losses.parts[LOSS_COUNT - 1].share >= 0);
        assert_true(losses.culprits.share <= losses.waiting);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headlines),
        cmocka_unit_test(a_collective_that_is_slow_for_all_is_not_waiting),
        cmocka_unit_test(a_busier_rank_outside_the_communicator_is_not_to_blame),
        cmocka_unit_test(the_few_ranks_that_a_large_report_lists_do_not_stand_for_all),
        cmocka_unit_test(the_parts_add_up_to_the_time_without_work)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
