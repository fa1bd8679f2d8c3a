#include "debugger-glue/client/command.h"

#include <ctype.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

const struct command_help command_help[] = {
    {"focus", "[SET]", "send commands to these ranks only; `focus all` undoes it"},
    {"ranks", "", "list the ranks, with their hosts and pids"},
    {"backtrace", "[-internals]", "show the stacks as one tree; other options go to gdb"},
    {"continue", "", "run until every rank has stopped; Ctrl-C stops them"},
    {"continue-any", "", "run until one rank stops, and then stop the others"},
    {"release", "", "end the job's hold, for the ranks that gdb is not attached to as well"},
    {"help", "[COMMAND]", "show this, or gdb's help on a command"},
    {"quit", "", "detach from all ranks"},
    {0}};

#define NO_BLOCKS \
    "commands of several lines cannot be typed here: put them in a file and `source` it"

// Each is spelt as gdb takes it: an alias, or a word from its shortest abbreviation (before "|").
static const struct {
    const char *spellings;
    enum command_kind kind;
    bool repeats;
    const char *refusal;
} known[] = {
    {"p pr pri|nt ins|pect call", .kind = COMMAND_PRINT},
    {"n next s step ni nexti si stepi", .kind = COMMAND_RESUME, .repeats = true},
    {"c cont|inue fg fin|ish u unt|il adv|ance j ju|mp sig|nal", .kind = COMMAND_RESUME},
    {"continue-any", .kind = COMMAND_CONTINUE_ANY},
    {"bt ba|cktrace whe|re", .kind = COMMAND_BACKTRACE},
    {"foc|us", .kind = COMMAND_FOCUS},
    {"ranks", .kind = COMMAND_RANKS},
    {"release", .kind = COMMAND_RELEASE},
    {"h|elp", .kind = COMMAND_HELP},
    {"q|uit exi|t", .kind = COMMAND_QUIT},
    {"r|un sta|rt starti", .kind = COMMAND_REFUSED,
     .refusal = "that would kill the ranks and start them outside their job; use `continue`"},
    {"k ki kil", .kind = COMMAND_REFUSED, .refusal = "to kill the ranks, write `kill` in full"},
    {"at|tach tar|get", .kind = COMMAND_REFUSED,
     .refusal = "choose the ranks with atp-gdb --ranks"},
    {"comm|ands define doc|ument if while python-interactive pi", .kind = COMMAND_REFUSED,
     .refusal = NO_BLOCKS},
    {"tu|i la|yout ed|it", .kind = COMMAND_REFUSED,
     .refusal = "that needs a terminal: run atp-gdb on one rank"},
};

static bool is_spelt(const char *word, size_t length, const char *spellings) {
    for (size_t size; *spellings; spellings += size + (spellings[size] == ' ')) {
        size = strcspn(spellings, " ");
        size_t shortest = strcspn(spellings, "| "), longest = size - (shortest < size);
        if (length >= shortest && length <= longest && strncmp(word, spellings, shortest) == 0 &&
            strncmp(word + shortest, spellings + size - (longest - shortest), length - shortest) ==
                0)
            return true;
    }
    return false;
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("-_.", text[length])))
        length++;
    return length;
}

static struct command refused(struct command command, const char *refusal) {
    command.kind = COMMAND_REFUSED;
    command.refusal = refusal;
    return command;
}

// What follows the first word may make another thing of it.
static struct command refine(struct command command, size_t length) {
    const char *argument = command.argument;
    if (is_spelt(command.line, length, "i inf|o") &&
        is_spelt(argument, word_length(argument), "lo|cals ar|gs"))
        command.kind = COMMAND_VARIABLES;
    if (is_spelt(command.line, length, "i inf|o") &&
        is_spelt(argument, word_length(argument), "r|egisters"))
        command.formatted = true;
    if ((command.kind == COMMAND_HELP && *argument) ||
        (command.kind == COMMAND_BACKTRACE && *argument && strcmp(argument, "-internals") != 0))
        command.kind = COMMAND_GDB;
    if (is_spelt(command.line, length, "py|thon gu|ile compile expr|ession") && !*argument)
        return refused(command, NO_BLOCKS);
    if (command.kind == COMMAND_RESUME && text_ends(command.line, "&"))
        return refused(command, "commands cannot run in the background here; see `continue-any`");
    return command;
}

struct command command_parse(const char *line) {
    line += strspn(line, " \t");
    size_t length = word_length(line);
    struct command command = {.kind = *line && *line != '#' ? COMMAND_GDB : COMMAND_NOTHING,
                              .line = line,
                              .argument = line + length + strspn(line + length, " \t")};
    command.formatted = *command.argument == '/';
    if (strlen(line) > COMMAND_LIMIT)
        return refused(command, "the command is longer than the limit of 16000 bytes");
    if (strchr(line, '\n'))
        return refused(command, NO_BLOCKS);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (is_spelt(line, length, known[i].spellings)) {
            command.kind = known[i].kind;
            command.repeats = known[i].repeats;
            command.refusal = known[i].refusal;
        }
    return refine(command, length);
}

// "x" of "print -pretty -- /d x".
static const char *expression_of(const struct command *command) {
    const char *text = command->argument;
    if (*text == '-' && strstr(text, " -- "))
        text = strstr(text, " -- ") + strlen(" -- ");
    if (*text == '/')
        text += strcspn(text, " \t");
    return text + strspn(text, " \t");
}

// The length of "$12" at the start of "$12 = ", or 0.
static size_t history_length(const char *line) {
    size_t length = *line == '$' ? 1 + strspn(line + 1, "0123456789") : 0;
    return length > 1 && text_starts(line + length, " = ") ? length : 0;
}

char *command_tidy_answer(const struct command *command, const char *answer) {
    struct buffer tidy = {0};
    const char *expression = command->kind == COMMAND_PRINT ? expression_of(command) : "";
    bool resumes = command->kind == COMMAND_RESUME || command->kind == COMMAND_CONTINUE_ANY;
    for (size_t length; *answer; answer += length) {
        length = strcspn(answer, "\n");
        length += answer[length] == '\n';
        size_t history = *expression ? history_length(answer) : 0;
        if (resumes && (*answer == '\n' || text_starts(answer, "Continuing.") ||
                        text_starts(answer, "[Switching to ")))
            continue;
        buffer_add(&tidy, history ? expression : "");
        buffer_append(&tidy, answer + history, length - history);
    }
    return buffer_take(&tidy);
}
