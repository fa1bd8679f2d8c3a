// Reading what schedulers' commands print, and choosing the remote shell. Scripts stand in for the
// commands, to give answers that the testbed's schedulers do not.
#include <sys/stat.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/launcher/remote_shell.h"
#include "gather/launcher/scheduler.h"
#include "tests/support/support.h"

#define NEVER (clock_now() + 3600 * SECOND)

static const struct launch in_job = {.scheduler = SCHEDULER_SLURM, .scheduler_job = "4711"};

static int set_up(void **state) {
    int failed = scratch_create(state);
    setenv("PATH", *state, true);
    unsetenv("ATP_RSH");
    unsetenv("SLURM_JOB_END_TIME");
    return failed;
}

static void install(void **state, const char *name, const char *script) {
    const char *path = keep(text_format("%s/%s", (char *)*state, name));
    const char *text = keep(text_format("#!/bin/sh\n%s\n", script));
    require(file_publish(path, text, strlen(text), FILE_REPLACE, NULL));
    require(chmod(path, S_IRWXU) == 0);
}

static const char *listed(void) {
    struct buffer text = {0};
    scheduler_entry_list entries = scheduler_list();
    ARRAY_EACH (entry, entries)
        buffer_format(&text, "%s %u %s;", entry->launch.id, entry->launch.size, entry->name);
    free(entries.items);
    return keep(buffer_take(&text));
}

static const char *command_for(const char *host, const char *job, bool terminal) {
    AUTO(command_line_release)
    command_line line = remote_command(host, job, terminal, (const char *[]){"a b", NULL});
    struct buffer text = {0};
    ARRAY_EACH (word, line)
        buffer_format(&text, "%s|", *word);
    return keep(buffer_take(&text));
}

static void without_a_scheduler_all_answers_are_empty(void **state) {
    nanos end;
    assert_text(listed(), "");
    assert_text(keep(scheduler_hosts(&in_job, "4711")), "");
    assert_false(scheduler_end_time(&in_job, NEVER, &end));
}

static void lists_steps_with_ranks_and_else_whole_jobs(void **state) {
    install(state, "squeue",
            "echo '1.batch|1|0:05|batch\n1.0|8|1-02:03:04|a|b\n1.1|1|0:01|atp\n"
            "2.batch|1|0:05|batch\n2.0|3|0:04|orted\n3_4.0|2|0:01|task\n"
            "\nwarning\n5|1|0:01|no step\n6.0|1'");
    assert_text(listed(), "1.0 8 a|b;3_4.0 2 task;2 0 batch;");
}

static void a_heterogeneous_step_is_one_launch(void **state) {
    install(state, "squeue", "echo '1.0+0|2|0:05|ocean\n1.0+1|3|0:05|air\n1.1|4|0:01|ice'");
    assert_text(listed(), "1.0 5 ocean;1.1 4 ice;");
    install(state, "squeue", "echo 'n[1-2]\nn3'");
    install(state, "scontrol", "echo \"$*\"");
    assert_text(keep(scheduler_hosts(&in_job, "1.0")), "show hostnames n[1-2],n3\n");
}

static void the_scheduler_knows_of_an_end_time_that_has_changed(void **state) {
    nanos end;
    install(state, "squeue",
            "test \"$SLURM_TIME_FORMAT $*\" = '%s -h -o %e --jobs=4711' && echo 20");
    assert_false(scheduler_stated_end_time(&end));
    assert_false(scheduler_end_time(&(struct launch){0}, NEVER, &end));
    require(scheduler_end_time(&in_job, NEVER, &end));
    assert_int_equal(end, 20 * SECOND);
    setenv("SLURM_JOB_END_TIME", "10", true);
    require(scheduler_stated_end_time(&end));
    assert_int_equal(end, 10 * SECOND);
    require(scheduler_end_time(&in_job, NEVER, &end));
    assert_int_equal(end, 20 * SECOND);
}

static void no_limit_is_an_answer_but_silence_is_none(void **state) {
    nanos end;
    install(state, "squeue", "echo NONE");
    require(scheduler_end_time(&in_job, NEVER, &end));
    assert_int_equal(end, UINT32_MAX * SECOND);
    install(state, "squeue", "exec /bin/sleep 3600");
    assert_false(scheduler_end_time(&in_job, clock_now() + 100 * MILLISECOND, &end));
}

static void the_controllers_clock_is_that_of_the_step_suspended_least(void **state) {
    nanos now;
    install(state, "squeue", "echo '1000|1:00\nN/A|0:00\n1090|0:10\n1200'");
    require(scheduler_clock(&in_job, NEVER, &now));
    assert_int_equal(now, 1100 * SECOND);
    install(state, "squeue", "");
    assert_false(scheduler_clock(&in_job, NEVER, &now));
}

