// A wait is not certain while another thread of the rank might make the call that ends it.
#include "gather/snapshot/recorder_mpi.h"
#include "tests/unit/gather/shm_rank.h"

enum { WAITER = INT32_MAX, OTHER = INT32_MAX - 1 };

// Neither thread has a stack, as where ptrace is denied.
static bool may_go_on(size_t threads) {
    struct captured_thread captured[] = {{.capture = {WAITER, WAITER, .state = 'R'}},
                                         {.capture = {WAITER, OTHER, .state = 'R'}}};
    struct rank_capture rank = {.target = create_rank(), .threads = {captured, threads}};
    struct thread_record *waiter = shm->recorder.threads;
    shm->recorder.recording = shm->recorder.threaded = true;
    shm->recorder.comms_used = 1;
    shm->recorder.comms[0] = (struct comm_info){.id = WORLD_ID, .size = JOB_SIZE};
    waiter->tid = WAITER;
    waiter->frame = 1;
    waiter->ring[0] = (struct operation){.call = CALL_Recv, .kind = OPERATION_RECEIVE};

    AUTO_REPORT struct report *part = report_create();
    AUTO(record_builder_release) struct record_builder builder = {.records = &part->records};
    recorder_read(part, &builder, &rank, (struct recorder_activity){0});
    shm_view_close(&rank.target.shm);
    ARRAY_EACH (record, part->records)
        if (record->kind == RECORD_RECEIVE)
            return record->polls;
    fail_msg("the receive has no record");
    return false;
}

static void a_thread_without_a_stack_may_be_doing_anything(void **state) {
    assert_false(may_go_on(1));
    assert_true(may_go_on(2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_without_a_stack_may_be_doing_anything)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
