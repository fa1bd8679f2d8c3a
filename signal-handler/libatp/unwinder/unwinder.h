// The library by which a thread unwinds itself. The build chooses one of the files beside this one.
#pragma once

#include "signal-handler/arch/registers.h"

// Returns false, and logs why, if the library cannot be used. Not async-signal-safe.
bool unwinder_load(void);

// Is given each frame from the innermost outwards, and returns whether to go on. `exact` means that
// the frame was interrupted, so that `pc` is no return address.
typedef bool frame_visitor(uint64_t pc, uint64_t sp, bool exact);

// Walks from registers that the calling thread had in a frame which is still on its stack. They are
// those of a signal if `interrupted`. It may fault or block, and only one thread at a time may call
// it.
enum walk_end { WALK_NOT_STARTED, WALK_CUT_SHORT, WALK_COMPLETE };
enum walk_end unwinder_walk(const struct registers *registers, bool interrupted,
                            frame_visitor *visit);
