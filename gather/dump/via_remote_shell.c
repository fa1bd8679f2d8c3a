// Snapshots through a remote shell, for jobs or hosts that have no agent.
#include "gather/agent/agentless.h"
#include "gather/dump/ask.h"
#include "gather/launcher/child.h"
#include "gather/launcher/launcher.h"
#include "gather/launcher/slurm.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/intern.h"

struct plan {
    uint32_t size; // of the job, if the launcher says
    ARRAY(struct visit {
        const char *host;
        struct buffer search; // see rank_search.h
    })
    visits;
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

static void plan_table(struct plan *plan, char *lines) {
    for (char *line; (line = strsep(&lines, "\n"));) {
        uint64_t rank, pid;
        if (!text_number(strsep(&line, " "), RANK_LIMIT - 1, &rank) ||
            !text_number(strsep(&line, " "), INT32_MAX, &pid) || !line || !*line)
            continue;
        buffer_format(plan_visit(plan, line, "pids:"), "%u=%u,", (unsigned)rank, (unsigned)pid);
        plan->size = MAX(plan->size, rank + 1);
    }
}

static void plan_launcher(struct plan *plan, pid_t launcher) {
    AUTO(child_release)
    struct child table = {.function = launcher_query_pmix, .argument = &launcher};
    launcher_read_mpir_table(launcher, &table.output);
    if (!table.output.size)
        children_run(&table, 1, clock_now() + 5 * SECOND, NULL);
    plan_table(plan, table.output.data);
    if (plan->visits.count)
        return;
    AUTO(buffer_release) struct buffer hosts = {0};
    unsigned port = launcher_find_peers(launcher, &hosts);
    plan_visit(plan, proc_host_name(), short_format("family:%d:%u", launcher, port).text);
    plan_hosts(plan, hosts.data, short_format("family:0:%u", port).text);
}

static struct plan plan_job(const struct job *job) {
    struct plan plan = {0};
    const struct launch *launch = &job->job_info.launch;
    pid_t launcher = job_launcher(job);
    bool is_step = launch->launcher == LAUNCHER_SLURM && (job->reach != JOB_BARE || !launcher);
    if (is_step || (!launcher && launch->slurm_id[0])) {
        const char *id = is_step ? launch->id : launch->slurm_id;
        AUTO_FREE char *hosts = slurm_hosts(id);
        plan_hosts(&plan, hosts, short_format("slurm:%s", id).text);
    } else if (launcher && launch->size == 1) {
        plan_visit(&plan, proc_host_name(), short_format("pids:0=%d", launcher).text);
        plan.size = 1;
    } else if (launcher) {
        plan_launcher(&plan, launcher);
    }
    return plan;
}

static bool has_host(const struct report *report, const char *name) {
    struct short_string bare = short_format("%.*s", (int)strcspn(name, "."), name);
    ARRAY_EACH (host, report->hosts)
        if (text_order(host->name, bare.text) == 0)
            return true;
    return false;
}

static command_line snapshot_command_line(const struct job *job, const struct visit *visit,
                                          const struct request *request) {
    AUTO_FREE char *agent = path_beside_program(BIN_TO_LIB "/atp/atp-agent");
    AUTO(buffer_release) struct buffer order = {0};
    const struct launch *launch = &job->job_info.launch;
    request_encode(request, &order);
    return remote_command(visit->host, short_format("%s.0", launch->slurm_id).text, false,
                          (const char *[]){agent, AGENTLESS_SNAPSHOT_OPTION, launch->id,
                                           visit->search.data, order.data, NULL});
}

static void show_hosts(size_t ended, size_t count) {
    ask_show_progress(
        short_format("Waiting for hosts: %zu of %zu have answered", ended, count).text);
}

// A login script may have printed something first.
static struct report *read_part(const struct child *child) {
    const char *mark = child->output.size
                           ? memmem(child->output.data, child->output.size, AGENTLESS_SNAPSHOT_MARK,
                                    strlen(AGENTLESS_SNAPSHOT_MARK))
                           : NULL;
    const char *start = mark ? mark + strlen(AGENTLESS_SNAPSHOT_MARK) : NULL;
    return mark ? report_unpack(start, child->output.data + child->output.size - start, NULL)
                : NULL;
}

static void merge_parts(struct report *report, const struct child *children, const char **hosts,
                        size_t count) {
    enum { EXPLAINED = 2 };
    ARRAY(struct report *) parts = {0};
    for (size_t i = 0, failures = 0; i < count; i++) {
        struct report *part = read_part(&children[i]);
        const char *said = children[i].errors.size ? children[i].errors.data : "no answer";
        if (!part && failures++ < EXPLAINED)
            report_note(report, "Cannot reach %s: %.*s (ATP_RSH names the remote shell).", hosts[i],
                        (int)MIN(strcspn(said, "\r\n"), 200), said);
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

bool ask_hosts(const struct job *job, const struct request *request, struct report *report,
               struct error *error) {
    struct plan plan = plan_job(job);
    AUTO_FREE struct child *children = NEW(struct child, plan.visits.count);
    AUTO_FREE const char **hosts = NEW(const char *, plan.visits.count);
    size_t count = 0;
    ARRAY_EACH (visit, plan.visits) {
        if (!has_host(report, visit->host)) {
            hosts[count] = visit->host;
            children[count++].line = snapshot_command_line(job, visit, request);
        }
        buffer_release(&visit->search);
    }
    free(plan.visits.items);
    children_run(children, count,
                 clock_now() + (request->budget + request->duration) * (nanos)(1 + count / 128),
                 show_hosts);
    ask_show_progress(NULL);
    merge_parts(report, children, hosts, count);
    for (size_t i = 0; i < count; i++)
        child_release(&children[i]);
    report->size = plan.size ? plan.size : MAX(report->size, job->job_info.launch.size);
    return report->hosts.count ||
           error_set(error, "found no rank of job %s. %s", job->job_info.launch.id,
                     report->notes.count ? report->notes.items[0]
                                         : "It may not have started them yet.");
}
