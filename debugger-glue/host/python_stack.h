// gdb's calls back for a thread's Python frames. Both take its output on standard input.
#pragma once

// The path of the core that gdb has open, for a call back; empty for a live rank.
#define CORE_PATH_VARIABLE "ATP_GDB_CORE"

// Takes the output of atp-list-frames, and prints commands by which gdb lists the Python frames in
// the form that backtrace_parse reads.
void python_stack_list(const char *frames);
// Takes the output of atp-stack, and prints the mixed stack without the interpreter's frames.
void python_stack_show(const char *stack);
