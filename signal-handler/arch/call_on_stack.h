// Switching stacks. Each processor's folder has a call_on_stack.S.
#pragma once

// Calls `function` with the stack pointer at `top`. Async-signal-safe.
void call_on_stack(void (*function)(void), void *top) __attribute__((visibility("hidden")));
