// Steps through the frames of a thread, from the innermost outwards, by the unwind tables that
// libdw decodes. libdw's own walker needs a Dwfl per process, which would open and index every
// library again for each rank.
#pragma once

#include "gather/inspect/address_space.h"

// The top of a stack, copied while its thread stood still.
struct stack_copy {
    uint64_t start;
    size_t size;
    uint8_t *bytes;
};

enum { WORD_SIZE = sizeof(uint64_t), CURSOR_WINDOW = 16 << 10 };

// It owns nothing, so a copy of it keeps its place.
struct frame_cursor {
    // The current frame. In a caller, only the registers that a call preserves can be known.
    struct registers registers;
    uint64_t level;   // 0 for the innermost
    bool interrupted; // its pc is the next instruction to run, and not a return address

    // The rest is private.
    struct address_space *space;
    const struct stack_copy *copy;
    bool may_guess;
    uint64_t last_cfa;
    uint64_t window_start; // the last piece of memory that was read from `space`
    size_t window_size;
    uint8_t window[CURSOR_WINDOW];
};

// Starts at the innermost frame. Memory outside `copy`, which may be NULL, is read from `space`.
// A register that is not known ends the walk where it is needed, unless it is the frame pointer or
// the link register, and `may_guess` allows a search for it.
void cursor_start(struct frame_cursor *cursor, struct address_space *space,
                  const struct registers *registers, const struct stack_copy *copy, bool may_guess);

// Moves to the caller. After any result but STEP_DONE the cursor is of no more use.
enum step_result { STEP_DONE, STEP_OUTERMOST, STEP_STUCK };
enum step_result cursor_step(struct frame_cursor *cursor);

static inline uint64_t cursor_pc(const struct frame_cursor *cursor) {
    return cursor->registers.value[REGISTER_PC];
}

static inline uint64_t cursor_sp(const struct frame_cursor *cursor) {
    return cursor->registers.value[REGISTER_SP];
}

// The frame's canonical frame address, from which DWARF locates its variables. Fails if the code
// has no unwind table, or if that needs a register that is not known.
bool cursor_cfa(struct frame_cursor *cursor, uint64_t *cfa);

// Reads memory as the walk sees it.
bool cursor_read_word(struct frame_cursor *cursor, uint64_t address, uint64_t *word);
