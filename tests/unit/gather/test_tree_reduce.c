// The reduction, with every host simulated in memory under a clock that the test advances.
#include "gather/transport/tree_reduce.h"
#include "tests/support/kvs_memory.h"
#include "tests/support/support.h"
#include "tree-merge/model/report_trim.h"

// The clock counts ticks.
enum { BEGIN = 10, END = 100, NEVER = END + 1, INCIDENT = 1 };

// Each host has one rank, with the host's number.
struct scenario {
    uint32_t hosts, fanout;
    const char *late; // these hosts start at `late_start`
    nanos late_start;
    const char *damaged; // these deliver bytes that are no part
};

struct agent {
    struct kvs_memory memory;
    struct reduction reduction;
    bool done;
};

struct result {
    const char *missing;
    nanos time; // at which the root was done
};

static struct report *merged_part(struct agent *agent) {
    struct short_string rank = short_format("%u", agent->memory.kvs.self);
    struct report *part = report_create();
    part->size = agent->memory.kvs.hosts;
    add_host(part, rank.text, rank.text);
    add_stack(part, ROLE_LEAD, rank.text, "main@a.c:1 MPI_Barrier");
    reduction_finish(&agent->reduction, part);
    return part;
}

static void step(struct agent *agent, nanos now, bool damaged) {
    if (agent->done || !reduction_step(&agent->reduction, now))
        return;
    AUTO_REPORT struct report *part = merged_part(agent);
    struct buffer junk = {.data = "junk", .size = 4};
    if (damaged)
        assert_true(kvs_put(&agent->memory.kvs, agent->reduction.key.text, &junk));
    else
        assert_true(reduction_deliver(&agent->reduction, part));
    agent->done = true;
}

static struct result conclude(struct agent *root, nanos now) {
    AUTO_REPORT struct report *report = merged_part(root);
    AUTO_RANKSET rankset *missing = report_missing(report);
    assert_int_equal(report->tree.nodes.count, 3);
    assert_int_equal(report->hosts.count, report->size - rankset_count(missing));
    return (struct result){keep(rankset_format(missing)), now};
}

// Parents step before their children, so a part climbs only one level in a tick.
static struct result simulate(struct scenario scenario) {
    AUTO(memory_store_release) struct memory_store store = {0};
    AUTO_RANKSET rankset *late = ranks_of(scenario.late ? scenario.late : "");
    AUTO_RANKSET rankset *damaged = ranks_of(scenario.damaged ? scenario.damaged : "");
    AUTO_FREE struct agent *agents = NEW(struct agent, scenario.hosts);
    struct schedule schedule = {.begin = BEGIN, .end = END, .fanout = scenario.fanout};
    for (uint32_t host = 0; host < scenario.hosts; host++) {
        struct agent *agent = &agents[host];
        kvs_memory_init(&agent->memory, &store, scenario.hosts, host);
        reduction_init(&agent->reduction, &agent->memory.kvs, host, INCIDENT, schedule);
    }
    nanos now = 0;
    for (; !reduction_step(&agents[0].reduction, now); now++) {
        require(now < END);
        for (uint32_t host = 1; host < scenario.hosts; host++)
            if (now >= scenario.late_start || !rankset_has(late, host))
                step(&agents[host], now, rankset_has(damaged, host));
    }
    struct result result = conclude(&agents[0], now);
    for (uint32_t host = 0; host < scenario.hosts; host++)
        reduction_release(&agents[host].reduction);
    return result;
}

// Three full levels under the root: hosts 1-3, 4-12 and 13-39.
static struct result simulate_late(const char *late, nanos start) {
    return simulate((struct scenario){.hosts = 40, .fanout = 3, .late = late, .late_start = start});
}

static void a_whole_job_waits_for_no_deadline(void **state) {
    static const struct scenario scenarios[] = {
        {.hosts = 1, .fanout = 32},  {.hosts = 2, .fanout = 32},  {.hosts = 33, .fanout = 32},
        {.hosts = 34, .fanout = 32}, {.hosts = 100, .fanout = 2}, {.hosts = 8192, .fanout = 32}};
    for (ROWS(scenario, scenarios)) {
        struct result result = simulate(*scenario);
        assert_text(result.missing, "");
        assert_in_range(result.time, 0, BEGIN - 1);
    }
}

static void silent_leaves_cost_only_themselves(void **state) {
    assert_text(simulate_late("13,20-21,39", NEVER).missing, "13,20-21,39");
}

static void the_children_of_a_silent_parent_are_collected(void **state) {
    static const char *const silent[] = {"1", "4", "1,4", "1,4,13", "1-12", "1-39"};
    for (ROWS(hosts, silent))
        assert_text(simulate_late(*hosts, NEVER).missing, *hosts);
}

static void a_late_parent_is_merged_with_the_children_already_taken(void **state) {
    struct result result = simulate_late("1", END - 10);
    assert_text(result.missing, "");
    assert_in_range(result.time, END - 10, END - 1);
}

static void a_late_leaf_counts_until_its_parent_has_delivered(void **state) {
    assert_text(simulate_late("13", BEGIN + 5).missing, "");
    assert_text(simulate_late("13", END - 10).missing, "13");
}

static void the_children_behind_a_damaged_part_are_collected(void **state) {
    struct result result = simulate((struct scenario){.hosts = 40, .fanout = 3, .damaged = "1"});
    assert_text(result.missing, "1");
}

