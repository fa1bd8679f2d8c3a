// The ways out of a process that raise no signal.
#pragma once

void exits_prepare(void);

// For a profiled program without MPI, whose summary is printed after its exit handlers.
void exits_keep_stderr(void);
void exits_after_fork(void);
