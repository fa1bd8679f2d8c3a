// The ways out of a process that raise no signal.
#pragma once

void exit_wrap_prepare(void);

// For a profiled program without MPI, whose summary is printed after its exit handlers.
void exit_wrap_keep_stderr(void);
void exit_wrap_after_fork(void);
