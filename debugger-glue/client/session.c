#include "debugger-glue/client/session.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "debugger-glue/client/line_editor.h"
#include "debugger-glue/client/prompt.h"
#include "debugger-glue/client/target_probe.h"
#include "tree-merge/analysis/wording.h"

static int choose_ranks(const struct debugged_job *job, const char *text, rankset **ranks) {
    struct error error;
    if (text && !rankset_parse(text, job->report->size, ranks, &error))
        return error_print(EXIT_USAGE, "--ranks: %s", error.text);
    if (text && !*ranks)
        return error_print(EXIT_USAGE, "--ranks: the set is empty");
    if (rankset_count(*ranks) > TARGET_LIMIT)
        return error_print(
            EXIT_USAGE,
            "--ranks: each rank needs a gdb, and %u are more than the "
            "limit of %d; without --ranks, one rank of each distinct stack is opened",
            rankset_count(*ranks), TARGET_LIMIT);
    if (!text && !(*ranks = targets_default_ranks(job)))
        return error_print(EXIT_FAILURE,
                           "no rank of the job gave a stack; choose some with --ranks");
    return EXIT_SUCCESS;
}

static size_t count_accessible(const target_list *targets) {
    size_t count = 0;
    ARRAY_EACH (target, *targets)
        count += target->access != ACCESS_NONE;
    return count;
}

static void drop_inaccessible(target_list *targets) {
    size_t kept = 0;
    ARRAY_EACH (target, *targets)
        if (target->access == ACCESS_NONE)
            target_release(target);
        else
            targets->items[kept++] = *target;
    targets->count = kept;
}

static void announce_one(const struct debug_target *target) {
    AUTO_FREE char *where = target_describe(target);
    if (target->probe_error)
        fprintf(stderr, "%s cannot be reached: %s\n", target->host, target->probe_error);
    if (target->access == ACCESS_LIVE)
        fprintf(stderr, "Attaching to rank %u (%s). Quitting gdb detaches.\n", target->rank, where);
    else
        fprintf(stderr, "Opening rank %u (%s).\n", target->rank, where);
}

static void announce_several(const struct debugged_job *job, const target_list *targets,
                             bool batch) {
    AUTO_RANKSET rankset *live = NULL, *dead = NULL;
    ARRAY_EACH (target, *targets)
        rankset_add(target->access == ACCESS_LIVE ? &live : &dead, target->rank);
    if (live)
        fprintf(stderr, "Attaching to %s of job %s.", ranks_phrase(live).text,
                job->report->job_id ? job->report->job_id : "?");
    if (dead)
        fprintf(stderr, "%sOpening the %s of %s.", live ? " " : "", agree(dead, "core", "cores"),
                ranks_phrase(dead).text);
    fputs(batch ? "\n" : " Type `help` for the commands.\n", stderr);
}

static int become_gdb(const struct debugged_job *job, const struct debug_target *target,
                      const struct session_options *options) {
    AUTO(command_line_release) command_line words = {0};
    AUTO_FREE char *match = frame_match_format(&target->match);
    target_add_option(&words, "thread", short_format("%d", target->tid).text);
    target_add_option(&words, "frame-match", match);
    ARRAY_EACH (command, options->commands)
        target_add_option(&words, "ex", *command);
    if (options->batch)
        command_line_add(&words, "--batch");
    bool terminal = !options->batch && line_editor_is_interactive();
    AUTO(command_line_release)
    command_line command = target_open_command(job, target, terminal, &words);
    if (!command.count)
        return error_print(EXIT_FAILURE, "the host of rank %u has no valid name", target->rank);
    announce_one(target);
    execvp(command.items[0], command.items);
    return error_print(EXIT_FAILURE, "cannot run %s: %s", command.items[0], strerror(errno));
}

int session_run(const struct debugged_job *job, const struct session_options *options) {
    AUTO_RANKSET rankset *ranks = NULL;
    AUTO(targets_release) target_list targets = {0};
    struct error error;
    int status = choose_ranks(job, options->ranks, &ranks);
    if (status != EXIT_SUCCESS)
        return status;
    if (!targets_make(&targets, job, ranks, &error))
        return error_print(EXIT_FAILURE, "%s", error.text);
    target_probe_all(job, &targets);
    target_probe_explain(job, &targets);
    bool lacking = options->ranks && count_accessible(&targets) < targets.count;
    drop_inaccessible(&targets);
    if (!targets.count)
        return EXIT_FAILURE;
    // A script for several ranks gets the prompt that it was written for.
    if (targets.count == 1 && !lacking)
        return become_gdb(job, targets.items, options);
    announce_several(job, &targets, options->batch);
    status = prompt_run(job, &targets, &options->commands, options->batch);
    return lacking && options->batch ? EXIT_FAILURE : status;
}
