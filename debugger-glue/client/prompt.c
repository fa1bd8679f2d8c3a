#include "debugger-glue/client/prompt.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "debugger-glue/client/command.h"
#include "debugger-glue/client/line_editor.h"
#include "debugger-glue/client/where.h"
#include "debugger-glue/gdb/host_protocol.h"
#include "tree-merge/analysis/wording.h"

struct group_prompt {
    struct gdb_group group;
    rankset *focus;
    struct command command;
    bool failed, ended;
};

static void print_buffer(struct buffer *text) {
    AUTO_FREE char *whole = buffer_take(text);
    fputs(whole, stdout);
    fflush(stdout);
}

static void print_merged(struct output_merge *merge) {
    struct buffer text = {0};
    output_merge_write(merge, &text);
    print_buffer(&text);
}

// Takes the answers that have come. A busy member keeps the line that it has not finished.
static void collect_answers(struct group_prompt *prompt, struct output_merge *merge) {
    merge->exact = prompt->command.formatted;
    merge->by_variable = prompt->command.kind == COMMAND_VARIABLES;
    RANKSET_EACH (rank, prompt->focus) {
        struct mi_session *member = gdb_group_member(&prompt->group, rank);
        AUTO_FREE char *answer = buffer_take(&member->answer);
        char *end = strrchr(answer, '\n');
        end = !member->busy ? strchr(answer, '\0') : end ? end + 1 : answer;
        buffer_add(&member->answer, end);
        *end = '\0';
        AUTO_FREE char *tidy = command_tidy_answer(&prompt->command, answer);
        output_merge_add(merge, rank, tidy);
        prompt->failed |= member->failed;
    }
}

static void print_answers(void *context) {
    struct output_merge merge = {0};
    collect_answers(context, &merge);
    print_merged(&merge);
}

static void run_in_gdb(struct group_prompt *prompt) {
    struct gdb_group *group = &prompt->group;
    bool any = prompt->command.kind == COMMAND_CONTINUE_ANY;
    RANKSET_EACH (rank, prompt->focus)
        mi_session_run(gdb_group_member(group, rank), any ? "continue" : prompt->command.line,
                       any || prompt->command.kind == COMMAND_RESUME);
    gdb_group_wait(group, (struct gdb_wait_options){any, print_answers, prompt});
    print_answers(prompt);
    AUTO_RANKSET rankset *stopped = NULL;
    RANKSET_EACH (rank, prompt->focus)
        if (gdb_group_member(group, rank)->stopped_by_us &&
            gdb_group_member(group, rank)->has_process)
            rankset_add(&stopped, rank);
    struct output_merge places = {0};
    where_select(group, stopped, "Interrupted", &places);
    print_merged(&places);
}

static void print_tree(struct group_prompt *prompt) {
    struct buffer text = {0};
    where_write_tree(&prompt->group, prompt->focus, *prompt->command.argument, &text);
    print_buffer(&text);
}

static bool set_focus(struct group_prompt *prompt, struct error *error) {
    const char *text = prompt->command.argument;
    AUTO_RANKSET rankset *attached = gdb_group_ranks(&prompt->group), *wanted = NULL;
    if (!*text)
        wanted = rankset_share(prompt->focus);
    else if (strcmp(text, "all") == 0)
        wanted = rankset_share(attached);
    else if (!rankset_parse(text, prompt->group.job->report->size, &wanted, error))
        return false;
    AUTO_RANKSET rankset *absent = rankset_difference(wanted, attached);
    if (absent || !wanted)
        return error_set(error, "gdb is attached to %s, not to %s", ranks_phrase(attached).text,
                         absent ? ranks_phrase(absent).text : "an empty set");
    rankset_release(&prompt->focus);
    prompt->focus = TAKE(wanted);
    if (!*text)
        printf("Commands go to %s.\n", ranks_phrase(prompt->focus).text);
    return true;
}

static void list_ranks(const struct group_prompt *prompt) {
    ARRAY_EACH (member, prompt->group.members) {
        AUTO_FREE char *where = target_describe(member->target);
        uint32_t rank = member->target->rank;
        printf("%c rank %u: %s%s\n", rankset_has(prompt->focus, rank) ? '*' : ' ', rank, where,
               member->has_process ? "" : " (no longer attached)");
    }
}

static void print_help(void) {
    puts("Each command goes to one gdb per rank, and equal answers are printed once.");
    for (const struct command_help *own = command_help; own->name; own++)
        printf("  %-24s %s\n", short_format("%s %s", own->name, own->argument).text, own->help);
    puts("All other commands go to gdb: print, info locals, break, next, up, thread...");
}

