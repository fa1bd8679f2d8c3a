// Who listens to whom, and when hosts poll.
#include "gather/policy/wake.h"
#include "gather/protocol/request.h"
#include "tests/support/support.h"

static void each_place_has_its_sources(void **state) {
    static const struct {
        struct ring_place place;
        const char *sources;
    } rows[] = {{{0, 1, 1}, ""},
                {{0, 1, 3}, " 1"},
                {{2, 1, 3}, " 0"},
                {{0, 1, 8192}, " 1 8 64 512 4096"},
                {{4096, 1, 8192}, " 4097 4104 4160 4608 0"},
                {{8, 1, 12}, " 9 0"},
                {{8, 1, 9}, " 0"},
                {{1024, 128, 1 << 20}, " 1152 2048"},
                {{96, 4, 100}, " 0"}}; // the last host has fewer ranks than the others
    for (ROWS(row, rows)) {
        uint32_t sources[RING_LEVELS];
        AUTO(buffer_release) struct buffer text = {0};
        buffer_add(&text, "");
        for (size_t i = 0, count = ring_sources(row->place, sources); i < count; i++)
            buffer_format(&text, " %u", sources[i]);
        assert_string_equal(text.data, row->sources);
    }
}

static unsigned hops_to_wake_all(uint32_t hosts, uint32_t first) {
    AUTO_FREE unsigned *woken_in = NEW(unsigned, hosts); // one more than the hops
    woken_in[first] = 1;
    unsigned hops = 0;
    for (uint32_t woken = 1; woken < hosts && hops <= hosts;) {
        hops++;
        for (uint32_t host = 0; host < hosts; host++) {
            uint32_t sources[RING_LEVELS];
            size_t count = ring_sources((struct ring_place){host, 1, hosts}, sources);
            for (size_t i = 0; i < count && !woken_in[host]; i++)
                if (woken_in[sources[i]] == hops) {
                    woken_in[host] = hops + 1;
                    woken++;
                }
        }
    }
    return hops;
}

static void any_host_wakes_all_others_in_few_hops(void **state) {
    for (uint32_t hosts = 2; hosts <= 64; hosts++)
        for (uint32_t first = 0; first < hosts; first++)
            assert_in_range(hops_to_wake_all(hosts, first), 1, MIN(hosts - 1, 3 * (RING_SKIP - 1)));
    static const uint32_t firsts[] = {0, 1, 4095, 5000, 8191};
    for (ROWS(first, firsts))
        assert_in_range(hops_to_wake_all(8192, *first), 1, 57);
}

static void polls_and_repeated_locks_stay_within_the_budget(void **state) {
    static const uint32_t sizes[] = {2, 100, 125, 1000, 8192, 9000};
    for (ROWS(hosts, sizes)) {
        uint32_t sources[RING_LEVELS];
        double waits = 0;
        for (uint32_t host = 0; host < *hosts; host++)
            waits += (double)ring_sources((struct ring_place){host, 1, *hosts}, sources);
        assert_true(wake_affords_nfs_waits(*hosts));
        double rate = waits * SECOND / NFS_LOCK_RETRY +
                      (double)*hosts * SECOND / (double)wake_poll_interval(*hosts, true);
        assert_true(rate <= POLLS_PER_SECOND + 2);
        assert_int_equal(wake_poll_interval(*hosts, false), request_poll_interval(*hosts));
    }
    assert_false(wake_affords_nfs_waits(10000));
}

static void hosts_that_start_together_do_not_poll_together(void **state) {
    enum { HOSTS = 8192, RANKS = 128, SLICES = 16 };
    nanos interval = request_poll_interval(HOSTS), now = 77 * SECOND;
    unsigned polls[SLICES] = {0};
    for (uint32_t host = 0; host < HOSTS; host++) {
        nanos next = wake_next_poll(host * RANKS, interval, now);
        assert_in_range(next, now + 1, now + interval);
        assert_int_equal(wake_next_poll(host * RANKS, interval, next), next + interval);
        polls[(next - now - 1) * SLICES / interval]++;
    }
    for (ROWS(count, polls))
        assert_in_range(*count, HOSTS / SLICES * 8 / 10, HOSTS / SLICES * 12 / 10);
}

static void through_pmix_each_level_asks_just_after_the_one_above(void **state) {
    assert_int_equal(wake_next_pmix_poll(0, 32, 1000, 6990), 7000);
    assert_int_equal(wake_next_pmix_poll(0, 32, 1000, 7000), 8000);
    assert_int_equal(wake_next_pmix_poll(32, 32, 1000, 7000), 7100);
    assert_int_equal(wake_next_pmix_poll(33, 32, 1000, 7000), 7200);
}

static void the_senders_clock_is_believed_only_within_a_poll(void **state) {
    assert_int_equal(wake_request_age(4500, false, 3 * SECOND), 3 * SECOND);
    assert_int_equal(wake_request_age(4500, false, -SECOND), 5 * SECOND);
    assert_int_equal(wake_request_age(4500, false, 11 * SECOND), 5 * SECOND);
    assert_int_equal(wake_request_age(4500, true, 3 * SECOND), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_place_has_its_sources),
        cmocka_unit_test(any_host_wakes_all_others_in_few_hops),
        cmocka_unit_test(polls_and_repeated_locks_stay_within_the_budget),
        cmocka_unit_test(through_pmix_each_level_asks_just_after_the_one_above),
        cmocka_unit_test(the_senders_clock_is_believed_only_within_a_poll),
        cmocka_unit_test(hosts_that_start_together_do_not_poll_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
