// What a line at the prompt for several ranks asks for, and how gdb's answers to it are shown.
#pragma once

#include <stdbool.h>

enum { COMMAND_LIMIT = 16000 }; // so that it fits into a pipe

enum command_kind {
    COMMAND_NOTHING, // blank, or a comment
    COMMAND_GDB,
    COMMAND_PRINT,
    COMMAND_VARIABLES, // prints a list of "name = value"
    COMMAND_RESUME,
    COMMAND_CONTINUE_ANY,
    COMMAND_BACKTRACE,
    COMMAND_FOCUS,
    COMMAND_RANKS,
    COMMAND_RELEASE,
    COMMAND_HELP,
    COMMAND_QUIT,
    COMMAND_REFUSED,
};

// The pointers are into the line, which must have no blanks at its end.
struct command {
    enum command_kind kind;
    const char *line, *argument;
    const char *refusal; // why it is not run
    bool repeats;        // an empty line runs it again
    bool formatted;      // as print/x is
};
struct command command_parse(const char *line);

// gdb's answer without the lines that say nothing here, and with "$1 = " as "expression = ".
// The caller frees it.
char *command_tidy_answer(const struct command *command, const char *answer);

// The prompt's own commands. Ends with a NULL name.
extern const struct command_help { const char *name, *argument, *help; } command_help[];
