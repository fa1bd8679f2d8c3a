// Start-up: decides what this process is, and arms it.
//
// A launcher, a shell and a rank's child stay inert. A process that is known to be a rank joins
// its agent at once. Any other, such as a command in a script, only gets the signal handlers, and
// joins if it ever starts to communicate, or crashes.
#pragma once

// Makes this process the rank, whatever it was taken for, since it is about to start communicating.
void init_become_rank(void);
