// Changing words in loaded modules, also where the loader has made them read-only.
#pragma once

#include "signal-handler/libatp/loader/loaded_elf.h"

// A series of changes, which starts zeroed. Neighbouring words share their system calls.
struct patch {
    uintptr_t start, end; // the pages that are writable now
    int protection;       // what they had before
    int error;            // the errno of a change that could not be made, or 0
};

void patch_word(struct patch *patch, const void *word, uintptr_t value);

// From now on the loader gives `replacement` to whatever it would have given this definition: to
// lazy binding, to dlsym and to modules that are loaded later.
void patch_definition(struct patch *patch, struct loaded_elf object, const Elf64_Sym *definition,
                      const void *replacement);

// Makes the pages read-only again.
void patch_finish(struct patch *patch);
