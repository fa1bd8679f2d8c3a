// Running other programs, with real ones.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/subprocess.h"
#include "tests/support/support.h"

#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})
#define SHELL(script) WORDS("sh", "-c", script)
// Beyond the time that a test is given, so that it fails if it waits for this.
#define NEVER (clock_now() + 3600 * SECOND)
#define SOON (clock_now() + 100 * MILLISECOND)

static const struct subprocess_options piped = {STREAM_PIPE, STREAM_PIPE,
                                                .errors = STREAM_WITH_OUTPUT};

static struct subprocess_task run(const char *const *words, struct subprocess_limits limits) {
    struct subprocess_task task = {0};
    command_line_add_all(&task.line, words);
    subprocess_run_all(&task, 1, limits);
    return task;
}

static const char *read_to_end(int descriptor) {
    struct buffer text = {0};
    assert_true(file_read_descriptor(descriptor, 1 << 20, &text));
    return keep(buffer_take(&text));
}

// Reaps what is left, which must have been killed. A busy machine may not have let it die in time.
static void assert_no_child_lives_on(void) {
    for (int status; wait(&status) > 0;)
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    assert_int_equal(errno, ECHILD);
}

static int reap_children(void **state) {
    while (wait(NULL) > 0)
        continue;
    return 0;
}

static void talks_to_a_program_and_gives_its_status(void **state) {
    struct subprocess process;
    require(subprocess_start(&process, SHELL("read x; echo $x; echo b >&2; exit 3"), piped, NULL));
    assert_false(subprocess_has_ended(&process));
    assert_true(file_write_all(process.input, "a\n", 2));
    assert_text(read_to_end(process.output), "a\nb\n");
    assert_int_equal(subprocess_finish(&process), 3);
    require(subprocess_start(&process, SHELL("kill -9 $$"), piped, NULL));
    assert_int_equal(subprocess_finish(&process), 128 + SIGKILL);
}

static void output_in_memory_needs_no_reader(void **state) {
    struct subprocess process;
    require(subprocess_start(&process, WORDS("head", "-c", "1000000", "/dev/zero"),
                             (struct subprocess_options){.output = STREAM_MEMORY}, NULL));
    assert_int_equal(subprocess_wait(&process), 0);
    assert_int_equal(lseek(process.output, 0, SEEK_END), 1000000);
    subprocess_finish(&process);
}

static void a_missing_program_is_named(void **state) {
    static const char message[] = "cannot run /no/such: No such file or directory";
    struct subprocess process;
    struct error error;
    assert_false(subprocess_start(&process, WORDS("/no/such"), piped, &error));
    assert_text(error.text, message);
    assert_true(!process.pid && process.input < 0 && process.output < 0);
    AUTO(subprocess_task_release)
    struct subprocess_task task =
        run(WORDS("/no/such"), (struct subprocess_limits){.deadline = NEVER});
    assert_int_equal(task.output.size, 0);
    assert_contains(task.errors.data, message);
}

static void a_program_is_killed_at_the_deadline(void **state) {
    assert_text(keep(subprocess_output(WORDS("sleep", "3600"), SOON)), "");
    assert_no_child_lives_on();
}

static void print_and_hang(const void *text) {
    puts(text);
    fflush(stdout);
    for (;;)
        pause();
}

static struct subprocess_task hanging = {.function = print_and_hang, .argument = "early"};

// Holds the caller up until the child has printed, however busy the machine is.
static void await_output(size_t ended, size_t count) {
    if (!hanging.output.size)
        poll(&(struct pollfd){hanging.process.output, POLLIN, 0}, 1, -1);
}

static void output_that_never_ends_is_kept_up_to_the_deadline(void **state) {
    subprocess_run_all(&hanging, 1,
                       (struct subprocess_limits){.deadline = SOON, .on_wait = await_output});
    assert_text(hanging.output.data, "early\n");
    subprocess_task_release(&hanging);
    assert_no_child_lives_on();
}

