#include "debugger-glue/client/prompt.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "debugger-glue/client/command.h"
#include "debugger-glue/client/line_editor.h"
#include "debugger-glue/client/where.h"
#include "tree-merge/analysis/wording.h"

struct prompt {
    struct team team;
    rankset *focus;
    struct command command;
    bool failed, ended;
};

static void print_buffer(struct buffer *text) {
    AUTO_FREE char *whole = buffer_take(text);
    fputs(whole, stdout);
    fflush(stdout);
}

static void print_fold(struct fold *fold) {
    struct buffer text = {0};
    fold_write(fold, &text);
    print_buffer(&text);
}

// Takes the answers that have come. A busy member keeps the line that it has not finished.
static void fold_answers(struct prompt *prompt, struct fold *fold) {
    fold->exact = prompt->command.formatted;
    fold->by_variable = prompt->command.kind == COMMAND_VARIABLES;
    RANKSET_EACH (rank, prompt->focus) {
        struct debugger *member = team_member(&prompt->team, rank);
        AUTO_FREE char *answer = buffer_take(&member->answer);
        char *end = strrchr(answer, '\n');
        end = !member->busy ? strchr(answer, '\0') : end ? end + 1 : answer;
        buffer_add(&member->answer, end);
        *end = '\0';
        AUTO_FREE char *tidy = command_tidy_answer(&prompt->command, answer);
        fold_add(fold, rank, tidy);
        prompt->failed |= member->failed;
    }
}

static void print_answers(void *context) {
    struct fold fold = {0};
    fold_answers(context, &fold);
    print_fold(&fold);
}

static void run_in_gdb(struct prompt *prompt) {
    struct team *team = &prompt->team;
    bool any = prompt->command.kind == COMMAND_CONTINUE_ANY;
    RANKSET_EACH (rank, prompt->focus)
        debugger_run(team_member(team, rank), any ? "continue" : prompt->command.line,
                     any || prompt->command.kind == COMMAND_RESUME);
    team_wait(team, (struct team_watch){any, print_answers, prompt});
    print_answers(prompt);
    AUTO_RANKSET rankset *stopped = NULL;
    RANKSET_EACH (rank, prompt->focus)
        if (team_member(team, rank)->stopped_by_us && team_member(team, rank)->has_process)
            rankset_add(&stopped, rank);
    struct fold places = {0};
    places_select(team, stopped, "Interrupted", &places);
    print_fold(&places);
}

static void print_tree(struct prompt *prompt) {
    struct buffer text = {0};
    places_write_tree(&prompt->team, prompt->focus, *prompt->command.argument, &text);
    print_buffer(&text);
}

