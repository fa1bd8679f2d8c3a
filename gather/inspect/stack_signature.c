#include "gather/inspect/stack_signature.h"

#include "gather/symbols/function_table.h"

#include <string.h>

// The recorder's frames count as MPI's, and those of libatp's handlers do not.
static bool is_mpi(const struct elf_module *binary) {
    return binary->kind == KIND_MPI && !(binary->is_atp && strstr(binary->path, "libatp.so"));
}

static uint64_t python_place(const struct python_stack *python) {
    uint64_t place = 0;
    ARRAY_EACH (frame, python->frames)
        place = hash_mix(hash_mix(place, (uintptr_t)frame->file), frame->position.line);
    return place;
}

static bool is_application(const struct elf_module *binary) {
    return binary->kind == KIND_USER || binary->kind == KIND_EXTENSION ||
           binary->kind == KIND_INTERPRETER;
}

struct stack_signature stack_signature_of(struct address_space *space, const struct trace *trace,
                                          const struct python_stack *python) {
    struct stack_signature signature = {.place = python_place(python)};
    for (uint64_t level = 0; level < MIN(trace->depth, TRACE_HALF); level++) {
        struct pc_info *pc = address_space_pc(space, trace_address(trace, level));
        if (!pc)
            continue;
        signature.in_mpi |= !signature.in_user_code && is_mpi(pc->binary);
        if (!is_application(pc->binary))
            continue;
        // Inside a loop the address keeps changing, so there only the function counts.
        bool in_loop = !signature.in_user_code && !signature.in_mpi;
        uint64_t address = in_loop ? function_table_start(pc->binary, pc->address) : pc->address;
        if (pc->binary->kind != KIND_INTERPRETER || !python->frames.count)
            signature.place = hash_mix(signature.place, address);
        signature.in_user_code = true;
    }
    signature.in_user_code |= python->frames.count > 0;
    signature.in_mpi &= signature.in_user_code;
    return signature;
}
