// A tracer that is stopped leaves its tracees stopped, and SIGSTOP cannot be caught. So a snapshot
// without an agent is taken in a session of its own, which no terminal or process group reaches.
#pragma once

// Returns only in a child that is sheltered in this way. The calling process stays behind in its
// place: it exits with the child's status, and the child ends when it does, or when nobody reads
// the standard output any more. That is all that a host sees of a Ctrl-C beyond ssh.
void shelter_enter(void);
