// A rank's activity, from what each look found.
#include "gather/snapshot/activity.h"
#include "tests/support/support.h"

// A look for each of the kernel's `states`. In lower case, the rank is at another place.
static enum trait activity(const char *states, int cpu_percent) {
    struct watch watch = {0};
    for (nanos look = 0; states[look]; look++)
        watch_add(&watch, (struct sighting){.place = states[look] >= 'a' ? 2 : 1,
                                            .progress = 7,
                                            .runnable = states[look] == 'R',
                                            .in_kernel = states[look] == 'D',
                                            .time = look * 100 * MILLISECOND,
                                            .cpu = look * cpu_percent * MILLISECOND});
    return watch_activity(&watch);
}

static void a_sleeper_that_has_just_woken_is_still_blocked(void **state) {
    assert_int_equal(activity("SSS", 0), TRAIT_BLOCKED);
    assert_int_equal(activity("SRS", 0), TRAIT_BLOCKED);
    assert_int_equal(activity("SR", 1), TRAIT_BLOCKED);
}

static void a_spinner_needs_little_cpu_time_or_few_sightings(void **state) {
    assert_int_equal(activity("RRR", 0), TRAIT_SPINNING);
    assert_int_equal(activity("RSR", 3), TRAIT_SPINNING);
    assert_int_equal(activity("SSS", 30), TRAIT_SPINNING);
}

static void only_a_rank_that_stays_in_the_kernel_is_stuck_there(void **state) {
    assert_int_equal(activity("DDD", 0), TRAIT_UNINTERRUPTIBLE);
    assert_int_equal(activity("DSD", 0), TRAIT_BLOCKED);
}

static void a_rank_that_comes_back_has_moved(void **state) {
    assert_int_equal(activity("SsS", 0), TRAIT_MOVING);
}

static void one_look_tells_little(void **state) {
    assert_int_equal(activity("", 0), TRAIT_COUNT);
    assert_int_equal(activity("R", 0), TRAIT_COUNT);
    assert_int_equal(activity("D", 0), TRAIT_UNINTERRUPTIBLE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sleeper_that_has_just_woken_is_still_blocked),
        cmocka_unit_test(a_spinner_needs_little_cpu_time_or_few_sightings),
        cmocka_unit_test(only_a_rank_that_stays_in_the_kernel_is_stuck_there),
        cmocka_unit_test(a_rank_that_comes_back_has_moved),
        cmocka_unit_test(one_look_tells_little),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
