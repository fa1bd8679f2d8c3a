// The agent's reader of a rank's shared memory, on memory full of garbage.
#include <sys/mman.h>

#include "gather/inspect/shm_view.h"
#include "signal-handler/shm/rank_shm.h"
#include "tests/support/random.h"
#include "tests/support/support.h"

enum { ROUNDS = 300 };

static struct rank_shm *shm;
static struct shm_view *view;
static int file;

static void make_running(void) {
    shm->magic = shm->end_magic = RANK_SHM_MAGIC;
    shm->phase = PHASE_RUNNING;
}

static int open_view(void **state) {
    file = memfd_create("shm", 0);
    require(ftruncate(file, sizeof *shm) == 0);
    shm = mmap(NULL, sizeof *shm, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(shm != MAP_FAILED);
    make_running();
    shm->launch.size = 4;
    view = shm_view_open(file, NULL);
    require(view != NULL);
    assert_int_equal(shm_status(view).phase, PHASE_RUNNING);
    return 0;
}

static int close_view(void **state) {
    shm_view_close(&view);
    munmap(shm, sizeof *shm);
    return close(file);
}

// With few `values`, the bytes look like the flags and small numbers that programs store.
static void scribble(struct seed *seed, unsigned values) {
    for (size_t i = 0; i < offsetof(struct rank_shm, recorder.threads); i++)
        ((volatile uint8_t *)shm)[i] = roll(seed, values);
}

static void garbage_sets_off_nothing(void **state) {
    struct seed seed = {1};
    for (int round = 0; round < ROUNDS; round++) {
        scribble(&seed, round % 3 ? 256 : 2);
        if (round % 2)
            make_running();
        struct rank_status status = shm_status(view);
        assert_int_equal(status.phase, PHASE_RUNNING);
        assert_true(status.overwritten);
        assert_false(status.failed || status.awaits_release || status.held_at_start);
        for (int event = 0; event < EVENT_COUNT; event++)
            assert_false(status.raised[event] || status.awaits_answer[event]);
        assert_null(shm_failure(view));
        assert_null(shm_recorder(view));
        assert_int_equal(shm_launch(view)->size, 4);
    }
}

static void a_garbled_failure_is_kept_in_range(void **state) {
    struct seed seed = {2};
    static struct trace trace;
    for (int round = 0; round < ROUNDS; round++) {
        scribble(&seed, 256);
        make_running();
        shm->stage = STAGE_UNWOUND;
        assert_true(shm_status(view).awaits_release);
        const struct rank_failure *failure = shm_failure(view);
        require(failure != NULL);
        assert_in_range(failure->fault.trigger, TRIGGER_CRASH, TRIGGER_EXIT);
        assert_in_range(failure->fault.exit_kind, BY_SIGNAL, BY_MPI_ERROR);
        assert_non_null(memchr(failure->message, 0, sizeof failure->message));
        assert_true(shm_failure_trace(view, &trace));
        assert_in_range(trace.depth, 1, TRACE_DEPTH_LIMIT);
    }
}

static void zeros_neither_stall_nor_restart_a_rank(void **state) {
    shm->counted = true;
    shm->recorder.threads_used = 1;
    assert_true(shm_status(view).counted);
    shm->recorder.threads_used = 0;
    shm->phase = PHASE_LOADED;
    assert_false(shm_status(view).counted);
    assert_int_equal(shm_status(view).phase, PHASE_RUNNING);
}

static void a_stuck_handler_is_announced_over_garbage(void **state) {
    shm->stage = shm->released = 1;
    assert_true(shm_announce_handled_fault(view, &(struct handled_fault){0}));
    assert_true(shm_status(view).awaits_release);
    assert_false(shm_announce_handled_fault(view, &(struct handled_fault){0}));
}

static void overwritten_memory_is_not_opened(void **state) {
    struct error error;
    shm->end_magic = 0;
    assert_null(shm_view_open(file, &error));
    assert_contains(error.text, "overwritten");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_view, close_view)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(garbage_sets_off_nothing), TEST(a_garbled_failure_is_kept_in_range),
        TEST(zeros_neither_stall_nor_restart_a_rank),
        TEST(a_stuck_handler_is_announced_over_garbage), TEST(overwritten_memory_is_not_opened)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