static bool dispatch(struct group_prompt *prompt, struct error *error) {
    switch (prompt->command.kind) {
    case COMMAND_NOTHING:
        break;
    case COMMAND_REFUSED:
        return error_set(error, "%s", prompt->command.refusal);
    case COMMAND_FOCUS:
        return set_focus(prompt, error);
    case COMMAND_RANKS:
        list_ranks(prompt);
        break;
    case COMMAND_RELEASE:
        prompt->failed |= !job_end_hold(prompt->group.job);
        break;
    case COMMAND_HELP:
        print_help();
        break;
    case COMMAND_QUIT:
        prompt->ended = true;
        break;
    case COMMAND_BACKTRACE:
        print_tree(prompt);
        break;
    default:
        run_in_gdb(prompt);
    }
    return true;
}

// Ranks leave the focus when they end or are detached.
static void update_focus(struct group_prompt *prompt) {
    AUTO_RANKSET rankset *attached = gdb_group_ranks(&prompt->group);
    AUTO_RANKSET rankset *before = TAKE(prompt->focus);
    prompt->focus = rankset_intersection(before, attached);
    prompt->ended |= !attached;
    if (!attached)
        puts("No rank is left.");
    else if (!prompt->focus)
        printf("Commands now go to %s.\n",
               ranks_phrase(prompt->focus = rankset_share(attached)).text);
}

static char *trimmed(const char *line) {
    size_t length = strlen(line);
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    return memory_copy(line, length);
}

static void run_line(struct group_prompt *prompt, const char *line) {
    AUTO_FREE char *text = trimmed(line);
    struct error error;
    prompt->command = command_parse(text);
    gdb_group_take_interrupt(); // it was not meant for this command
    ARRAY_EACH (member, prompt->group.members)
        buffer_release(&member->answer);
    if (!dispatch(prompt, &error))
        prompt->failed = error_print(EXIT_FAILURE, "%s", error.text);
    update_focus(prompt);
    fflush(stdout);
}

static char *complete(const char *beginning, void *context) {
    struct group_prompt *prompt = context;
    struct mi_session *member = gdb_group_member(&prompt->group, rankset_first(prompt->focus));
    AUTO(buffer_release) struct buffer choices = {0};
    mi_session_complete(member, beginning);
    gdb_group_wait(&prompt->group, (struct gdb_wait_options){0});
    buffer_format(&choices, "\n%s", member->failed ? "" : member->answer.data);
    for (const struct command_help *own = command_help; own->name; own++)
        if (text_starts(own->name, beginning) &&
            !strstr(choices.data, short_format("\n%s\n", own->name).text))
            buffer_format(&choices, "%s\n", own->name);
    return text_copy(choices.data + 1);
}

static void read_commands(struct group_prompt *prompt) {
    AUTO(line_editor_destroy) struct line_editor *editor = line_editor_create(complete, prompt);
    AUTO_FREE char *previous = NULL;
    while (!prompt->ended) {
        struct short_string label =
            short_format("(gdb [%s]) ", rankset_phrase(prompt->focus, 24).text);
        AUTO_FREE char *line = line_editor_read(editor, label.text);
        if (!line)
            return;
        if (previous && !line[strspn(line, " \t\r\n")] && prompt->group.is_interactive) {
            run_line(prompt, previous);
            continue;
        }
        run_line(prompt, line);
        free(previous);
        previous = prompt->command.repeats ? TAKE(line) : NULL;
    }
}

// Of all that is said as gdb starts, only that it lacks the program is worth repeating.
static void collect_warnings(struct output_merge *merge, const struct mi_session *member) {
    AUTO_FREE char *text = text_copy(member->answer.data);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (text_starts(line, PROGRAM_WARNING))
            output_merge_add(merge, member->target->rank, line);
}

static bool attach(struct group_prompt *prompt, const struct debugged_job *job,
                   const target_list *targets) {
    if (!gdb_group_start(&prompt->group, job, targets))
        return !error_print(EXIT_FAILURE, "interrupted while attaching");
    struct output_merge merge = {0};
    ARRAY_EACH (member, prompt->group.members)
        if (!member->has_process) {
            output_merge_add(&merge, member->target->rank,
                             *member->answer.data ? member->answer.data
                                                  : "gdb ended without saying why.");
            prompt->failed = true;
        } else {
            collect_warnings(&merge, member);
        }
    prompt->focus = gdb_group_ranks(&prompt->group);
    where_select(&prompt->group, prompt->focus, "Stopped", &merge);
    print_merged(&merge);
    return prompt->focus || !error_print(EXIT_FAILURE, "could not attach to any rank");
}

int prompt_run(const struct debugged_job *job, const target_list *targets,
               const command_line *commands, bool batch) {
    struct group_prompt prompt = {.group.is_interactive = !batch && line_editor_is_interactive()};
    bool attached = attach(&prompt, job, targets);
    prompt.ended = !attached;
    ARRAY_EACH (command, *commands)
        if (!prompt.ended)
            run_line(&prompt, *command);
    if (!batch)
        read_commands(&prompt);
    gdb_group_release(&prompt.group);
    rankset_release(&prompt.focus);
    return !attached || (batch && prompt.failed) ? EXIT_FAILURE : EXIT_SUCCESS;
}
