// A rank's activity, from what each look found.
#include "gather/snapshot/activity.h"
#include "tests/support/support.h"

// A look for each of the kernel's `states`. In lower case, the rank is at another place.
static enum rank_flag activity(const char *states, int cpu_percent) {
    struct activity activity = {0};
    for (nanos look = 0; states[look]; look++)
        activity_add(&activity, (struct sample_digest){.place = states[look] >= 'a' ? 2 : 1,
                                                       .progress = 7,
                                                       .runnable = states[look] == 'R',
                                                       .in_kernel = states[look] == 'D',
                                                       .time = look * 100 * MILLISECOND,
                                                       .cpu = look * cpu_percent * MILLISECOND});
    return activity_flag(&activity);
}

static void a_sleeper_that_has_just_woken_is_still_blocked(void **state) {
    assert_int_equal(activity("SSS", 0), RANK_BLOCKED);
    assert_int_equal(activity("SRS", 0), RANK_BLOCKED);
    assert_int_equal(activity("SR", 1), RANK_BLOCKED);
}

static void a_spinner_needs_little_cpu_time_or_few_sightings(void **state) {
    assert_int_equal(activity("RRR", 0), RANK_SPINNING);
    assert_int_equal(activity("RSR", 3), RANK_SPINNING);
    assert_int_equal(activity("SSS", 30), RANK_SPINNING);
}

static void only_a_rank_that_stays_in_the_kernel_is_stuck_there(void **state) {
    assert_int_equal(activity("DDD", 0), RANK_UNINTERRUPTIBLE);
    assert_int_equal(activity("DSD", 0), RANK_BLOCKED);
}

static void a_rank_that_comes_back_has_moved(void **state) {
    assert_int_equal(activity("SsS", 0), RANK_MOVING);
}

static void one_look_tells_little(void **state) {
    assert_int_equal(activity("", 0), RANK_FLAG_COUNT);
    assert_int_equal(activity("R", 0), RANK_FLAG_COUNT);
    assert_int_equal(activity("D", 0), RANK_UNINTERRUPTIBLE);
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
