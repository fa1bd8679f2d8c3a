// The request and the outcome.
#include "gather/protocol/request.h"
#include "tests/support/support.h"

static void the_first_to_ring_is_heard(void **scratch) {
    struct job_dir dir = {.path = *scratch};
    struct request first = request_make(TRIGGER_CRASH, 30 * SECOND), heard;
    struct request second = request_make(TRIGGER_ABORT, SECOND);
    first.number = second.number = 1;
    assert_false(request_hear(&dir, 1, &heard));
    assert_true(request_ring(&dir, &first));
    assert_false(request_ring(&dir, &second));
    assert_false(request_hear(&dir, 2, &heard));
    require(request_hear(&dir, 1, &heard));
    assert_int_equal(heard.trigger, TRIGGER_CRASH);
    assert_int_equal(heard.nonce, first.nonce);
    assert_int_equal(heard.time, first.time);
    assert_int_equal(heard.budget, 30 * SECOND);
}

static void large_jobs_listen_less_often(void **state) {
    assert_int_equal(request_interval(2), SECOND / 4);
    assert_int_equal(request_interval(5000), 10 * SECOND);
}

static void an_outcome_carries_the_uncollected_ranks(void **state) {
    AUTO(outcome_release) struct outcome sent = {.uncollected = ranks_of("8-15")}, heard = {0};
    AUTO(buffer_release) struct buffer text = {0};
    assert_false(outcome_decode(&text, &heard));
    outcome_encode(&sent, &text);
    assert_true(outcome_decode(&text, &heard));
    assert_ranks(heard.uncollected, "8-15");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_first_to_ring_is_heard),
        cmocka_unit_test(large_jobs_listen_less_often),
        cmocka_unit_test(an_outcome_carries_the_uncollected_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
