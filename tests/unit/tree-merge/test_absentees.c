// Verdicts on jobs that wait outside MPI, from stacks that are made by hand.
#include "tests/support/support.h"
#include "tree-merge/analysis/verdict.h"

#define TORCH "!/env/lib/python3.13/site-packages/torch/lib/libtorch_cpu.so"
#define PACKAGE "@/env/lib/python3.13/site-packages/torch/"
#define LIBC "!/lib/libc.so.6"
#define STEP "<module>@/a/train.py:30 step@/a/train.py:"
#define C10D(function) " " function PACKAGE "distributed/distributed_c10d.py:9"
#define REDUCES STEP "12" C10D("all_reduce") " c10d::Work::wait()" TORCH " futex" LIBC
#define IN_BARRIER STEP "15" C10D("barrier") " c10d::Work::wait()" TORCH " futex" LIBC
#define LOADS STEP "10 load@/a/train.py:5 nanosleep" LIBC
#define SYNCHRONIZES(call, library) STEP "13 " call "!/opt/lib/" library " sched_yield" LIBC
#define ON_GPU SYNCHRONIZES("cudaStreamSynchronize", "libcudart.so.12")
#define RAISED(line) STEP line C10D("all_reduce") " " FRAME_UNCAUGHT "RuntimeError]"
#define GLOO "[/b/third_party/gloo/gloo/transport/tcp/pair.cc:5] "

// As add_stack, with Python's frames as such.
static node_id add(struct report *report, enum role role, const char *ranks, const char *frames) {
    AUTO_FREE char *copy = text_copy(frames);
    AUTO_RANKSET rankset *set = ranks_of(ranks);
    char *marker = strstr(copy, FRAME_UNCAUGHT);
    node_id id = ROOT;
    for (char *rest = copy; rest;) {
        struct frame frame = frame_of(rest == marker ? TAKE(rest) : strsep(&rest, " "));
        if (frame.file && text_ends(frame.file, ".py"))
            frame.language = LANGUAGE_PYTHON;
        id = tree_child(&report->tree, id, &frame);
    }
    rankset_join(&tree_node(&report->tree, id)->ends[role], set);
    return id;
}

// Of four ranks. Either group may be empty.
static struct report *job(const char *some, const char *their_stack, const char *others,
                          const char *other_stack) {
    struct report *report = report_create();
    report->size = 4;
    report->trigger = TRIGGER_REQUEST;
    if (*some)
        add(report, ROLE_LEAD, some, their_stack);
    if (*others)
        add(report, ROLE_LEAD, others, other_stack);
    return report;
}

static void raises(struct report *report, const char *ranks, const char *stack,
                   const char *message) {
    node_id node = add(report, ROLE_LEAD, ranks, stack);
    report->trigger = TRIGGER_EXIT;
    *ARRAY_ADD(report->failures) =
        (struct failure){.trigger = TRIGGER_EXIT,
                         .node = node,
                         .ranks = ranks_of(ranks),
                         .exit_reason = exit_reason_make(REASON_WORKER_EXIT, 1)};
    *ARRAY_ADD(report->exceptions) = (struct script_exception){.ranks = ranks_of(ranks),
                                                               .is_uncaught = true,
                                                               .type = intern("RuntimeError"),
                                                               .message = intern(message),
                                                               .place = {.line = node}};
}

static void expect(struct report *report, const char *suspects, const char *text) {
    report_tidy(report);
    report_judge(report);
    assert_ranks(report->suspects, suspects);
    assert_contains(report->verdict, text);
}

static void names_the_rank_that_waits_for_nobody(void **state) {
    static const char *const waits[] = {
        REDUCES,
        STEP "12" C10D("all_reduce") " !/env/lib/python3.13/site-packages/stripped.so futex" LIBC,
        STEP "12 c10d::TCPStore::doWait()" TORCH " poll" LIBC,
        STEP "12 gloo::transport::tcp::UnboundBuffer::waitRecv()" TORCH " futex" LIBC,
        SYNCHRONIZES("ncclGroupEnd", "librccl.so.1"),
        SYNCHRONIZES("hipMemcpyWithStream", "libamdhip64.so.6"),
        ON_GPU};
    for (ROWS(stack, waits)) {
        AUTO_REPORT struct report *report = job("0", *stack, "1-3", LOADS);
        expect(report, "1-3",
               "Ranks 1-3 did not come to the others' call: they sleep in nanosleep at train.py:5 "
               "in load.");
        assert_contains(report->evidence, "rests on stacks");
        assert_false(report->proven);
    }
}

static void a_collective_that_runs_other_code_does_not_wait(void **state) {
    AUTO_REPORT struct report *report =
        job("0-2", REDUCES, "3", STEP "9" C10D("all_gather_object") " __reduce__@/a/train.py:2");
    expect(report, "3", "Rank 3 did not come");
}

static void if_all_wait_the_few_are_suspects(void **state) {
    AUTO_REPORT struct report *few = job("0", IN_BARRIER, "1-3", REDUCES);
    expect(few, "0",
           "Rank 0 waits in barrier at train.py:15 in step, unlike the rest. "
           "Ranks 1-3 wait in all_reduce at train.py:12 in step.");
    AUTO_REPORT struct report *tie = job("0-1", IN_BARRIER, "2-3", REDUCES);
    expect(tie, "", "Ranks 2-3 wait in all_reduce");
    AUTO_REPORT struct report *gpu = job("0-1", ON_GPU, "2-3", REDUCES);
    expect(gpu, "0-1", "Ranks 0-1 wait for the GPU in cudaStreamSynchronize at train.py:13");
}

