// How a wrapper finds the function that it hides: glibc's, or another tool's wrapper.
#pragma once

#include "signal-handler/libatp/loader/loaded_elf.h"

// Unlike dlsym, this takes no lock and leaves dlerror() alone. It works before libatp's
// constructor has run, and is async-signal-safe.
#define NEXT_FUNCTION(type, name) \
    ({ \
        static void *_Atomic found; \
        if (!found) \
            found = loaded_elf_next_symbol(name); \
        (__typeof__(type) *)found; \
    })

// Exports `function` under a name whose declaration in glibc's headers would get in the way.
#define EXPORT_AS(name, function) \
    __attribute__((visibility("default"))) extern __typeof__(function) wrapped_##name __asm__( \
        #name) __attribute__((alias(#function)))
