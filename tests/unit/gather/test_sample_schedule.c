// The schedule of a profile, and the profiler that keeps it.
#include <sys/wait.h>

#include "common/proc.h"
#include "gather/profile/profiler.h"
#include "tests/support/support.h"

#define INTERVAL (10 * MILLISECOND)

// Of the last rank.
struct outcome {
    uint64_t captures, samples, heaviest, early_in_loop;
    nanos spent; // on all ranks
};

// Every hundredth capture is a hundred times as dear. The job's loop takes two intervals.
static struct outcome run(bool whole_run, size_t ranks, nanos cost, nanos duration) {
    struct sample_schedule schedule = schedule_start(INTERVAL, whole_run, ranks, 128);
    struct outcome outcome = {0};
    schedule.start = 0;
    schedule.seed = 7;
    for (nanos now = 0, spent; now < duration; now = schedule_next(&schedule, now, spent)) {
        struct schedule_turn turn = schedule_turn(&schedule);
        spent = schedule.captures % 100 == 99 ? 100 * cost : cost;
        outcome.spent += spent;
        if (turn.first + turn.count < ranks)
            continue;
        uint64_t samples = schedule_samples(&schedule) - outcome.samples;
        outcome.captures++;
        outcome.samples += samples;
        outcome.heaviest = MAX(outcome.heaviest, samples);
        outcome.early_in_loop += now % (2 * INTERVAL) < 2 * INTERVAL * 7 / 10 ? samples : 0;
    }
    return outcome;
}

static void cheap_looks_come_once_an_interval_and_anywhere_in_it(void **state) {
    for (size_t ranks = 1; ranks <= 7; ranks++) {
        struct outcome outcome = run(true, ranks, MILLISECOND / 1000, 100 * SECOND);
        assert_in_range(outcome.captures, 9999, 10000);
        assert_in_range(outcome.early_in_loop, 6800, 7200);
    }
}

static void dear_looks_keep_to_their_share_and_lose_no_time(void **state) {
    struct outcome outcome = run(true, 1, MILLISECOND, 1000 * SECOND);
    assert_in_range(outcome.spent, 1000 * SECOND / 110, 1000 * SECOND / 95);
    assert_in_range(outcome.samples, 100000 - 2 * outcome.heaviest, 100000);
    assert_in_range(outcome.heaviest, 10, 30);
    assert_in_range(outcome.early_in_loop, 68000, 72000);
    assert_in_range(run(true, 128, MILLISECOND / 5, 10000 * SECOND).spent, 10000 * SECOND / 110,
                    10000 * SECOND / 95);
}

static void a_short_profile_gets_more_looks(void **state) {
    assert_in_range(run(true, 1, MILLISECOND, 5 * SECOND).captures, 80, 110);
    assert_in_range(run(false, 1, MILLISECOND, 5 * SECOND).captures, 190, 260);
}

static void ranks_that_outnumber_the_cpus_are_taken_together(void **state) {
    struct sample_schedule schedule = schedule_start(INTERVAL, true, 9, 8);
    schedule_next(&schedule, schedule.start, MILLISECOND);
    assert_int_equal(schedule_turn(&schedule).first, 0);
    assert_int_equal(schedule_turn(&schedule).count, 9);
}

static struct target start_waiting(uint32_t rank, const int leash[2]) {
    struct proc_stat stat;
    pid_t pid = fork();
    if (pid == 0) {
        close(leash[1]);
        _exit((int)read(leash[0], &(char){0}, 1));
    }
    require(proc_stat(pid, &stat));
    return (struct target){.rank = rank, .pid = pid, .start = stat.start};
}

static void capture(struct profiler *profiler, int times) {
    for (int i = 0; i < times; i++) {
        nanos due = profiler_capture(profiler);
        assert_true(due);
        clock_pause(due - clock_now());
    }
}

static uint64_t samples_of(const struct process *process) {
    uint64_t samples = 0;
    for (enum area area = 0; area < AREA_COUNT; area++)
        samples += process->samples[area];
    return samples;
}

static void assert_level(struct profiler *profiler, uint32_t first_living) {
    AUTO_REPORT struct report *report = report_create();
    profiler_report(profiler, report);
    uint64_t level = samples_of(&report->processes.items[first_living]);
    assert_true(level > report->profile.looks / 2);
    ARRAY_EACH (process, report->processes)
        assert_int_equal(samples_of(process), process->rank < first_living ? 0 : level);
}

static void ranks_have_equal_samples_wherever_in_a_round_the_end_comes(void **state) {
    enum { RANKS = 5, ROUNDS = 10 };
    struct target targets[RANKS];
    int leash[2];
    require(pipe(leash) == 0);
    for (uint32_t i = 0; i < RANKS; i++)
        targets[i] = start_waiting(i, leash);
    struct profiler *profiler =
        profiler_create(targets, RANKS, schedule_start(MILLISECOND, false, RANKS, RANKS));
    for (int i = 0; i < 2; i++) {
        kill(targets[i].pid, SIGKILL);
        waitpid(targets[i].pid, NULL, 0);
    }
    capture(profiler, RANKS * ROUNDS);
    for (int i = 0; i < 4 * RANKS; i++) {
        capture(profiler, RANKS + 1);
        assert_level(profiler, 2);
    }
    capture(profiler, 3);
    close(leash[1]);
    while (wait(NULL) > 0)
        continue;
    for (int i = 1; i < 2 * RANKS; i++)
        profiler_capture(profiler);
    assert_false(profiler_capture(profiler));
    assert_level(profiler, 2);
    profiler_destroy(profiler);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cheap_looks_come_once_an_interval_and_anywhere_in_it),
        cmocka_unit_test(dear_looks_keep_to_their_share_and_lose_no_time),
        cmocka_unit_test(a_short_profile_gets_more_looks),
        cmocka_unit_test(ranks_that_outnumber_the_cpus_are_taken_together),
        cmocka_unit_test(ranks_have_equal_samples_wherever_in_a_round_the_end_comes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
