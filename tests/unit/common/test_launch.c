// Telling job and rank from the environment.
#include <unistd.h>

#include "tests/support/support.h"

#define IDENTIFY(...) identify((char *[]){__VA_ARGS__, NULL})
#define STEP "SLURM_JOB_ID=4711", "SLURM_STEP_NUM_TASKS=8", "SLURM_PROCID=5"
#define WORLD "OMPI_COMM_WORLD_SIZE=4"

static struct launch identify(char *const *environment) {
    struct launch launch;
    launch_identify(environment, getpid(), &launch);
    return launch;
}

static void assert_place(struct launch launch, enum launcher launcher, uint32_t rank,
                         uint32_t size) {
    assert_int_equal(launch.launcher, launcher);
    assert_int_equal(launch.rank, rank);
    assert_int_equal(launch.size, size);
}

static void ranks_of_one_launch_share_a_key(void **state) {
    struct launch first = IDENTIFY(WORLD, "OMPI_COMM_WORLD_RANK=0", "PMIX_NAMESPACE=a");
    struct launch last = IDENTIFY(WORLD, "OMPI_COMM_WORLD_RANK=3", "PMIX_NAMESPACE=a");
    struct launch other = IDENTIFY(WORLD, "OMPI_COMM_WORLD_RANK=0", "PMIX_NAMESPACE=b");
    assert_place(last, LAUNCHER_OPEN_MPI_5, 3, 4);
    assert_int_equal(first.key, last.key);
    assert_text(first.id, last.id);
    assert_int_not_equal(first.key, other.key);
}

static void slurm_steps_have_the_ids_that_squeue_shows(void **state) {
    struct launch step =
        IDENTIFY(STEP, "SLURM_STEP_ID=2", "SLURM_NODEID=1", "SLURM_STEP_NUM_NODES=3");
    struct launch task =
        IDENTIFY(STEP, "SLURM_STEP_ID=0", "SLURM_ARRAY_JOB_ID=4700", "SLURM_ARRAY_TASK_ID=3");
    assert_place(step, LAUNCHER_SLURM, 5, 8);
    assert_text(step.id, "4711.2");
    assert_int_equal(step.host_index, 1);
    assert_int_equal(step.host_count, 3);
    assert_text(task.id, "4700_3.0");
    assert_int_equal(task.host_count, 0);
    assert_int_not_equal(step.key, task.key);
}

#define TORCH "WORLD_SIZE=6", "MASTER_ADDR=n1", "MASTER_PORT=29500"
#define TORCHRUN TORCH, "TORCHELASTIC_RUN_ID=none"

static void torchruns_hosts_and_attempts_share_a_key(void **state) {
    struct launch first = IDENTIFY(TORCHRUN, "RANK=0", "TORCHELASTIC_RESTART_COUNT=1",
                                   "ATP_LAUNCH=n1:5:1", "SLURM_JOB_ID=4711");
    struct launch last =
        IDENTIFY(TORCHRUN, "RANK=5", "TORCHELASTIC_RESTART_COUNT=0", "ATP_LAUNCH=n2:7:2");
    assert_place(last, LAUNCHER_TORCHRUN, 5, 6);
    assert_int_equal(first.key, last.key);
    assert_text(first.id, last.id);
    assert_int_not_equal(last.key, IDENTIFY("MASTER_PORT=1", TORCHRUN, "RANK=5").key);
    assert_int_not_equal(last.key, IDENTIFY("MASTER_ADDR=n2", TORCHRUN, "RANK=5").key);
    assert_int_not_equal(last.key, IDENTIFY("TORCHELASTIC_RUN_ID=a", TORCHRUN, "RANK=5").key);
}

