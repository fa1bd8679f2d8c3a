// One call of a compiled function in a thread's stack: what DWARF needs to locate its variables.
#pragma once

#include "gather/values/rank_values.h"

// Why a value, or a byte of it, is not known.
enum absence {
    PRESENT,
    OPTIMIZED_OUT, // the program no longer has it
    UNSAVED,       // it is in a register that was not read
    UNREADABLE,    // it is in memory that cannot be read
    UNSET,         // the function has only just been entered
    NOT_PASSED,    // it is an optional argument of Fortran's
    UNSUPPORTED,   // the DWARF is damaged, or says something that is not understood
};
// "<optimized out>".
const char *absence_text(enum absence absence);

// A variable that is in scope, whether or not it is shown.
struct scoped_variable {
    Dwarf_Die die;
    Dwarf_Off declaration; // the DIE that `die` is an instance of, or itself
    const char *name;      // or NULL
    int depth;             // of the block that it is in
    bool is_argument;
};
typedef ARRAY(struct scoped_variable) scope_variables;

struct activation {
    const struct values_thread *thread;
    struct activation *caller, *callee; // or NULL
    struct registers registers;
    bool interrupted;        // see struct frame_cursor
    uint64_t signal_context; // where the kernel saved its registers, or 0
    uint64_t cfa;            // 0 if unknown
    struct pc_info *pc;      // NULL if it is in no binary
    uint64_t bias;           // from the binary's addresses to the process's
    die_list scopes;         // see activation_function()
    bool has_scopes;
    bool knows_clobbers;       // its DWARF names no register that the call in progress has changed
    scope_variables variables; // of the scope that is being read
};
typedef ARRAY(struct activation) activation_list;

// Walks the stack, from the innermost frame outwards, as far as a trace keeps every frame.
activation_list activations_of(const struct values_thread *thread);
void activations_release(activation_list *activations);

// The function's DIE, or NULL. It is the first of `scopes`, which this fills in.
Dwarf_Die *activation_function(struct activation *activation);

// The register with this number in DWARF. `size` is at most REGISTER_SIZE_LIMIT.
enum absence activation_register(const struct activation *activation, uint64_t number, void *bytes,
                                 size_t size);
// Returns how many bytes could be read. The stack is read as it was when the thread stood still.
size_t activation_read(const struct activation *activation, uint64_t address, void *bytes,
                       size_t size);