static void a_job_whose_scheduler_is_not_named_is_this_hosts(void **state) {
    install(state, "squeue", "echo 'n[1-2]'");
    install(state, "scontrol", "echo \"$*\"");
    assert_text(keep(scheduler_hosts(&(struct launch){0}, "4711.0")), "show hostnames n[1-2]\n");
}

static void the_remote_shell_is_the_users_or_the_schedulers_or_ssh(void **state) {
    static const char ssh[] = "ssh|-oBatchMode=yes|far|'a b'|";
    assert_text(command_for("far", "4711", false), ssh);
    assert_text(command_for("far", "", true), "ssh|-oBatchMode=yes|-t|far|'a b'|");
    install(state, "srun", "");
    install(state, "squeue", "echo 4714");
    assert_text(command_for("far", "", false), ssh);
    assert_text(command_for("far", "--uid=0", false), ssh);
    assert_contains(command_for("far", "4711", false), "|--jobid=4711|--nodelist=far|a b|");
    assert_contains(command_for("far", "4711_3", true), "|--jobid=4714|--nodelist=far|--pty|a b|");
    setenv("ATP_RSH", "rsh  -n", true);
    assert_text(command_for("far", "4711", true), "rsh|-n|far|'a b'|");
    install(state, "my shell", "");
    setenv("ATP_RSH", "my shell", true);
    assert_text(command_for("far", "", false), "my shell|far|'a b'|");
    assert_text(command_for(proc_host_name(), "4711", false), "a b|");
    assert_text(command_for("-oProxyCommand=x", "", false), "");
}

static void install_grid_engine(void **state) {
    install(state, "qconf", "echo 'pe_name mpi\ncontrol_slaves     TRUE'");
    install(state, "qrsh", "");
    install(state, "qstat",
            "echo 'job-ID prior name user state submit/start at queue master ja-task-ID\n"
            "  1 0.5 a_long_nam u r 01/01/1970 00:01:40 all.q@n1 MASTER 7\n"
            "       Full jobname:     a_long_name\n       Granted PE:       mpi 4\n"
            "       Hard Resources:   h_rt=20 (0.000000)\n"
            "                                          all.q@n1 SLAVE  7\n"
            "                                          all.q@n1 SLAVE  7\n"
            "  1 0.5 a_long_nam u r 01/01/1970 00:01:40 all.q@n2 SLAVE  7\n"
            "                                          all.q@n2 SLAVE  7\n"
            "  2 0.5 full       u r 01/01/1970 00:01:40 all.q@n3 SLAVE\n"
            "       Granted PE:       mpi 1'");
}

static void reads_grid_engines_jobs(void **state) {
    struct launch task = {.scheduler = SCHEDULER_GRID_ENGINE, .scheduler_job = "1_7"};
    nanos end;
    install_grid_engine(state);
    setenv("TZ", "UTC", true);
    assert_text(listed(), "1_7 0 a_long_name;2 0 full;");
    assert_text(keep(scheduler_hosts(&task, "1_7")), "n1\nn2\n");
    require(scheduler_end_time(&task, NEVER, &end));
    assert_int_equal(end, 120 * SECOND);
    strcpy(task.scheduler_job, "2");
    assert_false(scheduler_end_time(&task, NEVER, &end));
}

static void qrsh_is_used_only_where_a_slot_is_left(void **state) {
    install_grid_engine(state);
    assert_text(command_for("far", "1_7", false), "qrsh|-inherit|-noshell|far|a b|");
    assert_text(getenv("JOB_ID"), "1");
    assert_text(getenv("SGE_TASK_ID"), "7");
    assert_text(command_for("far", "2", false), "ssh|-oBatchMode=yes|far|'a b'|");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, scratch_destroy)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(without_a_scheduler_all_answers_are_empty),
        TEST(lists_steps_with_ranks_and_else_whole_jobs),
        TEST(a_heterogeneous_step_is_one_launch),
        TEST(the_scheduler_knows_of_an_end_time_that_has_changed),
        TEST(no_limit_is_an_answer_but_silence_is_none),
        TEST(the_controllers_clock_is_that_of_the_step_suspended_least),
        TEST(a_job_whose_scheduler_is_not_named_is_this_hosts),
        TEST(the_remote_shell_is_the_users_or_the_schedulers_or_ssh),
        TEST(reads_grid_engines_jobs),
        TEST(qrsh_is_used_only_where_a_slot_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
