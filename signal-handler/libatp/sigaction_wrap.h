// Signal dispositions. For the signals that ATP catches, the kernel holds ATP's handler, while
// sigaction and its relatives read and write a table that holds the application's.
// Async-signal-safe, except for taking over.
#pragma once

#include <signal.h>
#include <stdbool.h>

void sigaction_wrap_take_over(void);
void sigaction_wrap_after_fork(void);

// What the application asked for. Delivering a signal resets a one-shot handler.
struct sigaction sigaction_wrap_deliver(int signal);
bool sigaction_wrap_is_default(int signal);

// Gives the signal its default action in the kernel.
void sigaction_wrap_surrender(int signal);
