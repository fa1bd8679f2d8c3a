// What comes of the whole protocol in simulated time, which is the same on every machine.
#include "gather/protocol/request.h"
#include "tests/bench/simulation/protocol.h"
#include "tests/support/support.h"

enum { HOSTS = 1500 };

static struct site site_of(uint32_t hosts) {
    struct site site = USUAL_SITE;
    site.hosts = hosts;
    return site;
}

static void bells_wake_all_hosts_long_before_polls_would(void **state) {
    struct site site = site_of(HOSTS);
    struct outcome rung = protocol_simulate(&site, NULL);
    site.has_locks = false;
    struct outcome polled = protocol_simulate(&site, NULL);
    assert_in_range(polled.woken, request_poll_interval(HOSTS) * 9 / 10,
                    request_poll_interval(HOSTS) * 11 / 10);
    assert_in_range(rung.woken, 1, polled.woken / 10);
    assert_int_equal(rung.missing_hosts + polled.missing_hosts, 0);
    assert_true(rung.woken < rung.summary && rung.summary < rung.released);
}

static void a_healthy_job_keeps_to_its_budget(void **state) {
    static const uint32_t sizes[] = {3, 112, 200, HOSTS, 8192};
    for (ROWS(hosts, sizes)) {
        struct site site = site_of(*hosts);
        struct outcome outcome = protocol_simulate(&site, NULL);
        assert_in_range((int)outcome.healthy_load, MIN(4 * *hosts, POLLS_PER_SECOND - 10), 500);
        assert_int_equal(outcome.missing_hosts, 0);
    }
}

static void hosts_behind_frozen_ones_are_in_the_report(void **state) {
    struct site site = site_of(300);
    site.frozen_hosts = 10;
    assert_int_equal(protocol_simulate(&site, NULL).missing_hosts, 10);
}

static void polls_alone_give_a_whole_report_on_the_most_hosts(void **state) {
    struct site site = site_of(8192);
    site.has_locks = false;
    assert_int_equal(protocol_simulate(&site, NULL).missing_hosts, 0);
}

static void every_route_gives_a_whole_report(void **state) {
    struct site without_pmix = site_of(100), without_directory = site_of(100);
    without_pmix.has_pmix = without_directory.is_shared = false;
    assert_int_equal(protocol_simulate(&without_pmix, NULL).missing_hosts, 0);
    assert_int_equal(protocol_simulate(&without_directory, NULL).missing_hosts, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bells_wake_all_hosts_long_before_polls_would),
        cmocka_unit_test(a_healthy_job_keeps_to_its_budget),
        cmocka_unit_test(hosts_behind_frozen_ones_are_in_the_report),
        cmocka_unit_test(polls_alone_give_a_whole_report_on_the_most_hosts),
        cmocka_unit_test(every_route_gives_a_whole_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
