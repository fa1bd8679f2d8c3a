#include "debugger-glue/client/targets.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/core/core_select.h"
#include "tree-merge/model/call_site.h"

static bool passes_through(const struct tree *tree, node_id end, node_id node) {
    while (end > node)
        end = tree_node(tree, end)->parent;
    return end == node;
}

// The ranks that have a core come first, since the others may be gone.
static rankset *one_rank_of_node(const struct debugged_job *job, const rankset *representatives) {
    AUTO(layout_release) struct layout layout;
    layout_init(&layout, &job->report->tree, NULL);
    const rankset *ranks = layout.of[job->node].ranks;
    AUTO_RANKSET rankset *good = rankset_intersection(ranks, representatives);
    AUTO_RANKSET rankset *best = rankset_intersection(good ? good : ranks, job->report->suspects);
    uint32_t rank = rankset_first(best ? best : good ? good : ranks);
    return rank < RANK_LIMIT ? rankset_range(rank, rank + 1) : NULL;
}

rankset *targets_default_ranks(const struct debugged_job *job) {
    AUTO_RANKSET rankset *ranks = core_select(job->report, DEFAULT_TARGETS);
    if (job->node != ROOT)
        return one_rank_of_node(job, ranks);
    RANKSET_EACH (rank, job->report->suspects) {
        if (rankset_count(ranks) >= DEFAULT_TARGETS)
            break;
        rankset_add(&ranks, rank);
    }
    return TAKE(ranks);
}

// The first of the rank's threads that passes through `node`. A report without threads gives only
// the end of the stack.
static bool find_thread(const struct report *report, uint32_t rank, node_id node,
                        struct thread *found) {
    const struct tree *tree = &report->tree;
    const struct process *process = report_process(report, rank);
    for (size_t i = 0; process && i < process->threads.count; i++)
        if (passes_through(tree, (*found = process->threads.items[i]).node, node))
            return true;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        for (node_id id = node; id < tree->nodes.count; id++)
            if (rankset_has(tree_node(tree, id)->ends[role], rank) &&
                passes_through(tree, id, node)) {
                *found = (struct thread){.node = id};
                return true;
            }
    *found = (struct thread){0};
    return false;
}

// A failed rank may be in its own signal handler, which is user code too, so the report must lead.
static node_id failing_site(const struct tree *tree, node_id end) {
    node_id site = call_site_of(tree, end).user_node;
    return site == ROOT ? end : site;
}

static bool choose_frame(struct debug_target *target, const struct debugged_job *job,
                         struct error *error) {
    const struct tree *tree = &job->report->tree;
    struct thread thread;
    if (!find_thread(job->report, target->rank, job->node, &thread) && job->node != ROOT)
        return error_set(error, "rank %u has no thread in %s", target->rank,
                         frame_label(&tree_node(tree, job->node)->frame).text);
    target->tid = thread.tid;
    node_id wanted =
        job->node == ROOT && target->failure ? failing_site(tree, thread.node) : job->node;
    AUTO_FREE struct frame *frames = tree_frames(tree, thread.node);
    if (wanted != ROOT)
        target->match = frame_match_make(frames, tree_node(tree, thread.node)->depth,
                                         tree_node(tree, wanted)->depth - 1);
    return true;
}

static struct debug_target target_of(const struct debugged_job *job, uint32_t rank) {
    const struct host *host = report_host_of(job->report, rank);
    const struct process *process = report_process(job->report, rank);
    struct debug_target target = {.rank = rank,
                                  .host = host ? host->name : NULL,
                                  .pid = host && process ? MAX(process->pid, 0) : 0,
                                  .start = host && process ? process->start : 0,
                                  .failure = report_failure_of(job->report, rank)};
    if (process && process->core)
        target.core = text_copy(process->core);
    else if (job->core_directory && !report_is_of_cores(job->report))
        target.core = text_format("%s/%s", job->core_directory,
                                  core_file_name(job->report->job_id, rank).text);
    return target;
}

bool targets_make(target_list *targets, const struct debugged_job *job, const rankset *ranks,
                  struct error *error) {
    RANKSET_EACH (rank, ranks) {
        struct debug_target *target = ARRAY_ADD(*targets);
        *target = target_of(job, rank);
        if (!choose_frame(target, job, error))
            return false;
    }
    return true;
}

void target_release(struct debug_target *target) {
    frame_match_release(&target->match);
    memory_release(&target->core);
}

void targets_release(target_list *targets) {
    ARRAY_EACH (target, *targets)
        target_release(target);
    memory_release(&targets->items);
    targets->count = 0;
}

char *target_describe(const struct debug_target *target) {
    if (target->access == ACCESS_LIVE)
        return text_format("%s, pid %d", target->host, target->pid);
    AUTO_FREE char *path = text_escape(target->core, "");
    return target->access == ACCESS_CORE_HERE ? text_format("core %s", path)
                                              : text_format("core %s:%s", target->host, path);
}

command_line target_host_command(const struct debugged_job *job, const char *host, bool terminal,
                                 const command_line *arguments) {
    AUTO_FREE char *program = path_beside_program(BIN_TO_LIB "/atp/atp-gdb-host");
    AUTO(command_line_release) command_line words = {0};
    command_line_add(&words, program);
    ARRAY_EACH (word, *arguments)
        command_line_add(&words, *word);
    return remote_command(host, launch_scheduler_job(job->report->job_id).text, terminal,
                          (const char *const *)words.items);
}

void target_add_option(command_line *line, const char *option, const char *value) {
    AUTO_FREE char *word = value ? text_format("--%s=%s", option, value) : NULL;
    if (word)
        command_line_add(line, word);
}

// A remote shell starts without our PATH, which may come from an environment module.
static char *gdb_to_run(void) {
    const char *name = getenv("ATP_GDB_BINARY");
    name = name && *name ? name : "gdb";
    AUTO_FREE char *path = path_of_command(name);
    return path ? path_absolute(path) : text_copy(name);
}

command_line target_open_command(const struct debugged_job *job, const struct debug_target *target,
                                 bool terminal, const command_line *options) {
    AUTO(command_line_release) command_line words = {0};
    AUTO_FREE char *gdb = gdb_to_run();
    AUTO_FREE char *directory = getcwd(NULL, 0);
    command_line_add(&words, "open");
    target_add_option(&words, "gdb", gdb);
    target_add_option(&words, "directory", directory);
    if (target->access == ACCESS_LIVE) {
        target_add_option(&words, "pid", short_format("%d", target->pid).text);
        target_add_option(&words, "start", short_format("%" PRIu64, target->start).text);
    } else {
        target_add_option(&words, "core", target->core);
    }
    ARRAY_EACH (option, *options)
        command_line_add(&words, *option);
    const char *host = target->access == ACCESS_CORE_HERE ? proc_host_name() : target->host;
    return target_host_command(job, host, terminal, &words);
}

bool target_start_command(struct subprocess *child, const command_line *command,
                          struct error *error) {
    struct subprocess_options options = {.input = STREAM_PIPE,
                                         .output = STREAM_PIPE,
                                         .errors = STREAM_WITH_OUTPUT,
                                         .own_session = true};
    return subprocess_start(child, (const char *const *)command->items, options, error);
}
