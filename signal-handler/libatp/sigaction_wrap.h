// Signal dispositions. For the signals that ATP catches, the kernel holds ATP's handler, while
// sigaction and its relatives read and write a table that holds the application's.
// Async-signal-safe, except for taking over.
#pragma once

#include <signal.h>
#include <stdbool.h>

// Installs `handler` for all the signals that ATP catches.
void sigaction_wrap_take_over(void (*handler)(int, siginfo_t *, void *));
void sigaction_wrap_after_fork(void);

// What the application asked for. Delivering a signal resets a one-shot handler.
struct sigaction sigaction_wrap_deliver(int signal);

// Gives the signal its default action in the kernel.
void sigaction_wrap_restore_default(int signal);
