// Signal dispositions. For the signals that ATP catches, the kernel holds ATP's handler, while
// sigaction and its relatives read and write a table that holds the application's. So it is for
// any other signal whose handler asks for an alternate stack, which must not be ATP's.
// Async-signal-safe, except for taking over.
#pragma once

#include <signal.h>
#include <stdbool.h>

static inline bool action_has_handler(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

// Installs ATP's handler for those signals.
void sigaction_wrap_take_over(void);
// The same for one alone, in a process that is no rank.
void sigaction_wrap_take_over_one(int signal);
void sigaction_wrap_after_fork(void);

// What the application asked for. Delivering a signal resets a one-shot handler.
struct sigaction sigaction_wrap_action(int signal);
struct sigaction sigaction_wrap_deliver(int signal);

// Whether the kernel delivers a signal with this handler on the alternate stack. If so it blocks
// all signals, and not the action's mask, so that no other handler starts before the frame has
// moved.
bool sigaction_wrap_switches_stack(int signal, const struct sigaction *action);

// Gives the signal its default action in the kernel.
void sigaction_wrap_restore_default(int signal);
