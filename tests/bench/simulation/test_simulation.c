// What comes of simulated incidents. Their costs are the benchmark's business.
#include "common/files.h"
#include "tests/bench/simulation/agents.h"
#include "tests/support/support.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/report_trim.h"

static struct report *simulate(const char *scratch, struct job job) {
    struct costs costs;
    AUTO(buffer_release) struct buffer text = {0};
    require(agents_run(&job, scratch, &costs, NULL));
    struct short_string directory = short_format("%s/atp.4711-1", scratch);
    require(file_read(short_format("%s/report.json", directory.text).text, REPORT_BYTE_LIMIT, &text,
                      NULL));
    directory_remove(directory.text);
    struct report *report = report_read_json(text.data, text.size, NULL);
    require(report);
    return report;
}

static void assert_names_the_stalled_rank(const struct report *report, struct job job) {
    assert_ranks(report->suspects, short_format("%u", job_stalled_rank(&job)).text);
    assert_true(report->proven);
    assert_non_null(report_process(report, job_stalled_rank(&job)));
}

static void a_wait_chain_leads_to_the_stalled_rank(void **state) {
    static const struct job jobs[] = {{.hosts = 1}, {.hosts = 40}, {.hosts = 64, .grid = true}};
    for (ROWS(job, jobs)) {
        AUTO_REPORT struct report *report = simulate(*state, *job);
        assert_names_the_stalled_rank(report, *job);
        assert_null(report_missing(report));
        assert_int_equal(report->processes.count, report->size);
        assert_int_equal(report->notes.count, 0);
    }
}

static void silent_hosts_are_the_suspects_of_a_hang(void **state) {
    AUTO_REPORT struct report *report = simulate(*state, (struct job){110, .silent = true});
    AUTO_RANKSET rankset *missing = report_missing(report);
    assert_ranks(missing, "256-383,13056-13183");
    assert_true(rankset_equal(report->suspects, missing));
    assert_false(report->proven);
}

static void a_crash_outranks_silent_hosts(void **state) {
    struct job job = {110, .crash = true, .silent = true};
    AUTO_REPORT struct report *report = simulate(*state, job);
    assert_names_the_stalled_rank(report, job);
}

static void a_job_past_the_limits_keeps_its_suspect_and_says_what_was_cut(void **state) {
    struct job job = {DETAILED_RANK_LIMIT / RANKS_PER_HOST + 1, .distinct = true};
    AUTO_REPORT struct report *report = simulate(*state, job);
    assert_names_the_stalled_rank(report, job);
    assert_contains(report->verdict, "write_checkpoint");
    assert_null(report_missing(report));
    assert_in_range(report->processes.count, 1, report->size - 1);
    assert_int_equal(report->notes.count, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_wait_chain_leads_to_the_stalled_rank),
        scratch_test(silent_hosts_are_the_suspects_of_a_hang),
        scratch_test(a_crash_outranks_silent_hosts),
        scratch_test(a_job_past_the_limits_keeps_its_suspect_and_says_what_was_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
