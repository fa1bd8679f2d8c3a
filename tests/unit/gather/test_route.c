// Which way a request's parts travel, under each launcher.
#include "gather/policy/route.h"
#include "tests/support/support.h"

#define BUDGET (30 * SECOND)
#define BRIEF (3500 * MILLISECOND)

static const struct settings settings = {.fanout = 32};

// A job of 3 hosts that share a directory, seen from the host of ranks 2 and 3 inside MPI.
static struct connectivity usual(struct launch *launch, enum launcher launcher) {
    *launch = (struct launch){.launcher = launcher, .size = 6, .has_pmix = true};
    return (struct connectivity){.launch = launch,
                                 .hosts = 3,
                                 .lowest_rank = 2,
                                 .phase = PHASE_RUNNING,
                                 .failing_phase = PHASE_RUNNING,
                                 .sharing = SHARING_YES};
}

static struct request routed(enum request_kind kind, struct connectivity connectivity) {
    struct request request = request_make(kind, BUDGET);
    request.samples = 0;
    route_choose(&request, &connectivity, &settings);
    return request;
}

static void pmix_is_used_where_the_launcher_allows(void **state) {
    // One letter each for Open MPI 4, Open MPI 5, Slurm and Hydra: PMIx or the directory.
    static const struct {
        const char *shared, *unshared;
    } expected[REQUEST_KIND_COUNT] = {
        [REQUEST_CRASH] = {"PPPD", "PPPD"},
        [REQUEST_ABORT] = {"PPPD", "PPPD"},
        [REQUEST_EXIT] = {"PPPD", "PPPD"},
        [REQUEST_KILLED] = {"DDDD", "PPPD"},
        [REQUEST_HOST_LOST] = {"DDDD", "PPPD"},
        [REQUEST_LAST_STACKS] = {"DDDD", "PPPD"},
        [REQUEST_SIGTERM_PROBE] = {"DDDD", "PPPD"},
        [REQUEST_SIGTERM] = {"DDDD", "PPPD"},
        [REQUEST_SIGTERM_IF_STALLED] = {"DDDD", "PPPD"},
        [REQUEST_TIME_LIMIT] = {"DDDD", "PPPD"},
        [REQUEST_SUPPRESS_FAILURE] = {"DDDD", "PPPD"},
        [REQUEST_SUPPRESS_SIGTERM] = {"DDDD", "PPPD"},
        [REQUEST_HANG_PROBE] = {"DDDD", "PPPD"},
        [REQUEST_HANG] = {"PDDD", "PPPD"},
        [REQUEST_DEADLOCK_PROBE] = {"DDDD", "PPPD"},
        [REQUEST_DEADLOCK] = {"PDDD", "PPPD"},
        [REQUEST_DUMP] = {"PDDD", "PPPD"},
        [REQUEST_SNAPSHOT] = {"PDDD", "PPPD"},
        [REQUEST_PROFILE_START] = {"PDDD", "PPPD"},
        [REQUEST_PROFILE_FETCH] = {"PDDD", "PPPD"},
        [REQUEST_PROFILE_END] = {"DDDD", "PPPD"},
        [REQUEST_PROFILE_AT_FAILURE] = {"DDDD", "PPPD"},
        [REQUEST_PROFILE_AT_SIGTERM] = {"DDDD", "PPPD"},
        [REQUEST_PROFILE_AT_LIMIT] = {"DDDD", "PPPD"},
        [REQUEST_CANCEL] = {"DDDD", "PPPD"},
        [REQUEST_PING] = {"DDDD", "PPPD"},
        [REQUEST_RELEASE] = {"PDDD", "PPPD"},
        [REQUEST_OVER] = {"DDDD", "PPPD"},
    };
    static const enum launcher launchers[] = {LAUNCHER_OPEN_MPI_4, LAUNCHER_OPEN_MPI_5,
                                              LAUNCHER_SLURM, LAUNCHER_HYDRA};
    for (enum request_kind kind = 0; kind < REQUEST_KIND_COUNT; kind++) {
        char shared[5] = "", unshared[5] = "";
        for (size_t i = 0; i < COUNT_OF(launchers); i++) {
            struct launch launch;
            struct connectivity connectivity = usual(&launch, launchers[i]);
            shared[i] = routed(kind, connectivity).route == ROUTE_PMIX ? 'P' : 'D';
            connectivity.sharing = SHARING_NO;
            connectivity.listens_on_pmix = route_offers_pmix(&connectivity);
            unshared[i] = routed(kind, connectivity).route == ROUTE_PMIX ? 'P' : 'D';
        }
        const char *name = request_types[kind].name;
        assert_string_equal(
            short_format("%s %s %s", name, shared, unshared).text,
            short_format("%s %s %s", name, expected[kind].shared, expected[kind].unshared).text);
    }
}

