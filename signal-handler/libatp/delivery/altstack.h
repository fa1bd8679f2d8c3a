// Every thread has an alternate signal stack, so that its stack overflow can be reported. Unless
// the application sets one, it is ATP's, which the application neither sees nor runs on.
#pragma once

#include <signal.h>
#include <stdbool.h>

// Gives the calling thread one, and from now on every thread that pthread_create starts.
void altstack_prepare(void);

// The rest is async-signal-safe.

// Whether this is the stack that ATP gave the calling thread.
bool altstack_is_ours(const stack_t *stack);

// Turns the kernel's description of this thread's alternate stack into what the application would
// get without ATP, and back.
void altstack_hide(stack_t *stack);
void altstack_unhide(stack_t *stack);

// Whether the calling thread runs on an alternate stack of the application's, which may be small.
bool altstack_is_foreign(void);

// Calls `function`; in that case on ATP's stack, with all signals blocked.
void altstack_call_with_room(void (*function)(void *), void *argument);
