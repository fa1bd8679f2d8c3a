// What is known about a program counter in a binary. The ranks of a host mostly run the same code,
// so each address is looked up once, whichever process it turns up in.
#pragma once

#include "gather/symbols/symbolize.h"

struct pc_info {
    struct elf_module *binary;
    uint64_t address; // as the binary was linked
    // Read these through the functions below, which fill them in.
    bool tried_rules;
    Dwarf_Frame *rules;
    frame_list frames;
};

// The entry lives until the process ends.
struct pc_info *pc_cache_find(struct elf_module *binary, uint64_t address);

// How to get to the caller, or NULL if the binary has no unwind table for the address.
Dwarf_Frame *pc_rules(struct pc_info *pc);
// The function, then what was inlined into it. There is always at least one frame.
const frame_list *pc_frames(struct pc_info *pc);
// The name of that function, or NULL.
const char *pc_function(struct pc_info *pc);
