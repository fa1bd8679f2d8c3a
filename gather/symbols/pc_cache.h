// What is known about a program counter in a binary. The ranks of a host mostly run the same code,
// so each address is looked up once, whichever process it turns up in.
#pragma once

#include "gather/symbols/symbolize.h"

struct pc_info {
    struct elf_module *binary;
    uint64_t address; // as the binary was linked
    // Read these through the functions below, which fill them in.
    bool tried_rules, returns_from_signal;
    Dwarf_Frame *rules;
    frame_list frames;
};

// The entry lives until the process ends.
struct pc_info *pc_cache_find(struct elf_module *binary, uint64_t address);

// How to get to the caller, or NULL if the binary has no unwind table for the address.
Dwarf_Frame *pc_rules(struct pc_info *pc);
// Whether a signal handler returns there, and no table says how to go on.
bool pc_returns_from_signal(struct pc_info *pc);
// How far the canonical frame address is above the stack pointer, if that is how it is found.
bool pc_frame_size(struct pc_info *pc, int64_t *size);
// Where the caller's value of a register is. In the frame, it is at `offset` from that address.
enum saved_place { NOT_SAVED, SAVED_IN_FRAME, SAVED_ELSEWHERE };
enum saved_place pc_saved_register(struct pc_info *pc, int number, int64_t *offset);

// The function, then what was inlined into it. There is always at least one frame.
const frame_list *pc_frames(struct pc_info *pc);
// The name of that function, or NULL.
const char *pc_function(struct pc_info *pc);
