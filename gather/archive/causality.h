// Putting all events on the job's clock, so that nothing happens before its cause. A straight line
// does not fit a real clock exactly, so a receive or the end of a collective may still be too
// early. It is then moved to just after its cause. The thread's later events move with it, by an
// amount that fades. This is known as a controlled logical clock.
#pragma once

#include "gather/archive/trace.h"

// The clocks must be estimated.
void causality_restore(struct job_trace *trace);
