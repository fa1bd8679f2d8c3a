#include <dlfcn.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "common/log.h"
#include "signal-handler/libatp/unwinder/unwinder.h"
#include "stack_frames.h"

#define STRINGIFY(name) #name
#define SYMBOL(name) STRINGIFY(name) // libunwind's names are macros

static struct {
    __typeof__(unw_init_local2) *init;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get;
} library;

// libunwind exports _Unwind_*, which in the global scope would replace libgcc's and break C++
// exceptions. It is not called before a crash, because it then opens a pipe and keeps it.
bool unwinder_load(void) {
    void *handle = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (!handle) // the archive of scripts/package has its own
        handle = dlopen("libatp-unwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (handle) {
        library.init = dlsym(handle, SYMBOL(unw_init_local2));
        library.step = dlsym(handle, SYMBOL(unw_step));
        library.get = dlsym(handle, SYMBOL(unw_get_reg));
    }
    if (!handle)
        log_line("a failing thread will not unwind itself: %s", dlerror());
    dlerror();
    return library.init && library.step && library.get;
}

static bool is_signal_return(unw_word_t pc, unw_word_t sp, unw_word_t next_pc, unw_word_t next_sp) {
    // A signal frame is the only kind that holds the caller's registers as a ucontext.
    const ucontext_t *saved = signal_frame_context(sp);
    return sp && next_sp - sp >= sizeof *saved && context_register(saved, REGISTER_PC) == next_pc &&
           context_register(saved, REGISTER_SP) == next_sp;
}

enum walk_end unwinder_walk(const struct registers *registers, bool interrupted,
                            frame_visitor *visit) {
    static ucontext_t context;
    unw_cursor_t cursor;
    registers_to_context(registers, &context);
    if (library.init(&cursor, &context, interrupted ? UNW_INIT_SIGNAL_FRAME : 0) != 0)
        return WALK_NOT_STARTED;
    unw_word_t pc = 0, sp = 0;
    int more = 1;
    for (bool is_first = true; more > 0; more = library.step(&cursor), is_first = false) {
        unw_word_t last_pc = pc, last_sp = sp;
        library.get(&cursor, UNW_REG_IP, &pc);
        library.get(&cursor, UNW_REG_SP, &sp);
        if (!visit(pc, sp, is_first ? interrupted : is_signal_return(last_pc, last_sp, pc, sp)))
            break;
    }
    return more == 0 ? WALK_COMPLETE : WALK_CUT_SHORT;
}