static void workers_go_by_the_step_that_their_launchers_fill(void **state) {
    struct launch whole =
        IDENTIFY(STEP, "SLURM_STEP_ID=2", TORCHRUN, "RANK=3", "GROUP_WORLD_SIZE=8");
    struct launch part =
        IDENTIFY(STEP, "SLURM_STEP_ID=2", TORCHRUN, "RANK=3", "GROUP_WORLD_SIZE=1");
    struct launch deepspeed = IDENTIFY(STEP, "SLURM_STEP_ID=2", TORCH, "RANK=3", "CROSS_RANK=5",
                                       "CROSS_SIZE=8", "LOCAL_SIZE=1");
    assert_place(whole, LAUNCHER_TORCHRUN, 3, 6);
    assert_place(deepspeed, LAUNCHER_DEEPSPEED, 3, 6);
    assert_text(whole.id, "4711.2");
    assert_text(deepspeed.id, "4711.2");
    assert_true(launch_is_step(&whole));
    assert_false(launch_is_step(&part));
    assert_text(part.scheduler_job, "4711");
}

static void a_job_scripts_rank_counts_only_without_a_launcher(void **state) {
    assert_place(IDENTIFY(STEP, "SLURM_STEP_ID=2", TORCH, "RANK=0"), LAUNCHER_SLURM, 5, 8);
    assert_place(IDENTIFY(TORCH, "RANK=2"), LAUNCHER_OTHER_TORCH, 2, 6);
    assert_place(IDENTIFY("RANK=2", "WORLD_SIZE=6"), LAUNCHER_NONE, 0, 1);
}

static void a_step_has_one_key_whichever_port_a_task_was_given(void **state) {
    uint64_t key = IDENTIFY(STEP, "SLURM_STEP_ID=2", "SLURM_SRUN_COMM_PORT=9").key;
    assert_int_equal(key, IDENTIFY(STEP, "SLURM_STEP_ID=2", "SLURM_SRUN_COMM_PORT=10").key);
    assert_int_not_equal(key, IDENTIFY(STEP, "SLURM_STEP_ID=2", "SLURM_RESTART_COUNT=1").key);
    assert_int_not_equal(key, IDENTIFY(STEP, "SLURM_STEP_ID=2", "SLURM_CLUSTER_NAME=b").key);
}

