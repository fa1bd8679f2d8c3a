// One rank's gdb, driven through GDB/MI. Nothing here blocks: a command makes the session busy, and
// mi_session_read takes in its answer.
#pragma once

#include "common/subprocess.h"
#include "debugger-glue/client/targets.h"

struct mi_session {
    const struct debug_target *target;
    struct subprocess child;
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
    uint64_t sentinel; // the token of the idle command whose answer marks the end
    struct buffer unread;
};

// A failure to start is the answer.
void mi_session_start(struct mi_session *gdb, const struct debugged_job *job);
// Runs a command of gdb's own prompt. The last answer is forgotten.
void mi_session_run(struct mi_session *gdb, const char *command, bool resumes);
// Asks how a command could go on. The answer has one possibility to a line.
void mi_session_complete(struct mi_session *gdb, const char *beginning);
// Ends the current command as Ctrl-C would.
void mi_session_interrupt(struct mi_session *gdb);
// Asks again to be told when the command is over, as a shell command may have read the question.
void mi_session_remind(struct mi_session *gdb);
// Makes gdb detach and end. It is busy until it has.
void mi_session_quit(struct mi_session *gdb);
// Hangs up without waiting. The relay then makes gdb detach, if it can.
void mi_session_drop(struct mi_session *gdb);
void mi_session_release(struct mi_session *gdb);

// To be called when child.output is readable.
void mi_session_read(struct mi_session *gdb);
// Takes in one line of gdb's output.
void mi_session_take_line(struct mi_session *gdb, const char *line);
