// Finding a process's memory cgroup and reading it, in folders that stand in for the kernel's.
#include "common/files.h"
#include "gather/host/cgroup.h"
#include "tests/support/support.h"

static void write_in(void **state, const char *folder, const char *name, const char *text) {
    const char *path = keep(text_format("%s/%s", (char *)*state, folder));
    require(directory_make(path, NULL));
    require(file_publish(keep(text_format("%s/%s", path, name)), text, strlen(text), FILE_REPLACE,
                         NULL));
}

static void version_1_counts_by_task_under_the_lowest_limit_above(void **state) {
    write_in(state, "memory/slurm/step_0/task_1", "memory.oom_control",
             "oom_kill_disable 1\nunder_oom 0\noom_kill 3\n");
    write_in(state, "memory/slurm/step_0/task_1", "memory.limit_in_bytes", "9223372036854771712\n");
    write_in(state, "memory/slurm/step_0", "memory.limit_in_bytes", "8192\n");
    write_in(state, "memory/slurm", "memory.limit_in_bytes", "4096\n");
    write_in(state, "", "memory.events", "low 0\noom_kill 9\n");
    struct cgroup cgroup = cgroup_parse("5:cpu,memory:/slurm/step_0/task_1\n0::/\n", *state);
    assert_true(cgroup.version == CGROUP_V1 && cgroup.is_in_step);
    assert_int_equal(cgroup_oom_kills(&cgroup), 3);
    assert_int_equal(cgroup_memory_limit(&cgroup), 4096);
}

static void version_2_takes_the_nearest_cgroup_that_counts_memory(void **state) {
    write_in(state, "job/task", "cgroup.procs", "");
    write_in(state, "job", "memory.events", "max 7\noom 5\noom_kill 2\noom_group_kill 1\n");
    write_in(state, "job", "memory.max", "max\n");
    struct cgroup cgroup = cgroup_parse("0::/job/task\n", *state);
    assert_true(cgroup.version == CGROUP_V2 && !cgroup.is_in_step);
    assert_int_equal(cgroup_oom_kills(&cgroup), 2);
    assert_int_equal(cgroup_memory_limit(&cgroup), 0);
}

static void room_is_the_least_under_any_limit_and_counts_cached_files_as_free(void **state) {
    write_in(state, "job/step", "memory.events", "");
    write_in(state, "job/step", "memory.max", "9000\n");
    write_in(state, "job/step", "memory.current", "1000\n");
    write_in(state, "job", "memory.max", "10000\n");
    write_in(state, "job", "memory.current", "7000\n");
    write_in(state, "job", "memory.stat", "anon 6400\ninactive_file 500\nactive_file 100\n");
    struct cgroup cgroup = cgroup_parse("0::/job/step\n", *state);
    assert_int_equal(cgroup_memory_room(&cgroup), 3600);
    write_in(state, "job/step", "memory.current", "9001\n");
    assert_int_equal(cgroup_memory_room(&cgroup), 0);
}

static void a_step_may_be_tracked_without_a_memory_cgroup(void **state) {
    struct cgroup cgroup = cgroup_parse("1:freezer:/slurm_n1/uid_0/job_1/step_0\n0::/\n", *state);
    assert_true(cgroup.version == CGROUP_NONE && cgroup.is_in_step);
    assert_int_equal(cgroup_memory_limit(&cgroup), 0);
    assert_int_equal(cgroup_watch_oom(&cgroup).event.fd, -1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_create, scratch_destroy)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(version_1_counts_by_task_under_the_lowest_limit_above),
        TEST(version_2_takes_the_nearest_cgroup_that_counts_memory),
        TEST(room_is_the_least_under_any_limit_and_counts_cached_files_as_free),
        TEST(a_step_may_be_tracked_without_a_memory_cgroup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
