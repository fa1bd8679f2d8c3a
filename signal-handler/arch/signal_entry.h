// Where the kernel enters libatp with a signal. Each processor's folder has a signal_entry.S.
#pragma once

#include <signal.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

// Calls handler_place_frame(), follows the signal's frame to where that has copied it, and goes on
// in handler_on_signal() as if the kernel had called it there. So nothing is left on the first
// stack, and the handler's return restores the copy.
void signal_entry(int signal, siginfo_t *info, void *context);

// libatp defines these two. `frame` is the stack pointer on entry. The first returns how far it has
// moved the frame, or an odd number to leave it, and the second is given that as `shift`.
ptrdiff_t handler_place_frame(int signal, siginfo_t *info, ucontext_t *context, char *frame);
void handler_on_signal(int signal, siginfo_t *info, ucontext_t *context, ptrdiff_t shift);

#pragma GCC visibility pop
