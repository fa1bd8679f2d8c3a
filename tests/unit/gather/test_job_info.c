// How a job describes itself to atp-dump, of this version and of others.
#include "gather/protocol/job_info.h"
#include "tests/support/support.h"

static void every_launcher_survives_the_trip(void **state) {
    for (enum launcher launcher = 0; launcher < LAUNCHER_COUNT; launcher++) {
        AUTO(buffer_release) struct buffer text = {0};
        struct job_info read, sent = {.launch = {launcher, UINT64_MAX - 4, "7.0", .size = 6},
                                      .route = ROUTE_DIRECTORY_TREE};
        job_info_encode(&sent, &text);
        require(job_info_decode(&text, &read));
        assert_int_equal(read.launch.launcher, launcher);
        assert_int_equal(read.launch.key, sent.launch.key);
        assert_int_equal(read.route, ROUTE_DIRECTORY_TREE);
        assert_false(read.other_version);
    }
}

static void version_1_is_read_and_known_for_another(void **state) {
    char text[] = "{\"id\":\"7.0\",\"key\":-5,\"slurm_id\":\"7\",\"launcher\":3,\"size\":6,"
                  "\"command\":\"./a\",\"hosts\":3,\"hosts_known\":true,\"pmix\":false,"
                  "\"started\":1,\"host\":\"n1\",\"launcher_host\":\"n1\",\"launchers\":[40,0]}";
    struct job_info read;
    require(job_info_decode(&(struct buffer){text, strlen(text), 0}, &read));
    assert_true(read.other_version);
    assert_int_equal(read.launch.launcher, LAUNCHER_SLURM);
    assert_string_equal(read.launch.scheduler_job, "7");
    assert_int_equal(read.launchers[0], 40);
}

static void version_1_can_read_ours(void **state) {
    AUTO(buffer_release) struct buffer text = {0};
    job_info_encode(&(struct job_info){.launch = {LAUNCHER_SLURM, .scheduler_job = "7"}}, &text);
    assert_non_null(strstr(text.data, "\"launcher\":3,"));
    assert_non_null(strstr(text.data, "\"slurm_id\":\"7\","));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_launcher_survives_the_trip),
        cmocka_unit_test(version_1_is_read_and_known_for_another),
        cmocka_unit_test(version_1_can_read_ours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