static void one_helper_may_serve_several_places(void **state) {
    AUTO_REPORT struct report *report = job(
        "0,2-3", REDUCES, "1", "<module>@/a/train.py:41 step@/a/train.py:12" C10D("all_reduce"));
    expect(report, "1", "at train.py:12 in step, called from train.py:41, unlike the rest.");
    assert_contains(report->verdict, "called from train.py:30.");
}

static void a_rank_may_be_stopped_finished_or_silent(void **state) {
    AUTO_REPORT struct report *report = job("0-2", REDUCES, "", "");
    expect(report, "3", "it gave no stack");
    report->flags[RANK_FINISHED] = ranks_of("3");
    expect(report, "3", "it has finished");
    report->flags[RANK_STOPPED] = ranks_of("1");
    expect(report, "1", "stopped");
}

static void a_job_whose_waits_end_has_no_suspect(void **state) {
    AUTO_REPORT struct report *report = job("0-2", REDUCES, "3", LOADS);
    report->flags[RANK_MOVING] = ranks_of("3");
    expect(report, "3", "did not come");
    rankset_add(&report->flags[RANK_MOVING], 1);
    expect(report, "", "moving");
}

static void a_backward_pass_waits_if_its_thread_does(void **state) {
    const char *backward = STEP "14 torch::autograd::ReadyQueue::pop()" TORCH " futex" LIBC;
    AUTO_REPORT struct report *report = job("0-3", backward, "", "");
    add(report, ROLE_OTHER, "0-1,3",
        "torch::autograd::Engine::thread_main()" TORCH " cudaEventSynchronize!/l/libcudart.so.12");
    add(report, ROLE_OTHER, "2", "pin_memory" TORCH " cudaEventSynchronize!/l/libcudart.so.12");
    expect(report, "2", "Ranks 0-1,3 wait for the GPU in");
}

static void a_timeout_is_blamed_on_the_rank_that_did_not_come(void **state) {
    AUTO_REPORT struct report *report = job("2", REDUCES, "3", LOADS);
    raises(report, "0-1", RAISED("12"), GLOO "Timed out waiting 5000ms for recv operation");
    expect(report, "3", "Ranks 0-1 gave up after a timeout.");
    assert_contains(report->verdict, "Ranks 0-2 waited in all_reduce at train.py:12");
    AUTO(buffer_release) struct buffer text = {0};
    verdict_explain(report, &text);
    assert_true(text_starts(text.data, "Rank 3 did not come"));
}

static void so_is_an_abort_by_nccls_watchdog(void **state) {
    AUTO_REPORT struct report *report = job("1-2", ON_GPU, "3", LOADS);
    add(report, ROLE_OTHER, "0", ON_GPU);
    report->trigger = TRIGGER_CRASH;
    *ARRAY_ADD(report->failures) = (struct failure){
        .trigger = TRIGGER_CRASH,
        .signal = intern("SIGABRT"),
        .node = add(report, ROLE_LEAD, "0", "c10d::ProcessGroupNCCL::Watchdog::run()" TORCH),
        .cause = intern("[Rank 0] Watchdog caught collective operation timeout: WorkNCCL("),
        .ranks = ranks_of("0")};
    expect(report, "3", "Ranks 0-2 waited in cudaStreamSynchronize at train.py:13");
}

static void a_ranks_own_error_is_the_cause_of_lost_connections(void **state) {
    AUTO_REPORT struct report *report = job("2", REDUCES, "", "");
    raises(report, "0-1", RAISED("12"), GLOO "Connection closed by peer");
    raises(report, "3", RAISED("11"), "Timed out waiting for the data server");
    expect(report, "3", "Rank 3 ");
    assert_true(report->proven);
}

static void an_mpi_job_hears_of_the_gpu_too(void **state) {
    AUTO_REPORT struct report *report =
        job("0-2", "main@a.c:5 MPI_Barrier!/lib/libmpi.so.40", "3",
            "main@a.c:4 cudaDeviceSynchronize!/l/libcudart.so.12 !/l/libcuda.so.1");
    expect(report, "3", "it waits for the GPU in ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_the_rank_that_waits_for_nobody),
        cmocka_unit_test(a_collective_that_runs_other_code_does_not_wait),
        cmocka_unit_test(if_all_wait_the_few_are_suspects),
        cmocka_unit_test(one_helper_may_serve_several_places),
        cmocka_unit_test(a_rank_may_be_stopped_finished_or_silent),
        cmocka_unit_test(a_job_whose_waits_end_has_no_suspect),
        cmocka_unit_test(a_backward_pass_waits_if_its_thread_does),
        cmocka_unit_test(a_timeout_is_blamed_on_the_rank_that_did_not_come),
        cmocka_unit_test(so_is_an_abort_by_nccls_watchdog),
        cmocka_unit_test(a_ranks_own_error_is_the_cause_of_lost_connections),
        cmocka_unit_test(an_mpi_job_hears_of_the_gpu_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
