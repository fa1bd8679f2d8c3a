#include "debugger-glue/client/target_probe.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/duration.h"
#include "common/subprocess.h"
#include "debugger-glue/gdb/host_protocol.h"
#include "gather/core/core_select.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/model/intern.h"

#define PROBE_TIME (30 * SECOND)
#define SILENT_TIME (5 * SECOND) // until the user is told what takes so long

struct host_probe {
    const char *host;
    struct subprocess child;
    struct buffer answer;
};
typedef ARRAY(struct host_probe) probe_list;

// Without a start time a pid cannot be told from a later process that was given the same.
static bool can_be_found(const struct debug_target *target, const char *host) {
    return target->host == host && target->pid && target->start;
}

static void start_probe(struct host_probe *probe, const struct debugged_job *job,
                        const target_list *targets) {
    AUTO(command_line_release) command_line words = {0};
    command_line_add(&words, "probe");
    ARRAY_EACH (target, *targets)
        if (can_be_found(target, probe->host)) {
            command_line_add(&words, short_format("%d", target->pid).text);
            command_line_add(&words, short_format("%" PRIu64, target->start).text);
            command_line_add(&words, target->core ? target->core : "");
        }
    AUTO(command_line_release)
    command_line command = target_host_command(job, probe->host, false, &words);
    struct error error = {"that is not a host name"};
    probe->child = SUBPROCESS_NONE;
    if (!command.count || !target_start_command(&probe->child, &command, &error))
        buffer_add(&probe->answer, error.text);
    descriptor_release(&probe->child.input);
}

static void read_answer(struct host_probe *probe) {
    char bytes[4096];
    ssize_t size = read(probe->child.output, bytes, sizeof bytes);
    if (size > 0 && probe->answer.size < 1 << 20) {
        buffer_append(&probe->answer, bytes, size);
        return;
    }
    int status = subprocess_finish(&probe->child);
    if (!probe->answer.size)
        buffer_format(&probe->answer, "the remote shell ended with status %d", status);
}

// Returns a host that has not answered by the deadline, or NULL.
static const char *await_answers(probe_list probes, nanos deadline) {
    AUTO_FREE struct pollfd *sources = NEW(struct pollfd, probes.count);
    for (;;) {
        const char *silent = NULL;
        for (size_t i = 0; i < probes.count; i++) {
            sources[i] = (struct pollfd){probes.items[i].child.output, POLLIN, 0};
            silent = sources[i].fd >= 0 ? probes.items[i].host : silent;
        }
        if (!silent || clock_now() >= deadline)
            return silent;
        poll(sources, probes.count, clock_timeout(deadline));
        for (size_t i = 0; i < probes.count; i++)
            if (sources[i].revents)
                read_answer(&probes.items[i]);
    }
}

// A banner may come first, so the reason is the last line.
static const char *reason_of(struct host_probe *probe) {
    char *text = probe->answer.data;
    size_t end = probe->answer.size;
    if (probe->child.pid)
        return intern_format("no answer in %s", duration_format(PROBE_TIME).text);
    while (end && strchr("\r\n", text[end - 1]))
        text[--end] = '\0';
    return intern(strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text) ?: "no answer";
}

static void take_answer(struct host_probe *probe, target_list *targets) {
    buffer_add(&probe->answer, "");
    const char *letter = strstr(probe->answer.data, PROBE_ANSWER);
    letter = letter ? letter + strlen(PROBE_ANSWER) : NULL;
    ARRAY_EACH (target, *targets) {
        if (!can_be_found(target, probe->host))
            continue;
        if (!letter || !*letter) {
            target->probe_error = reason_of(probe);
            continue;
        }
        target->access = *letter == PROBE_LIVE   ? ACCESS_LIVE
                         : *letter == PROBE_CORE ? ACCESS_CORE_THERE
                                                 : ACCESS_NONE;
        letter++;
    }
}

void target_probe_all(const struct debugged_job *job, target_list *targets) {
    probe_list probes = {0};
    ARRAY_EACH (target, *targets) {
        bool wanted = target->host && can_be_found(target, target->host);
        ARRAY_EACH (probe, probes)
            wanted &= probe->host != target->host;
        if (wanted)
            ARRAY_ADD(probes)->host = target->host;
    }
    ARRAY_EACH (probe, probes)
        start_probe(probe, job, targets);
    const char *silent = await_answers(probes, clock_now() + SILENT_TIME);
    if (silent)
        error_print(0, "waiting for %s, for up to %s", silent, duration_format(PROBE_TIME).text);
    await_answers(probes, clock_now() + PROBE_TIME - SILENT_TIME);
    ARRAY_EACH (probe, probes) {
        take_answer(probe, targets);
        if (probe->child.pid)
            kill(probe->child.pid, SIGTERM);
        subprocess_leave(&probe->child);
        buffer_release(&probe->answer);
    }
    free(probes.items);
    // Once a batch job has ended, its hosts are often closed to the user.
    ARRAY_EACH (target, *targets)
        if (target->access != ACCESS_LIVE && target->core && access(target->core, F_OK) == 0)
            target->access = ACCESS_CORE_HERE;
}

static const char *why_inaccessible(const struct debugged_job *job,
                                    const struct debug_target *target) {
    if (report_is_of_cores(job->report))
        return intern(target->core ? "its core file is gone" : "no core file was given for it");
    if (target->probe_error)
        return intern_format("cannot reach %s (%s); ATP_RSH names the remote shell", target->host,
                             target->probe_error);
    if (!target->pid)
        return intern("the report does not say which process that is");
    if (!target->start)
        return intern("the report has no start time, so the pid may be another process's by now");
    return intern("the process has ended");
}

static void suggest_cores(const struct debugged_job *job) {
    AUTO_RANKSET rankset *candidates = core_select(job->report, TARGET_LIMIT);
    AUTO_RANKSET rankset *present = NULL;
    RANKSET_EACH (rank, candidates) {
        AUTO_FREE char *path = text_format("%s/%s", job->core_directory,
                                           core_file_name(job->report->job_id, rank).text);
        if (access(path, F_OK) == 0)
            rankset_add(&present, rank);
    }
    if (present)
        error_print(0, "only %s left a core, since only one rank of each distinct stack writes one",
                    ranks_phrase(present).text);
    else
        error_print(0,
                    "there is no core in %s. To get one, run the job after `ulimit -c unlimited`; "
                    "or set ATP_HOLD_TIME=10m to keep a failed job alive for gdb",
                    job->core_directory);
}

void target_probe_explain(const struct debugged_job *job, const target_list *targets) {
    AUTO_RANKSET rankset *told = NULL;
    ARRAY_EACH (target, *targets) {
        if (target->access != ACCESS_NONE || rankset_has(told, target->rank))
            continue;
        AUTO_RANKSET rankset *alike = NULL;
        ARRAY_EACH (other, *targets)
            if (other->access == ACCESS_NONE &&
                why_inaccessible(job, other) == why_inaccessible(job, target))
                rankset_add(&alike, other->rank);
        rankset_join(&told, alike);
        bool one = rankset_count(alike) == 1 && target->pid;
        error_print(0, "cannot attach to %s%s: %s", ranks_phrase(alike).text,
                    one ? short_format(" (%s, pid %d)", target->host, target->pid).text : "",
                    why_inaccessible(job, target));
    }
    if (told && job->core_directory && !report_is_of_cores(job->report))
        suggest_cores(job);
}
