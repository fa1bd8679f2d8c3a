// The functions of libatp and the recorders that the agent recognises in a rank's stack. Any other
// frame of theirs is ATP's own work, which reports leave out.
#pragma once

#define FRAME_NAME_QUOTE(name) #name
#define FRAME_NAME_TEXT(name) FRAME_NAME_QUOTE(name)

// A recorder's wrapper of a function. Reports show it as that function.
#define WRAPPER_OF(function) wrap_##function
#define WRAPPER_PREFIX FRAME_NAME_TEXT(WRAPPER_OF())

// Starts the application's threads. What it calls is the application's work.
#define THREAD_TRAMPOLINE run_thread
#define THREAD_TRAMPOLINE_NAME FRAME_NAME_TEXT(THREAD_TRAMPOLINE)

// The public functions besides MPI's that libatp replaces and in which a rank can end. Reports show
// them as the library's own. These are lists for text_among().
#define REPLACED_IN_LIBC "exit _exit _Exit abort"
#define REPLACED_IN_MPI "PMIx_Abort"
