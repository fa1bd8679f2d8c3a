// The names of events, and the scaling of counts.
#include <linux/perf_event.h>

#include "gather/counters/perf_event.h"
#include "tests/support/support.h"

static void names_of_perf_have_the_kernels_numbers(void **state) {
    static const struct {
        const char *name, *generic;
        struct event_code code;
    } cases[] = {
        {"cpu-cycles", "cycles", {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES}},
        {"faults:u",
         "page-faults",
         {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, .excludes_kernel = true}},
        {"llc-store-misses:k",
         "LLC-store-misses",
         {PERF_TYPE_HW_CACHE,
          PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_OP_WRITE << 8 |
              PERF_COUNT_HW_CACHE_RESULT_MISS << 16,
          .excludes_user = true}},
        {"dTLB-loads", "dTLB-loads", {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_DTLB}},
        {"r01c2:uk", "", {PERF_TYPE_RAW, 0x1c2}},
    };
    for (ROWS(row, cases)) {
        event_list events = {0};
        require(event_names_split(row->name, &events, NULL) && events.count == 1);
        event_names_encode(events);
        const struct event_code *code = &events.items[0].code;
        assert_int_equal(events.items[0].state, EVENT_ENCODED);
        assert_int_equal(code->type, row->code.type);
        assert_int_equal(code->config, row->code.config);
        assert_int_equal(code->excludes_user, row->code.excludes_user);
        assert_int_equal(code->excludes_kernel, row->code.excludes_kernel);
        assert_text(event_generic_name(code).text, row->generic);
        free(events.items);
    }
}

static void counts_are_scaled_to_the_whole_time(void **state) {
    assert_int_equal(event_reading_scaled((struct event_reading){1000, 40, 40}), 1000);
    assert_int_equal(event_reading_scaled((struct event_reading){1000, 40, 10}), 4000);
    assert_int_equal(event_reading_scaled((struct event_reading){0, 40, 0}), 0);
    assert_int_equal(
        event_reading_scaled((struct event_reading){1ULL << 50, 3ULL << 44, 1ULL << 44}),
        3ULL << 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_of_perf_have_the_kernels_numbers),
        cmocka_unit_test(counts_are_scaled_to_the_whole_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
