// The messages that were not received are told from the counters and the sender's log.
#include "signal-handler/shm/message_sums.h"
#include "tests/support/random.h"
#include "tests/support/support.h"

enum { OTHER_COMM = 0x5eed1234 };

static void add_to_sums(struct message_sums *sums, const struct logged_send *send) {
    sums->tally += send->count * message_increment(send->comm, send->tag);
    sums->checksum += send->count * message_checksum(send->comm, send->tag);
}

// Messages with one envelope are received in order, so an older one is left only if the newer are.
static void any_few_of_the_last_messages_are_found(void **state) {
    struct seed seed = {1};
    for (int round = 0; round < 400; round++) {
        struct logged_send sends[14], left[COUNT_OF(sends)];
        bool was_received[2][8] = {0};
        struct message_sums sums = {0};
        size_t count = 0;
        for (size_t i = 0; i < COUNT_OF(sends); i++) {
            unsigned comm = roll(&seed, 2), tag = roll(&seed, 8);
            sends[i] = (struct logged_send){comm ? OTHER_COMM : RECORD_WORLD, i, 1,
                                            intern("MPI_Send"), .tag = (int32_t)tag};
            was_received[comm][tag] |= roll(&seed, 2);
            if (!was_received[comm][tag])
                add_to_sums(&sums, memcpy(&left[count++], &sends[i], sizeof *left));
        }
        send_list found = {0};
        assert_true(send_log_identify(send_log_intern(sends, COUNT_OF(sends)), sums, &found));
        assert_int_equal(found.count, count);
        ARRAY_EACH (send, found)
            assert_int_equal(send->bytes, left[--count].bytes);
        free(found.items);
    }
}

static void what_the_log_has_lost_keeps_its_tag(void **state) {
    struct logged_send logged = {OTHER_COMM, 8, 3, intern("MPI_Send"), .tag = 1};
    struct logged_send lost[] = {{OTHER_COMM, .count = 1, .tag = 77},
                                 {OTHER_COMM, .count = 5000, .tag = 1}};
    for (size_t i = 0; i < COUNT_OF(lost); i++) {
        struct message_sums sums = {0};
        send_list found = {0};
        add_to_sums(&sums, &logged);
        add_to_sums(&sums, &lost[i]);
        assert_true(send_log_identify(send_log_intern(&logged, 1), sums, &found));
        assert_int_equal(found.count, 2);
        assert_null(found.items[0].call);
        assert_int_equal(found.items[0].tag, lost[i].tag);
        assert_int_equal(found.items[0].count, lost[i].count);
        assert_int_equal(found.items[1].count, 3);
        free(found.items);
    }
}

// Tags 1 and 4 have the same sum as the logged 2 and 3.
static void other_messages_with_the_same_sum_of_tags_are_not_mistaken(void **state) {
    struct logged_send logged[] = {{RECORD_WORLD, .count = 1, .tag = 2},
                                   {RECORD_WORLD, .count = 1, .tag = 3}};
    struct message_sums sums = {0};
    send_list found = {0};
    add_to_sums(&sums, &(struct logged_send){RECORD_WORLD, .count = 1, .tag = 1});
    add_to_sums(&sums, &(struct logged_send){RECORD_WORLD, .count = 1, .tag = 4});
    assert_false(send_log_identify(send_log_intern(logged, 2), sums, &found));
    assert_int_equal(found.count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_few_of_the_last_messages_are_found),
        cmocka_unit_test(what_the_log_has_lost_keeps_its_tag),
        cmocka_unit_test(other_messages_with_the_same_sum_of_tags_are_not_mistaken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