static void the_first_host_collects_through_pmix_and_the_sender_otherwise(void **state) {
    struct launch launch;
    assert_int_equal(routed(REQUEST_CRASH, usual(&launch, LAUNCHER_SLURM)).collector, 0);
    assert_int_equal(routed(REQUEST_CRASH, usual(&launch, LAUNCHER_HYDRA)).collector, 2);
}

static void a_host_that_slurm_is_about_to_clear_has_another_collect(void **state) {
    static const enum launcher launchers[] = {LAUNCHER_SLURM, LAUNCHER_OPEN_MPI_4};
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        struct launch launch;
        struct connectivity connectivity = usual(&launch, launchers[i]);
        connectivity.is_deserted = true;
        connectivity.lowest_rank = 0;
        connectivity.lowest_elsewhere = 2;
        assert_int_equal(routed(REQUEST_KILLED, connectivity).collector, i == 0 ? 2 : 0);
    }
}

static void pmix_is_not_used_outside_mpi_or_without_other_hosts(void **state) {
    struct launch launch;
    const struct connectivity base = usual(&launch, LAUNCHER_OPEN_MPI_4);
    struct connectivity early = base, alone = base, over = base;
    early.phase = early.failing_phase = PHASE_STARTING;
    alone.is_whole_job = true;
    over.first_host_is_gone = true;
    for (enum request_kind kind = 0; kind < REQUEST_KIND_COUNT; kind++) {
        assert_int_equal(routed(kind, early).route, ROUTE_DIRECTORY);
        assert_int_equal(routed(kind, alone).route, ROUTE_DIRECTORY);
        assert_int_equal(routed(kind, over).route, ROUTE_DIRECTORY);
    }
}

static void large_jobs_form_trees(void **state) {
    struct launch launch;
    struct connectivity connectivity = usual(&launch, LAUNCHER_OPEN_MPI_5);
    connectivity.hosts = 257;
    assert_int_equal(routed(REQUEST_SNAPSHOT, connectivity).route, ROUTE_PMIX);

    connectivity = usual(&launch, LAUNCHER_SLURM);
    launch.host_count = 33;
    assert_int_equal(routed(REQUEST_SNAPSHOT, connectivity).route, ROUTE_DIRECTORY);
    connectivity.lowest_rank = 0;
    assert_int_equal(routed(REQUEST_SNAPSHOT, connectivity).route, ROUTE_DIRECTORY_TREE);
    assert_int_equal(routed(REQUEST_SIGTERM, connectivity).route, ROUTE_DIRECTORY);
}

static void hosts_that_may_never_answer_get_little_time(void **state) {
    struct launch launch;
    const struct connectivity base = usual(&launch, LAUNCHER_HYDRA);
    struct connectivity early = base, unshared = base, over = base;
    early.failing_phase = PHASE_LOADED;
    unshared.sharing = SHARING_NO;
    over.first_host_is_gone = true;
    assert_int_equal(routed(REQUEST_CRASH, base).budget, BUDGET);
    assert_int_equal(routed(REQUEST_CRASH, early).budget, BRIEF);
    assert_int_equal(routed(REQUEST_CRASH, unshared).budget, BRIEF);
    assert_int_equal(routed(REQUEST_CRASH, over).budget, BRIEF);
    assert_int_equal(routed(REQUEST_PING, base).budget, BRIEF);
    assert_int_equal(routed(REQUEST_SIGTERM, base).budget, 2 * BRIEF);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pmix_is_used_where_the_launcher_allows),
        cmocka_unit_test(the_first_host_collects_through_pmix_and_the_sender_otherwise),
        cmocka_unit_test(a_host_that_slurm_is_about_to_clear_has_another_collect),
        cmocka_unit_test(pmix_is_not_used_outside_mpi_or_without_other_hosts),
        cmocka_unit_test(large_jobs_form_trees),
        cmocka_unit_test(hosts_that_may_never_answer_get_little_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
