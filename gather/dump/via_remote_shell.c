// Snapshots through a remote shell, for jobs or hosts that have no agent.
#include <inttypes.h>

#include "common/proc.h"
#include "gather/dump/ask.h"
#include "gather/launcher/find_ranks.h"
#include "gather/launcher/rank_locations.h"
#include "gather/launcher/remote_shell.h"
#include "gather/launcher/scheduler.h"
#include "gather/protocol/agentless.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/intern.h"

// Only so many hosts that cannot be reached get a note, with so much of what their shell said.
enum { NOTED_FAILURES = 2, NOTED_ERROR_LENGTH = 200 };

struct visit {
    const char *host;     // interned
    struct buffer search; // tells its ranks; see find_ranks.h
};

// Which hosts to visit.
struct plan {
    uint32_t size; // of the job, if the launcher says
    ARRAY(struct visit) visits;
};

// Returns the host's search, which starts as `search`.
static struct buffer *plan_visit(struct plan *plan, const char *host, const char *search) {
    host = intern(remote_is_here(host) || strcmp(host, "localhost") == 0 ? proc_host_name() : host);
    for (size_t i = plan->visits.count; i-- > 0;)
        if (plan->visits.items[i].host == host)
            return &plan->visits.items[i].search;
    struct visit *visit = ARRAY_ADD(plan->visits);
    visit->host = host;
    buffer_add(&visit->search, search);
    return &visit->search;
}

static void plan_hosts(struct plan *plan, char *lines, const char *search) {
    for (char *host; (host = strsep(&lines, "\n"));)
        if (*host)
            plan_visit(plan, host, search);
}

// The lines are "RANK PID HOST".
static void plan_table(struct plan *plan, char *lines) {
    for (char *line; (line = strsep(&lines, "\n"));) {
        uint64_t rank, pid;
        if (!text_number(strsep(&line, " "), RANK_LIMIT - 1, &rank) ||
            !text_number(strsep(&line, " "), INT32_MAX, &pid) || !line || !*line)
            continue;
        buffer_format(plan_visit(plan, line, SEARCH_PIDS), "%u=%u,", (unsigned)rank, (unsigned)pid);
        plan->size = MAX(plan->size, rank + 1);
    }
}

// The store is in the launcher of one host, or in rank 0. Returns false for another kind of job.
static bool plan_store_peers(struct plan *plan, pid_t launcher) {
    struct launch launch;
    pid_t rank = find_first_rank(launcher, &launch);
    if (!rank || launcher_discovery(launch.launcher)->source != RANKS_FROM_STORE_PEERS)
        return false;
    AUTO(buffer_release) struct buffer hosts = {0};
    buffer_format(&hosts, "%s\n", proc_host_name());
    if (!tcp_peers_find(launcher, &hosts) && launch.stated_hosts != 1)
        tcp_peers_find(rank, &hosts);
    plan_hosts(plan, hosts.data, short_format(SEARCH_KEY "%" PRIx64, launch.key).text);
    plan->size = launch.size;
    return true;
}

static void plan_launcher(struct plan *plan, pid_t launcher) {
    if (plan_store_peers(plan, launcher))
        return;
    AUTO_FREE char *table = rank_locations_table(launcher);
    plan_table(plan, table);
    if (plan->visits.count)
        return;
    AUTO(buffer_release) struct buffer hosts = {0};
    unsigned port = tcp_peers_find(launcher, &hosts);
    plan_visit(plan, proc_host_name(), short_format(SEARCH_FAMILY "%d:%u", launcher, port).text);
    plan_hosts(plan, hosts.data, short_format(SEARCH_FAMILY "0:%u", port).text);
}

static struct plan plan_job(const struct running_job *job) {
    struct plan plan = {0};
    const struct launch *launch = &job->job_info.launch;
    pid_t launcher = job_launcher(job);
    // One process of a step that the user has named by its pid is a job of its own.
    bool is_named_process = job->reach == JOB_AGENTLESS && launcher;
    bool is_step =
        (launcher_starts_steps(launch->launcher) || launch_is_step(launch)) && !is_named_process;
    if (is_step || (!launcher && launch->scheduler_job[0])) {
        const char *id = is_step ? launch->id : launch->scheduler_job;
        AUTO_FREE char *hosts = scheduler_hosts(launch, id);
        plan_hosts(&plan, hosts, short_format(SEARCH_JOB "%s", id).text);
    } else if (launcher && launch->size == 1) {
        plan_visit(&plan, proc_host_name(), short_format(SEARCH_PIDS "0=%d", launcher).text);
        plan.size = 1;
    } else if (launcher) {
        plan_launcher(&plan, launcher);
    }
    return plan;
}

