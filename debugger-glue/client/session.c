#include "debugger-glue/client/session.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "debugger-glue/client/line_editor.h"
#include "debugger-glue/client/prompt.h"
#include "debugger-glue/gdb/target_probe.h"
#include "tree-merge/analysis/wording.h"

static int choose_ranks(const struct job *job, const char *text, rankset **ranks) {
    struct error error;
    if (text && !rankset_parse(text, job->report->size, ranks, &error))
        return complain(EXIT_USAGE, "--ranks: %s", error.text);
    if (text && !*ranks)
        return complain(EXIT_USAGE, "--ranks: the set is empty");
    if (rankset_count(*ranks) > SUBJECT_LIMIT)
        return complain(EXIT_USAGE,
                        "--ranks: each rank takes a gdb, so %u are more than the "
                        "limit of %d; without --ranks it takes one of each kind",
                        rankset_count(*ranks), SUBJECT_LIMIT);
    if (!text && !(*ranks = subjects_default_ranks(job)))
        return complain(EXIT_FAILURE, "no rank of the job gave a stack; choose some with --ranks");
    return EXIT_SUCCESS;
}

static size_t count_accessible(const subject_list *subjects) {
    size_t count = 0;
    ARRAY_EACH (subject, *subjects)
        count += subject->access != ACCESS_NONE;
    return count;
}

static void drop_inaccessible(subject_list *subjects) {
    size_t kept = 0;
    ARRAY_EACH (subject, *subjects)
        if (subject->access == ACCESS_NONE)
            subject_release(subject);
        else
            subjects->items[kept++] = *subject;
    subjects->count = kept;
}

static void announce_one(const struct subject *subject) {
    AUTO_FREE char *where = subject_describe(subject);
    if (subject->obstacle)
        fprintf(stderr, "%s cannot be reached: %s\n", subject->host, subject->obstacle);
    if (subject->access == ACCESS_LIVE)
        fprintf(stderr, "Attaching to rank %u (%s). Quitting gdb detaches.\n", subject->rank,
                where);
    else
        fprintf(stderr, "Opening rank %u (%s).\n", subject->rank, where);
}

static void announce_several(const struct job *job, const subject_list *subjects, bool batch) {
    AUTO_RANKSET rankset *live = NULL, *dead = NULL;
    ARRAY_EACH (subject, *subjects)
        rankset_add(subject->access == ACCESS_LIVE ? &live : &dead, subject->rank);
    if (live)
        fprintf(stderr, "Attaching to %s of job %s.", ranks_phrase(live).text,
                job->report->job_id ? job->report->job_id : "?");
    if (dead)
        fprintf(stderr, "%sOpening the %s of %s.", live ? " " : "", agree(dead, "core", "cores"),
                ranks_phrase(dead).text);
    fputs(batch ? "\n" : " Type `help` for the commands.\n", stderr);
}

static void add_option(command_line *line, const char *option, const char *value) {
    AUTO_FREE char *word = text_format("--%s=%s", option, value);
    command_line_add(line, word);
}

static int become_gdb(const struct job *job, const struct subject *subject,
                      const struct session_options *options) {
    AUTO(command_line_release) command_line words = {0};
    AUTO_FREE char *landmarks = landmarks_format(&subject->landmarks);
    add_option(&words, "thread", phrase_format("%d", subject->tid).text);
    add_option(&words, "landmarks", landmarks);
    ARRAY_EACH (command, options->commands)
        add_option(&words, "ex", *command);
    if (options->batch)
        command_line_add(&words, "--batch");
    bool terminal = !options->batch && line_editor_is_interactive();
    AUTO(command_line_release)
    command_line command = subject_open_command(job, subject, terminal, &words);
    if (!command.count)
        return complain(EXIT_FAILURE, "the host of rank %u has no valid name", subject->rank);
    announce_one(subject);
    execvp(command.items[0], command.items);
    return complain(EXIT_FAILURE, "cannot run %s: %s", command.items[0], strerror(errno));
}

int session_run(const struct job *job, const struct session_options *options) {
    AUTO_RANKSET rankset *ranks = NULL;
    AUTO(subjects_release) subject_list subjects = {0};
    struct error error;
    int status = choose_ranks(job, options->ranks, &ranks);
    if (status != EXIT_SUCCESS)
        return status;
    if (!subjects_make(&subjects, job, ranks, &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    probe_subjects(job, &subjects);
    probe_explain(job, &subjects);
    bool lacking = options->ranks && count_accessible(&subjects) < subjects.count;
    drop_inaccessible(&subjects);
    if (!subjects.count)
        return EXIT_FAILURE;
    // A script for several ranks gets the prompt that it was written for.
    if (subjects.count == 1 && !lacking)
        return become_gdb(job, subjects.items, options);
    announce_several(job, &subjects, options->batch);
    status = prompt_run(job, &subjects, &options->commands, options->batch);
    return lacking && options->batch ? EXIT_FAILURE : status;
}