// Host 1 of 2 delivers `part`, and the result is what host 0 makes of it.
static struct report *delivered(struct report *part) {
    AUTO(memory_store_release) struct memory_store store = {0};
    struct agent agents[2];
    for (uint32_t host = 0; host < 2; host++) {
        kvs_memory_init(&agents[host].memory, &store, 2, host);
        reduction_init(&agents[host].reduction, &agents[host].memory.kvs, host, INCIDENT,
                       (struct schedule){BEGIN, END, 2});
    }
    report_tidy(part);
    assert_true(reduction_deliver(&agents[1].reduction, part));
    assert_true(reduction_step(&agents[0].reduction, 0));
    struct report *report = report_create();
    reduction_finish(&agents[0].reduction, report);
    reduction_release(&agents[0].reduction);
    reduction_release(&agents[1].reduction);
    return report;
}

static struct report *part_of_a_huge_job(void) {
    struct report *part = report_create();
    part->size = 1 << 20;
    add_host(part, "n2", "0-99");
    add_stack(part, ROLE_LEAD, "0-59,61-99", "main@a.c:1 MPI_Barrier");
    add_stack(part, ROLE_LEAD, "60", "main@a.c:2");
    part->flags[RANK_RECORDED] = ranks_of("0-99");
    return part;
}

static void a_huge_job_keeps_the_processes_that_stand_out(void **state) {
    AUTO_REPORT struct report *part = part_of_a_huge_job();
    for (uint32_t rank = 0; rank < 100; rank++)
        *ARRAY_ADD(part->processes) = (struct process){.rank = rank, .hwm = rank == 90};
    part->flags[RANK_STOPPED] = ranks_of("70");
    *ARRAY_ADD(part->failures) = (struct failure){.ranks = ranks_of("80")};
    AUTO_REPORT struct report *report = delivered(part);
    AUTO_RANKSET rankset *kept = NULL;
    ARRAY_EACH (process, report->processes)
        rankset_add(&kept, process->rank);
    assert_ranks(kept, "0-7,60-90:10");
    assert_contains(json_of(report), "keep their pids");
}

static void stacks_that_are_cut_keep_their_ranks_and_their_call(void **state) {
    AUTO_REPORT struct report *part = report_create();
    part->size = 1 << 20;
    add_host(part, "n2", "0-4999");
    for (uint32_t rank = 0; rank < 4999; rank++)
        add_stack(part, ROLE_LEAD, short_format("%u", rank).text,
                  short_format("main@a.c:%u MPI_Recv", rank + 1).text);
    add_stack(part, ROLE_LEAD, "4999", "main@a.c:9999 culprit@a.c:7");
    AUTO_REPORT struct report *report = delivered(part);
    AUTO_RANKSET rankset *ranks = tree_ranks(&report->tree);
    struct frame stump[] = {frame_of(FRAME_TRUNCATED), frame_of("MPI_Recv")};
    node_id end = tree_path(&report->tree, stump, 2);
    assert_ranks(ranks, "0-4999");
    assert_ranks(tree_node(&report->tree, end)->ends[ROLE_LEAD], "2047-4998");
    assert_contains(json_of(report), "culprit");
    assert_contains(json_of(report), "too many different stacks");
}

static struct report *delivered_with_records(enum record_kind kind, int32_t count) {
    AUTO_REPORT struct report *part = part_of_a_huge_job();
    for (int32_t i = 0; i < count; i++)
        *ARRAY_ADD(part->records) = (struct comm_record){.kind = kind,
                                                         .form = PEER_OFFSET,
                                                         .peer = 1000 + i,
                                                         .call = intern("MPI_Waitall"),
                                                         .ranks = ranks_of("5")};
    return delivered(part);
}

static void ranks_whose_records_are_cut_prove_nothing(void **state) {
    AUTO_REPORT struct report *whole = delivered_with_records(RECORD_SENT, COUNTER_FLOOR);
    AUTO_REPORT struct report *inexact = delivered_with_records(RECORD_SENT, COUNTER_FLOOR + 1);
    AUTO_REPORT struct report *unrecorded =
        delivered_with_records(RECORD_RECEIVE, RECORD_FLOOR + 1);
    assert_int_equal(whole->records.count, COUNTER_FLOOR);
    assert_int_equal(whole->notes.count, 0);
    assert_int_equal(inexact->records.count + unrecorded->records.count, 0);
    assert_ranks(inexact->flags[RANK_INEXACT], "5");
    assert_contains(json_of(inexact), "counts of messages were dropped");
    assert_null(unrecorded->flags[RANK_RECORDED]);
    assert_contains(json_of(unrecorded), "too varied");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_job_waits_for_no_deadline),
        cmocka_unit_test(silent_leaves_cost_only_themselves),
        cmocka_unit_test(the_children_of_a_silent_parent_are_collected),
        cmocka_unit_test(a_late_parent_is_merged_with_the_children_already_taken),
        cmocka_unit_test(a_late_leaf_counts_until_its_parent_has_delivered),
        cmocka_unit_test(the_children_behind_a_damaged_part_are_collected),
        cmocka_unit_test(a_huge_job_keeps_the_processes_that_stand_out),
        cmocka_unit_test(stacks_that_are_cut_keep_their_ranks_and_their_call),
        cmocka_unit_test(ranks_whose_records_are_cut_prove_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