static bool has_host(const struct report *report, const char *name) {
    struct short_string without_domain = short_format("%.*s", (int)strcspn(name, "."), name);
    ARRAY_EACH (host, report->hosts)
        if (text_order(host->name, without_domain.text) == 0)
            return true;
    return false;
}

static command_line snapshot_command_line(const struct running_job *job, const struct visit *visit,
                                          const struct request *request) {
    AUTO_FREE char *agent = path_beside_program(BIN_TO_LIB "/atp/atp-agent");
    AUTO(buffer_release) struct buffer encoded = {0};
    const struct launch *launch = &job->job_info.launch;
    request_encode(request, &encoded);
    return remote_command(visit->host, launch->scheduler_job, false,
                          (const char *[]){agent, AGENTLESS_SNAPSHOT_OPTION, launch->id,
                                           visit->search.data, encoded.data, NULL});
}

static void show_hosts(size_t ended, size_t count) {
    ask_show_progress(
        short_format("Waiting for hosts: %zu of %zu have answered", ended, count).text);
}

// A login script may have printed something first.
static struct report *read_part(const struct buffer *output) {
    size_t mark_size = strlen(AGENTLESS_SNAPSHOT_MARK);
    const char *mark = output->size
                           ? memmem(output->data, output->size, AGENTLESS_SNAPSHOT_MARK, mark_size)
                           : NULL;
    if (!mark)
        return NULL;
    const char *start = mark + mark_size;
    return report_unpack(start, output->data + output->size - start, NULL);
}

static void note_failure(struct report *report, const char *host, const struct buffer *errors) {
    const char *said = errors->size ? errors->data : "no answer";
    report_note(report, "Cannot reach %s: %.*s (ATP_RSH names the remote shell).", host,
                (int)MIN(strcspn(said, "\r\n"), NOTED_ERROR_LENGTH), said);
}

static void merge_parts(struct report *report, const struct subprocess_task *tasks,
                        const char **hosts, size_t count) {
    ARRAY(struct report *) parts = {0};
    for (size_t i = 0, failures = 0; i < count; i++) {
        struct report *part = read_part(&tasks[i].output);
        if (!part && failures++ < NOTED_FAILURES)
            note_failure(report, hosts[i], &tasks[i].errors);
        if (part && part->hosts.count && !remote_is_here(hosts[i]))
            part->transport = TRANSPORT_REMOTE_SHELL;
        if (part)
            *ARRAY_ADD(parts) = part;
    }
    report_merge_all(report, parts.items, parts.count);
    ARRAY_EACH (part, parts)
        report_destroy(part);
    free(parts.items);
}

static void run_snapshots(struct subprocess_task *tasks, size_t count,
                          const struct request *request) {
    nanos rounds = (nanos)(1 + count / SUBPROCESS_TASKS_AT_ONCE);
    subprocess_run_all(tasks, count,
                       (struct subprocess_limits){
                           .deadline = clock_now() + rounds * (request->budget + request->duration),
                           .stream_bytes = REPORT_BYTE_LIMIT,
                           .on_wait = show_hosts});
    ask_show_progress(NULL);
}

bool ask_hosts(const struct running_job *job, const struct request *request, struct report *report,
               struct error *error) {
    struct plan plan = plan_job(job);
    AUTO_FREE struct subprocess_task *tasks = NEW(struct subprocess_task, plan.visits.count);
    AUTO_FREE const char **hosts = NEW(const char *, plan.visits.count);
    size_t count = 0;
    ARRAY_EACH (visit, plan.visits) {
        if (!has_host(report, visit->host)) {
            hosts[count] = visit->host;
            tasks[count++].line = snapshot_command_line(job, visit, request);
        }
        buffer_release(&visit->search);
    }
    free(plan.visits.items);
    run_snapshots(tasks, count, request);
    merge_parts(report, tasks, hosts, count);
    for (size_t i = 0; i < count; i++)
        subprocess_task_release(&tasks[i]);
    report->size = plan.size ? plan.size : MAX(report->size, job->job_info.launch.size);
    return report->hosts.count ||
           error_set(error, "found no rank of job %s. %s", job->job_info.launch.id,
                     report->notes.count ? report->notes.items[0]
                                         : "It may not have started them yet.");
}
