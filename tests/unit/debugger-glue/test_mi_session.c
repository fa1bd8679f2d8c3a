// The conversation with one gdb, in orders of events that a real one produces only by chance.
#include <fcntl.h>
#include <unistd.h>

#include "debugger-glue/client/mi_session.h"
#include "tests/support/support.h"

#define CONTINUE "-interpreter-exec console \"continue\"\n"
#define OUR_STOP \
    "~\"Thread 1 received signal SIGURG, Urgent.\\n0x1 in poll ()\\n\"\n" \
    "*stopped,signal-name=\"SIGURG\"\n"

struct fake {
    struct mi_session gdb;
    int commands, output; // gdb's ends
};

static struct fake fake_create(void) {
    int input[2], output[2];
    require(pipe2(input, O_NONBLOCK) == 0 && pipe(output) == 0);
    return (struct fake){
        {.child = {0, input[1], output[0], -1}, .has_process = true}, input[0], output[1]};
}

static void fake_release(struct fake *fake) {
    mi_session_release(&fake->gdb);
    descriptor_release(&fake->commands);
    descriptor_release(&fake->output);
}

static void say(struct fake *fake, const char *text) {
    require(write(fake->output, text, strlen(text)) > 0);
    mi_session_read(&fake->gdb);
}

static const char *heard(struct fake *fake) {
    char text[512];
    ssize_t size = read(fake->commands, text, sizeof text);
    return keep(memory_copy(text, MAX(size, 0)));
}

static void an_answer_may_come_in_pieces(void **state) {
    AUTO(fake_release) struct fake fake = fake_create();
    mi_session_run(&fake.gdb, "p x", false);
    say(&fake, "&\"No x.\\n\"\n^error,ms");
    say(&fake, "g=\"No x.\"\n(gdb) \nfrom a shell\n1^do");
    assert_true(fake.gdb.busy);
    say(&fake, "ne\n");
    assert_false(fake.gdb.busy);
    assert_true(fake.gdb.failed);
    assert_text(fake.gdb.answer.data, "No x.\nfrom a shell\n");
}

static void an_early_interrupt_waits_for_the_rank_to_run(void **state) {
    AUTO(fake_release) struct fake fake = fake_create();
    mi_session_run(&fake.gdb, "continue", true);
    mi_session_interrupt(&fake.gdb);
    assert_text(heard(&fake), CONTINUE "1-gdb-show confirm\n");
    say(&fake, "^running\n*running,thread-id=\"all\"\n*running,thread-id=\"2\"\n");
    assert_text(heard(&fake), "\x1a");
    say(&fake, OUR_STOP "1^done\n");
    assert_true(fake.gdb.stopped_by_us && !fake.gdb.busy);
    assert_text(fake.gdb.answer.data, "");
}

static void a_late_interrupt_does_not_cut_the_next_command_short(void **state) {
    AUTO(fake_release) struct fake fake = fake_create();
    mi_session_run(&fake.gdb, "continue", true);
    heard(&fake);
    say(&fake, "*running\n" OUR_STOP "1^done\n");
    assert_text(heard(&fake), CONTINUE "2-gdb-show confirm\n");
    assert_true(fake.gdb.busy);
    say(&fake, "*running\n~\"Breakpoint 1\\n\"\n*stopped\n2^done\n");
    assert_false(fake.gdb.busy || fake.gdb.stopped_by_us);
    assert_text(fake.gdb.answer.data, "Breakpoint 1\n");
}

static void a_lost_connection_ends_the_command(void **state) {
    AUTO(fake_release) struct fake fake = fake_create();
    mi_session_run(&fake.gdb, "bt", false);
    say(&fake, "Connection reset");
    descriptor_release(&fake.output);
    mi_session_read(&fake.gdb);
    assert_true(fake.gdb.failed && !fake.gdb.busy && !fake.gdb.has_process);
    assert_text(fake.gdb.answer.data, "Connection reset\nThe connection to gdb was lost.\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_may_come_in_pieces),
        cmocka_unit_test(an_early_interrupt_waits_for_the_rank_to_run),
        cmocka_unit_test(a_late_interrupt_does_not_cut_the_next_command_short),
        cmocka_unit_test(a_lost_connection_ends_the_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
