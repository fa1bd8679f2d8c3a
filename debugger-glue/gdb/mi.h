// GDB/MI, the line protocol by which a program drives gdb.
#pragma once

#include "common/memory.h"
#include "common/text.h"

enum { MI_DEPTH_LIMIT = 64 };

// A string, or else a tuple or list.
struct mi_value {
    char *name; // NULL in a list of bare values
    char *text; // NULL for a tuple or list
    ARRAY(struct mi_value) items;
};

enum mi_kind {
    MI_PROMPT = '(',
    MI_RESULT = '^', // the outcome of a command
    MI_EXEC = '*',   // the process runs or has stopped
    MI_STATUS = '+',
    MI_NOTIFY = '=',
    MI_CONSOLE = '~', // what plain gdb would print
    MI_TARGET = '@',
    MI_LOG = '&', // what plain gdb would print on standard error
};

struct mi_record {
    enum mi_kind kind;
    uint64_t token; // the number in front of the command that this answers, or 0
    char *text;     // the class, such as "done" or "stopped", or what is printed
    struct mi_value results;
};

// Reads one line, without its newline. Returns false, with nothing to release, if it is no record.
bool mi_parse(const char *line, struct mi_record *record);
void mi_record_release(struct mi_record *record);

bool mi_is(const struct mi_record *record, enum mi_kind kind, const char *class);
// These return NULL if `tuple` has no such member.
const struct mi_value *mi_member(const struct mi_value *tuple, const char *name);
const char *mi_text(const struct mi_value *tuple, const char *name);

// `text` as one argument of a command, free of control characters. The caller frees it.
char *mi_quote(const char *text);
