// For aarch64, where the libunwind of most systems cannot get past a signed return address. libatp
// has a hidden copy of the compiler's own unwinder, in which no code is ever registered, so it
// takes no lock of its own and allocates nothing.
#include <unwind.h>

#include "signal-handler/libatp/unwinder/unwinder.h"
#include "stack_frames.h"

// libgcc starts at its own frame, so those before the wanted one are passed over.
struct walk {
    const struct registers *start;
    bool is_start_interrupted;
    frame_visitor *visit;
    uint64_t last_sp;
    enum walk_end end;
};

bool unwinder_load(void) {
    return true;
}

// A function that has saved its own registers has moved on to another call since.
static bool is_start(const struct walk *walk, uint64_t pc, uint64_t sp, bool exact) {
    const uint64_t *wanted = walk->start->value;
    return sp == wanted[REGISTER_SP] &&
           (!walk->is_start_interrupted || (exact && pc == wanted[REGISTER_PC]));
}

// Above the outermost frame libgcc gives one more, without an address. Where it only lacks a table,
// it gives none.
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *frame, void *argument) {
    struct walk *walk = argument;
    int exact = false;
    uint64_t pc = _Unwind_GetIPInfo(frame, &exact);
    uint64_t sp = exact ? context_register(signal_frame_context(walk->last_sp), REGISTER_SP)
                        : _Unwind_GetCFA(frame);
    walk->last_sp = sp;
    if (walk->end == WALK_NOT_STARTED && !is_start(walk, pc, sp, exact))
        return _URC_NO_REASON;
    walk->end = pc || exact ? WALK_CUT_SHORT : WALK_COMPLETE;
    bool goes_on = walk->end != WALK_COMPLETE && walk->visit(pc, sp, exact);
    return goes_on ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

enum walk_end unwinder_walk(const struct registers *registers, bool interrupted,
                            frame_visitor *visit) {
    struct walk walk = {registers, interrupted, visit, .end = WALK_NOT_STARTED};
    _Unwind_Backtrace(take_frame, &walk);
    return walk.end;
}
