// Which function of libc or of an OpenMP runtime a thread is in. These libraries are mostly
// stripped, and their public functions often jump to others without leaving a frame.
#pragma once

#include "gather/waits/task.h"

// Whether one of `names` (text_among) is among the thread's innermost frames of such libraries, or
// is what their caller has called. Names go without leading underscores.
bool library_call_is(struct task task, const char *names);

// The function of another binary that the instruction at `address` of `binary` calls, without
// leading underscores. NULL if it is no such call. `bias` is what the loader added to addresses,
// and `code` holds the instruction's SLOT_BRANCH_LIMIT bytes, or is NULL.
const char *library_callee(struct task task, const struct elf_module *binary, uint64_t bias,
                           uint64_t address, const uint8_t *code);

// The frame may be NULL.
bool frame_is_openmp(const struct pc_info *frame);
