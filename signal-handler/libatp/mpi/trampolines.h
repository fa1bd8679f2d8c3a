// A trampoline is a jump that stands in for one definition of a function, and knows nothing of its
// types. It leads to that definition, or to a wrapper that calls it.
#pragma once

#include "signal-handler/shm/frame_names.h"
#include "trampoline.h"

#define HIDDEN __attribute__((visibility("hidden")))

struct trampoline {
    void *volatile target; // threads that race to change it write the same
    void *definition;      // NULL while the trampoline is free
    const char *name;
    struct mpi_module *module; // which has the definition
};

// The second kind first notes its caller as the site of the next call that is recorded.
enum trampoline_kind { TRAMPOLINE_PLAIN, TRAMPOLINE_NOTING_SITE };

// Stores the trampoline, and returns the address to call it by. NULL if none is left. Only one
// thread at a time may create or destroy trampolines.
void *trampoline_create(enum trampoline_kind kind, struct trampoline trampoline);
void trampolines_destroy(const struct mpi_module *module);

// The trampoline that is called by this address, or NULL.
struct trampoline *trampoline_at(const void *address);

// Gives a new target to the trampolines that lead straight to their definition from a C call.
void trampolines_retarget_direct(void *target);

// Begins wrap_NAME, a wrapper of a function with at most four arguments. It must have four
// parameters and then the trampoline that it was called through, whose target is enter_NAME.
#define TRAMPOLINE_WRAPPER(name, ...) \
    ASM_FUNCTION("enter_" #name, ASM_PASS_RECORD(FRAME_NAME_TEXT(WRAPPER_OF(name)))) \
    HIDDEN __attribute__((used)) int WRAPPER_OF(name)(__VA_ARGS__, const struct trampoline *via)