static void the_job_that_a_launcher_names_is_the_key(void **state) {
    static const struct {
        enum launcher launcher;
        enum launch_tie tie;
        char *job, *other_job, *rank, *other_rank, *rest[2];
    } cases[] = {
        {LAUNCHER_INTEL_MPI,
         TIE_CERTAIN,
         "I_MPI_HYDRA_UUID=a",
         "I_MPI_HYDRA_UUID=b",
         "PMI_RANK=1",
         "PMI_RANK=3",
         {"PMI_SIZE=4", "MPI_LOCALRANKID=0"}},
        {LAUNCHER_FLUX,
         TIE_CERTAIN,
         "FLUX_JOB_ID=a",
         "FLUX_JOB_ID=b",
         "FLUX_TASK_RANK=1",
         "FLUX_TASK_RANK=3",
         {"FLUX_JOB_SIZE=4"}},
        {LAUNCHER_PALS,
         TIE_CERTAIN,
         "PALS_APID=a",
         "PALS_APID=b",
         "PALS_RANKID=1",
         "PALS_RANKID=3",
         {"PMI_SIZE=4"}},
        {LAUNCHER_OTHER_PMI,
         TIE_INFERRED,
         "PMI_JOBID=a",
         "PMI_JOBID=b",
         "PMI_RANK=1",
         "PMI_RANK=3",
         {"PMI_SIZE=4"}},
        {LAUNCHER_OTHER_PMI,
         TIE_INFERRED,
         "ATP_JOB_KEY=a",
         "ATP_JOB_KEY=b",
         "PMI_RANK=1",
         "PMI_RANK=3",
         {"PMI_SIZE=4", "PMI_JOBID=a"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        __auto_type row = &cases[i];
        struct launch launch = IDENTIFY(row->job, row->rank, row->rest[0], row->rest[1]);
        assert_place(launch, row->launcher, 1, 4);
        assert_int_equal(launch.tie, row->tie);
        assert_int_equal(launch.key,
                         IDENTIFY(row->job, row->other_rank, row->rest[0], row->rest[1]).key);
        assert_int_not_equal(launch.key,
                             IDENTIFY(row->other_job, row->rank, row->rest[0], row->rest[1]).key);
    }
}

#define IDENTIFY_AS(rank, size, ...) identify_as(rank, size, (char *[]){__VA_ARGS__, NULL})

static struct launch identify_as(uint32_t rank, uint32_t size, char *const *environment) {
    struct launch launch;
    launch_identify_as(environment, getpid(), rank, size, &launch);
    return launch;
}

static void mpi_gives_the_size_that_a_launcher_lacks(void **state) {
    struct launch before = IDENTIFY("PALS_APID=a", "PALS_RANKID=1");
    struct launch after = IDENTIFY_AS(1, 4, "PALS_APID=a", "PALS_RANKID=1");
    assert_place(before, LAUNCHER_PALS, 1, 2);
    assert_int_equal(before.tie, TIE_NONE);
    assert_place(after, LAUNCHER_PALS, 1, 4);
    assert_int_equal(after.tie, TIE_CERTAIN);
    assert_int_not_equal(before.key, after.key);
    assert_int_equal(after.key, IDENTIFY_AS(3, 4, "PALS_APID=a", "PALS_RANKID=3").key);
}

static void a_launcher_that_mpi_contradicts_is_passed_over(void **state) {
    assert_place(IDENTIFY_AS(1, 4, STEP, "SLURM_STEP_ID=0", "PMI_RANK=1", "PMI_SIZE=4"),
                 LAUNCHER_OTHER_PMI, 1, 4);
    struct launch inside = IDENTIFY_AS(1, 4, STEP, "SLURM_STEP_ID=0", "PMI_JOBID=4711.0");
    assert_place(inside, LAUNCHER_OTHER, 1, 4);
    assert_int_equal(inside.key, IDENTIFY_AS(3, 4, "HOME=/").key);
}

static void pbs_and_grid_engine_name_the_job_but_leave_its_id(void **state) {
    assert_text(IDENTIFY("PBS_JOBID=4711.server.example").scheduler_job, "4711");
    assert_text(IDENTIFY("PBS_JOBID=4711[3].server").scheduler_job, "4711[3]");
    assert_text(IDENTIFY("PBS_JOBID=4/x").scheduler_job, "");
    assert_text(IDENTIFY("JOB_ID=4711", "SGE_JOB_SPOOL_DIR=/x").scheduler_job, "4711");
    assert_text(IDENTIFY("JOB_ID=4711").scheduler_job, "");
    assert_text(IDENTIFY("PBS_JOBID=4711.server").id, IDENTIFY("HOME=/").id);
}

static void the_innermost_launcher_counts(void **state) {
    struct launch launch = IDENTIFY(STEP, "SLURM_STEP_ID=0", WORLD, "OMPI_COMM_WORLD_RANK=1");
    assert_place(launch, LAUNCHER_OPEN_MPI_5, 1, 4);
    assert_text(launch.scheduler_job, "4711");
    assert_place(IDENTIFY(STEP, "SLURM_STEP_ID=0", "PMI_RANK=1", "PMI_SIZE=2", "MPI_LOCALRANKID=0"),
                 LAUNCHER_HYDRA, 1, 2);
    assert_place(IDENTIFY(STEP, "SLURM_STEP_ID=0", "PMI_RANK=5", "PMI_SIZE=8"), LAUNCHER_SLURM, 5,
                 8);
}

static void anything_else_is_a_job_of_its_own(void **state) {
    assert_place(IDENTIFY("HOME=/"), LAUNCHER_NONE, 0, 1);
    assert_place(IDENTIFY(WORLD, "OMPI_COMM_WORLD_RANK=4"), LAUNCHER_NONE, 0, 1);
    assert_place(IDENTIFY(STEP, "SLURM_STEP_ID=4294967290"), LAUNCHER_NONE, 0, 1);
    struct launch odd = IDENTIFY("SLURM_JOB_ID=../x");
    assert_lacks(odd.id, "/");
}

static void tells_the_versions_of_open_mpi_apart(void **state) {
    struct launch four = IDENTIFY(WORLD, "OMPI_COMM_WORLD_RANK=1", "OMPI_MCA_orte_hnp_uri=x",
                                  "OMPI_MCA_orte_num_nodes=2");
    struct launch five =
        IDENTIFY(WORLD, "OMPI_COMM_WORLD_RANK=1", "PMIX_NAMESPACE=a", "OMPI_MCA_num_nodes=3");
    assert_place(four, LAUNCHER_OPEN_MPI_4, 1, 4);
    assert_int_equal(four.stated_hosts, 2);
    assert_int_equal(four.host_count, 0);
    assert_false(four.has_pmix);
    assert_place(five, LAUNCHER_OPEN_MPI_5, 1, 4);
    assert_int_equal(five.stated_hosts, 3);
    assert_true(five.has_pmix);
}

static void every_launcher_has_a_name_of_its_own(void **state) {
    enum launcher parsed;
    for (enum launcher each = 0; each < LAUNCHER_COUNT; each++) {
        assert_true(launcher_parse(launcher_name(each), &parsed));
        assert_int_equal(parsed, each);
    }
    assert_false(launcher_parse("open-mpi", &parsed));
    assert_false(launcher_parse(NULL, &parsed));
}

// Reports and scripts know jobs by these ids. The values are those of the first release.
static void ids_are_stable(void **state) {
    assert_text(IDENTIFY(WORLD, "OMPI_COMM_WORLD_RANK=0", "PMIX_NAMESPACE=a").id, "157449");
    assert_text(IDENTIFY(WORLD, "OMPI_COMM_WORLD_RANK=0", "PMIX_NAMESPACE=a",
                         "OMPI_MCA_orte_hnp_uri=b", "ATP_LAUNCH=c", "SLURM_JOB_ID=7")
                    .id,
                "7.m509654");
}

static void an_id_tells_the_schedulers_job(void **state) {
    assert_text(launch_scheduler_job("4711_3.0").text, "4711_3");
    assert_text(launch_scheduler_job("4711.m123456").text, "4711");
    assert_text(launch_scheduler_job("123456").text, "");
    assert_text(launch_scheduler_job(NULL).text, "");
}

static void knows_programs_by_name(void **state) {
    assert_true(launch_is_launcher("mpiexec.hydra"));
    assert_false(launch_is_step_launcher("mpiexec.hydra"));
    assert_true(launch_is_step_launcher("srun"));
    assert_true(launch_is_daemon("slurmstepd"));
    assert_true(launch_is_wrapper("bash"));
    assert_true(launch_is_wrapper("salloc"));
    assert_true(launch_is_wrapper("qsh")); // which qrsh is a link to
    assert_false(launch_is_wrapper("shallow_water"));
}

static void the_mark_of_atp_run_names_its_host_and_pid(void **state) {
    struct launch_origin origin = launch_origin("login-2:4711:99");
    assert_text(origin.host, "login-2");
    assert_int_equal(origin.pid, 4711);
    assert_int_equal(origin.time, 0x99);
    const char *broken[] = {NULL, "", "login", "login:", "login:-1:9", "login:99999999999:9"};
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        assert_int_equal(launch_origin(broken[i]).pid, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_of_one_launch_share_a_key),
        cmocka_unit_test(slurm_steps_have_the_ids_that_squeue_shows),
        cmocka_unit_test(torchruns_hosts_and_attempts_share_a_key),
        cmocka_unit_test(workers_go_by_the_step_that_their_launchers_fill),
        cmocka_unit_test(a_job_scripts_rank_counts_only_without_a_launcher),
        cmocka_unit_test(a_step_has_one_key_whichever_port_a_task_was_given),
        cmocka_unit_test(the_job_that_a_launcher_names_is_the_key),
        cmocka_unit_test(mpi_gives_the_size_that_a_launcher_lacks),
        cmocka_unit_test(a_launcher_that_mpi_contradicts_is_passed_over),
        cmocka_unit_test(pbs_and_grid_engine_name_the_job_but_leave_its_id),
        cmocka_unit_test(the_innermost_launcher_counts),
        cmocka_unit_test(anything_else_is_a_job_of_its_own),
        cmocka_unit_test(tells_the_versions_of_open_mpi_apart),
        cmocka_unit_test(every_launcher_has_a_name_of_its_own),
        cmocka_unit_test(ids_are_stable),
        cmocka_unit_test(an_id_tells_the_schedulers_job),
        cmocka_unit_test(knows_programs_by_name),
        cmocka_unit_test(the_mark_of_atp_run_names_its_host_and_pid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
