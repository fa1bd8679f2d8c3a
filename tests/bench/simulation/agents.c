#include "tests/bench/simulation/agents.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "gather/protocol/request.h"
#include "gather/transport/tree_reduce.h"
#include "tests/support/kvs_memory.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/render/summary.h"
#include "tree-merge/storage/report_dir.h"

enum { FANOUT = 32, INCIDENT = 1, TICKS = 12 };

// What an agent leaves for those that run after it.
struct legacy {
    nanos own, path, merge, judge;
    off_t value_start;
    size_t value_size;
};

struct simulation {
    const struct job *job;
    const char *directory;
    struct legacy *legacies; // by host, in shared memory
    int values;              // a file of all values that were put
};

static nanos cpu_time(void) {
    return clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

// Fills the store with what `host` can come to ask for. Returns the longest path up to there.
static nanos load_values(const struct simulation *simulation, uint32_t host,
                         struct memory_store *store) {
    nanos longest = 0;
    uint64_t first = host_first_child(host, FANOUT);
    for (uint64_t child = first; child < MIN(first + FANOUT, simulation->job->hosts); child++) {
        struct legacy legacy = simulation->legacies[child];
        AUTO_FREE char *bytes = NEW(char, legacy.value_size);
        struct kvs_memory sender;
        kvs_memory_init(&sender, store, simulation->job->hosts, child);
        if (job_is_silent(simulation->job, child))
            legacy.path = load_values(simulation, child, store);
        else if (pread(simulation->values, bytes, legacy.value_size, legacy.value_start) > 0)
            kvs_put(&sender.kvs, request_key("part", INCIDENT).text,
                    &(struct buffer){.data = bytes, .size = legacy.value_size});
        longest = MAX(longest, legacy.path);
    }
    return longest;
}

static bool save_value(const struct simulation *simulation, struct reduction *reduction) {
    struct legacy *legacy = &simulation->legacies[reduction->host];
    AUTO(buffer_release) struct buffer value = {0};
    if (!kvs_get(reduction->kvs, reduction->host, reduction->key.text, &value))
        return false;
    legacy->value_start = lseek(simulation->values, 0, SEEK_END);
    legacy->value_size = value.size;
    return file_write_all(simulation->values, value.data, value.size);
}

static bool conclude(const struct simulation *simulation, struct report *report) {
    AUTO(buffer_release) struct buffer summary = {0};
    nanos start = cpu_time();
    report_judge(report);
    simulation->legacies[0].judge = cpu_time() - start;
    struct report_dir store = {simulation->directory, report->job_id, INCIDENT};
    summary_write(report, SUMMARY_SCREEN, &summary);
    AUTO_FREE char *path = report_dir_save(&store, report, &summary);
    return path != NULL;
}

static bool run_agent(const struct simulation *simulation, uint32_t host) {
    struct legacy *legacy = &simulation->legacies[host];
    AUTO_REPORT struct report *part = job_part(simulation->job, host);
    AUTO(memory_store_release) struct memory_store store = {0};
    AUTO(reduction_release) struct reduction reduction;
    struct kvs_memory own;
    memory_keep_freed();
    prctl(PR_SET_NAME, host ? "agent" : "root-agent"); // for perf report --comms
    nanos start = cpu_time(), below = load_values(simulation, host, &store);
    report_tidy(part);
    kvs_memory_init(&own, &store, simulation->job->hosts, host);
    reduction_init(&reduction, &own.kvs, host, INCIDENT, (struct schedule){1, TICKS, FANOUT});
    reduction.covered = report_covered(part);
    for (nanos now = 0; !reduction_step(&reduction, now);)
        now++;
    reduction_finish(&reduction, part);
    legacy->merge = cpu_time() - start;
    bool done = host ? reduction_deliver(&reduction, part) : conclude(simulation, part);
    legacy->own = cpu_time() - start;
    legacy->path = below + legacy->own;
    return done && (!host || save_value(simulation, &reduction));
}

static bool fork_agent(const struct simulation *simulation, uint32_t host, struct costs *costs) {
    pid_t child = fork();
    if (child == 0)
        _exit(run_agent(simulation, host) ? EXIT_SUCCESS : EXIT_FAILURE);
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0)
        return false;
    const struct legacy *legacy = &simulation->legacies[host];
    costs->total += legacy->own;
    costs->memory = MAX(costs->memory, (uint64_t)usage.ru_maxrss);
    costs->largest_value = MAX(costs->largest_value, legacy->value_size);
    return true;
}

static bool save_costs(const struct simulation *simulation, struct error *error) {
    uint32_t hosts = simulation->job->hosts;
    AUTO_FREE struct host_cost *costs = NEW(struct host_cost, hosts);
    AUTO_FREE char *path = text_format("%s/costs", simulation->directory);
    for (uint32_t host = 0; host < hosts; host++)
        costs[host] = (struct host_cost){simulation->legacies[host].own,
                                         simulation->legacies[host].value_size};
    return file_publish(path, costs, hosts * sizeof *costs, FILE_REPLACE, error);
}

bool agents_run(const struct job *job, const char *directory, struct costs *costs,
                struct error *error) {
    size_t size = job->hosts * sizeof(struct legacy);
    AUTO_CLOSE int values = memfd_create("values", MFD_CLOEXEC);
    struct legacy *legacies =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (legacies == MAP_FAILED)
        return error_system(error, "cannot share memory with the agents");
    struct simulation simulation = {job, directory, legacies, values};
    bool well = true;
    *costs = (struct costs){0};
    for (uint32_t host = job->hosts; well && host-- > 0;)
        well = job_is_silent(job, host) || fork_agent(&simulation, host, costs) ||
               error_set(error, "the agent of host %u failed", host);
    costs->critical_path = legacies[0].path;
    costs->merge = legacies[0].merge;
    costs->judge = legacies[0].judge;
    costs->write = legacies[0].own - costs->merge - costs->judge;
    well = well && save_costs(&simulation, error);
    munmap(legacies, size);
    return well;
}
