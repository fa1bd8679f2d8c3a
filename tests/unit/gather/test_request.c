// Requests and results, on the wire and in the job's directory.
#include "gather/protocol/request.h"
#include "gather/protocol/result.h"
#include "tests/support/support.h"

static void the_first_to_take_a_number_keeps_it(void **scratch) {
    struct job_dir dir = {.path = *scratch};
    struct request first = request_make(REQUEST_CRASH, 30 * SECOND), read;
    struct request second = request_make(REQUEST_ABORT, SECOND);
    first.number = second.number = 1;
    assert_int_equal(request_poll(&dir, 1, &read), POLL_NOTHING);
    assert_true(request_broadcast(&dir, &first));
    assert_false(request_broadcast(&dir, &second));
    assert_int_equal(request_poll(&dir, 2, &read), POLL_NOTHING);
    require(request_poll(&dir, 1, &read) == POLL_FOUND);
    assert_int_equal(read.kind, REQUEST_CRASH);
    assert_int_equal(read.nonce, first.nonce);
    assert_int_equal(read.time, first.time);
    assert_int_equal(read.budget, 30 * SECOND);
}

static void every_kind_and_route_travels_by_its_own_name(void **state) {
    for (enum request_kind kind = 0; kind < REQUEST_KIND_COUNT; kind++) {
        AUTO(buffer_release) struct buffer text = {0};
        struct request sent = request_make(kind, SECOND), read;
        sent.route = kind % ROUTE_COUNT;
        request_encode(&sent, &text);
        assert_non_null(strstr(text.data, short_format("\"%s\"", request_types[kind].name).text));
        require(request_decode(&text, &read));
        assert_int_equal(read.kind, kind);
        assert_int_equal(read.route, sent.route);
    }
}

static void what_is_unknown_is_told_from_what_is_absent(void **scratch) {
    static const char *const texts[] = {
        "{\"protocol\":2,\"number\":1,\"kind\":\"trace\",\"route\":\"pmix\"}",
        "{\"protocol\":2,\"number\":1,\"kind\":\"crash\",\"route\":\"pigeon\"}",
        "{\"protocol\":3,\"number\":1,\"kind\":\"crash\",\"route\":\"pmix\"}",
        "{\"protocol\":2,\"number\":2,\"kind\":\"crash\",\"route\":\"pmix\"}",
        "{\"number\":1,\"trigger\":\"request\",\"purpose\":9}",
        "{\"protocol\":2,",
        ""};
    struct job_dir dir = {.path = *scratch};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct buffer text = {(char *)texts[i], strlen(texts[i]), 0};
        struct request read;
        require(job_dir_put(&dir, "request.1", &text, FILE_REPLACE));
        assert_int_equal(request_poll(&dir, 1, &read), POLL_UNKNOWN);
    }
}

static void large_jobs_poll_less_often(void **state) {
    assert_int_equal(request_poll_interval(2), SECOND / 4);
    assert_int_equal(request_poll_interval(4500) / MILLISECOND, 10000);
}

static void a_result_carries_the_uncollected_ranks(void **state) {
    AUTO(result_release) struct result sent = {.uncollected = ranks_of("8-15")}, read = {0};
    AUTO(buffer_release) struct buffer text = {0};
    assert_false(result_decode(&text, &read));
    result_encode(&sent, &text);
    assert_true(result_decode(&text, &read));
    assert_ranks(read.uncollected, "8-15");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_first_to_take_a_number_keeps_it),
        cmocka_unit_test(every_kind_and_route_travels_by_its_own_name),
        scratch_test(what_is_unknown_is_told_from_what_is_absent),
        cmocka_unit_test(large_jobs_poll_less_often),
        cmocka_unit_test(a_result_carries_the_uncollected_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