static void a_program_that_lives_on_after_its_output_is_not_waited_for(void **state) {
    assert_text(keep(subprocess_output(SHELL("echo a; exec sleep 3600 >&-"), NEVER)), "a\n");
    assert_no_child_lives_on();
}

static void endless_output_is_cut_off(void **state) {
    AUTO(subprocess_task_release)
    struct subprocess_task task =
        run(WORDS("yes"), (struct subprocess_limits){.deadline = NEVER, .stream_bytes = 1000});
    assert_in_range(task.output.size, 1000, 100000);
}

static void print_number(const void *number) {
    printf("%zu", *(const size_t *)number);
}

static void more_tasks_than_run_at_once_all_answer(void **state) {
    enum { COUNT = SUBPROCESS_TASKS_AT_ONCE + 2 };
    size_t numbers[COUNT];
    struct subprocess_task tasks[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        numbers[i] = i;
        tasks[i] = (struct subprocess_task){.function = print_number, .argument = &numbers[i]};
    }
    subprocess_run_all(tasks, COUNT, (struct subprocess_limits){.deadline = NEVER});
    for (size_t i = 0; i < COUNT; i++) {
        assert_text(tasks[i].output.data, short_format("%zu", i).text);
        subprocess_task_release(&tasks[i]);
    }
}

static void the_callers_blocked_signals_are_not_passed_on(void **state) {
    const char *const *words = WORDS("grep", "SigBlk", "/proc/self/status");
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    const char *of_task = keep(subprocess_output(words, NEVER));
    struct subprocess process;
    bool started = subprocess_start(&process, words, piped, NULL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    require(started);
    assert_text(of_task, "SigBlk:\t0000000000000000\n");
    assert_text(read_to_end(process.output), of_task);
    subprocess_finish(&process);
}

static void a_task_gets_none_of_the_callers_descriptors(void **state) {
    AUTO_CLOSE int held = open("/dev/zero", O_RDONLY);
    require(held >= 0);
    const char *listing = keep(subprocess_output(WORDS("ls", "-l", "/proc/self/fd/"), NEVER));
    assert_contains(listing, "0 -> /dev/null");
    assert_lacks(listing, "/dev/zero");
}

static void run_without_standard_streams(const void *unused) {
    int out = dup(STDOUT_FILENO);
    for (int number = 0; number <= STDERR_FILENO; number++)
        close(number);
    struct subprocess_task task =
        run(SHELL("echo b >&2; echo a"), (struct subprocess_limits){.deadline = NEVER});
    dprintf(out, "%s%s", task.output.data, task.errors.data);
    subprocess_task_release(&task);
}

static void the_caller_may_have_closed_its_standard_streams(void **state) {
    assert_text(keep(subprocess_function_output(run_without_standard_streams, NULL, NEVER)),
                "a\nb\n");
}

static void other_children_are_left_to_the_caller(void **state) {
    struct subprocess other;
    require(subprocess_start(&other, SHELL("exit 7"), piped, NULL));
    siginfo_t ended;
    require(waitid(P_PID, other.pid, &ended, WEXITED | WNOWAIT) == 0);
    assert_text(keep(subprocess_output(WORDS("echo", "a"), NEVER)), "a\n");
    assert_true(subprocess_has_ended(&other));
    assert_int_equal(subprocess_finish(&other), 7);
}

#define TEST(name) cmocka_unit_test_teardown(name, reap_children)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(talks_to_a_program_and_gives_its_status),
        TEST(output_in_memory_needs_no_reader),
        TEST(a_missing_program_is_named),
        TEST(a_program_is_killed_at_the_deadline),
        TEST(output_that_never_ends_is_kept_up_to_the_deadline),
        TEST(a_program_that_lives_on_after_its_output_is_not_waited_for),
        TEST(endless_output_is_cut_off),
        TEST(more_tasks_than_run_at_once_all_answer),
        TEST(the_callers_blocked_signals_are_not_passed_on),
        TEST(a_task_gets_none_of_the_callers_descriptors),
        TEST(the_caller_may_have_closed_its_standard_streams),
        TEST(other_children_are_left_to_the_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