static bool set_focus(struct prompt *prompt, struct error *error) {
    const char *text = prompt->command.argument;
    AUTO_RANKSET rankset *attached = team_ranks(&prompt->team), *wanted = NULL;
    if (!*text)
        wanted = rankset_share(prompt->focus);
    else if (strcmp(text, "all") == 0)
        wanted = rankset_share(attached);
    else if (!rankset_parse(text, prompt->team.job->report->size, &wanted, error))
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

static void list_ranks(const struct prompt *prompt) {
    ARRAY_EACH (member, prompt->team.members) {
        AUTO_FREE char *where = subject_describe(member->subject);
        uint32_t rank = member->subject->rank;
        printf("%c rank %u: %s%s\n", rankset_has(prompt->focus, rank) ? '*' : ' ', rank, where,
               member->has_process ? "" : " (no longer attached)");
    }
}

static void print_help(void) {
    puts("Each command goes to one gdb per rank, and equal answers are printed once.");
    for (const struct command_help *own = command_help; own->name; own++)
        printf("  %-24s %s\n", phrase_format("%s %s", own->name, own->argument).text, own->help);
    puts("All else is gdb's own: print, info locals, break, next, up, thread...");
}

static bool dispatch(struct prompt *prompt, struct error *error) {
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
        prompt->failed |= !job_end_hold(prompt->team.job);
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
static void update_focus(struct prompt *prompt) {
    AUTO_RANKSET rankset *attached = team_ranks(&prompt->team);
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

static void run_line(struct prompt *prompt, const char *line) {
    AUTO_FREE char *text = trimmed(line);
    struct error error;
    prompt->command = command_parse(text);
    team_take_interrupt(); // it was not meant for this command
    ARRAY_EACH (member, prompt->team.members)
        buffer_release(&member->answer);
    if (!dispatch(prompt, &error))
        prompt->failed = complain(EXIT_FAILURE, "%s", error.text);
    update_focus(prompt);
    fflush(stdout);
}

static char *complete(const char *beginning, void *context) {
    struct prompt *prompt = context;
    struct debugger *member = team_member(&prompt->team, rankset_first(prompt->focus));
    AUTO(buffer_release) struct buffer choices = {0};
    debugger_complete(member, beginning);
    team_wait(&prompt->team, (struct team_watch){0});
    buffer_format(&choices, "\n%s", member->failed ? "" : member->answer.data);
    for (const struct command_help *own = command_help; own->name; own++)
        if (text_starts(own->name, beginning) &&
            !strstr(choices.data, phrase_format("\n%s\n", own->name).text))
            buffer_format(&choices, "%s\n", own->name);
    return text_copy(choices.data + 1);
}

static void converse(struct prompt *prompt) {
    AUTO(line_editor_destroy) struct line_editor *editor = line_editor_create(complete, prompt);
    AUTO_FREE char *previous = NULL;
    while (!prompt->ended) {
        struct phrase label = phrase_format("(gdb [%s]) ", rankset_phrase(prompt->focus, 24).text);
        AUTO_FREE char *line = line_editor_read(editor, label.text);
        if (!line)
            return;
        if (previous && !line[strspn(line, " \t\r\n")] && prompt->team.talkative) {
            run_line(prompt, previous);
            continue;
        }
        run_line(prompt, line);
        free(previous);
        previous = prompt->command.repeats ? TAKE(line) : NULL;
    }
}

// Of all that is said as gdb starts, only that it lacks the program is worth repeating.
static void fold_warnings(struct fold *fold, const struct debugger *member) {
    AUTO_FREE char *text = text_copy(member->answer.data);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (text_starts(line, "warning: the program "))
            fold_add(fold, member->subject->rank, line);
}

static bool attach(struct prompt *prompt, const struct job *job, const subject_list *subjects) {
    if (!team_start(&prompt->team, job, subjects))
        return !complain(EXIT_FAILURE, "interrupted while attaching");
    struct fold fold = {0};
    ARRAY_EACH (member, prompt->team.members)
        if (!member->has_process) {
            fold_add(&fold, member->subject->rank,
                     *member->answer.data ? member->answer.data : "gdb ended without a word.");
            prompt->failed = true;
        } else {
            fold_warnings(&fold, member);
        }
    prompt->focus = team_ranks(&prompt->team);
    places_select(&prompt->team, prompt->focus, "Stopped", &fold);
    print_fold(&fold);
    return prompt->focus || !complain(EXIT_FAILURE, "could not attach to any rank");
}

int prompt_run(const struct job *job, const subject_list *subjects, const command_line *commands,
               bool batch) {
    struct prompt prompt = {.team.talkative = !batch && line_editor_is_interactive()};
    bool attached = attach(&prompt, job, subjects);
    prompt.ended = !attached;
    ARRAY_EACH (command, *commands)
        if (!prompt.ended)
            run_line(&prompt, *command);
    if (!batch)
        converse(&prompt);
    team_release(&prompt.team);
    rankset_release(&prompt.focus);
    return !attached || (batch && prompt.failed) ? EXIT_FAILURE : EXIT_SUCCESS;
}
