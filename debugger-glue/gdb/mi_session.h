// One rank's gdb, driven through GDB/MI. Nothing here blocks: a command makes the debugger busy,
// and debugger_read takes in its answer.
#pragma once

#include "debugger-glue/gdb/child.h"
#include "debugger-glue/gdb/targets.h"

struct debugger {
    const struct subject *subject;
    struct child child;
    bool has_process; // or a core; false before gdb has attached, and once the rank is gone
    bool has_run;     // the rank has been resumed at some time

    // The current command.
    bool busy, failed;
    bool resumes;       // it is known to let the rank run
    bool running;       // the rank does
    bool interrupted;   // we have asked for it to end
    bool stopped_by_us; // and that is why the rank stands; gdb's words on it are left out
    struct buffer answer;

    char *request;
    uint64_t sentinel;
    struct buffer unread;
};

// A failure to start is the answer.
void debugger_start(struct debugger *debugger, const struct job *job);
// Runs a command of gdb's own prompt. The last answer is forgotten.
void debugger_run(struct debugger *debugger, const char *command, bool resumes);
// Asks how a command could go on. The answer has one possibility to a line.
void debugger_complete(struct debugger *debugger, const char *beginning);
// Ends the current command as Ctrl-C would.
void debugger_interrupt(struct debugger *debugger);
// Asks again to be told when the command is over, as a shell command may have read the question.
void debugger_remind(struct debugger *debugger);
// Makes gdb detach and end. It is busy until it has.
void debugger_quit(struct debugger *debugger);
// Hangs up without waiting. The relay then makes gdb detach, if it can.
void debugger_drop(struct debugger *debugger);
void debugger_release(struct debugger *debugger);

// To be called when child.output is readable.
void debugger_read(struct debugger *debugger);
// Takes in one line of gdb's output.
void debugger_take_line(struct debugger *debugger, const char *line);
