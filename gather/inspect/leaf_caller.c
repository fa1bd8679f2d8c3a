// The caller has saved its own return address, and the call in front of that names the caller. In
// it, a call counts if it leads to the leaf, and if the return address lies where the unwind tables
// have it during that call.
#include "gather/inspect/leaf_caller.h"

#include "gather/arch/arch.h"
#include "gather/symbols/function_table.h"

enum { SEARCHED = 64 << 10, RECORD_LIMIT = 8, FUNCTION_LIMIT = 256 << 10, WRAPPER_LIMIT = 64 };

// A place in a binary's code, which can be moved without looking up each instruction.
struct code {
    struct elf_module *binary; // NULL if it is in none
    uint64_t address, bias;
};

static struct code code_at(struct address_space *space, uint64_t address) {
    const struct pc_info *pc = address_space_pc(space, address);
    return pc ? (struct code){pc->binary, pc->address, address - pc->address} : (struct code){0};
}

static const uint8_t *bytes_of(struct code code) {
    return code.binary ? elf_module_bytes(code.binary, code.address, SLOT_BRANCH_LIMIT) : NULL;
}

// The function that the instruction calls, directly or through the linker's stub.
static struct code callee_of(struct address_space *space, struct code call) {
    const uint8_t *bytes = bytes_of(call);
    struct code callee = {call.binary, bytes ? arch_call_target(bytes, call.address) : 0,
                          call.bias};
    if (!callee.address || !(bytes = bytes_of(callee)))
        return (struct code){0};
    uint64_t slot = arch_stub_slot(bytes, callee.address), target = 0;
    if (!slot)
        return callee;
    address_space_read(space, slot + call.bias, &target, sizeof target);
    return code_at(space, target);
}

static bool is_in_function(struct code code, uint64_t start) {
    return function_table_start(code.binary, code.address) == start;
}

// stat() only sets some arguments, and jumps to fstatat().
static bool leads_to(struct code callee, struct code leaf) {
    if (callee.binary != leaf.binary || callee.address == leaf.address)
        return callee.binary == leaf.binary;
    for (struct code at = callee; at.address < callee.address + WRAPPER_LIMIT && bytes_of(at) &&
                                  is_in_function(at, callee.address);
         at.address += arch_traits.call_size)
        if (arch_jump_target(bytes_of(at), at.address) == leaf.address)
            return true;
    return false;
}

static bool has_return_address_at(struct code call, uint64_t height) {
    struct pc_info *pc = pc_cache_find(call.binary, call.address + arch_traits.call_size - 1);
    int64_t frame_size, offset;
    return pc_frame_size(pc, &frame_size) &&
           pc_saved_register(pc, arch_traits.return_register, &offset) == SAVED_IN_FRAME &&
           (uint64_t)(frame_size + offset) == height;
}

// Returns how many calls fit, and where the last would return to.
static int find_calls(struct address_space *space, struct code function, struct code leaf,
                      uint64_t height, uint64_t *return_address) {
    int count = 0;
    for (struct code at = function; at.binary && at.address < function.address + FUNCTION_LIMIT &&
                                    is_in_function(at, function.address) && bytes_of(at);
         at.address += arch_traits.call_size)
        if (leads_to(callee_of(space, at), leaf) && has_return_address_at(at, height)) {
            *return_address = at.address + at.bias + arch_traits.call_size;
            count++;
        }
    return count;
}

// The call that a frame record returns from.
static struct code call_of_record(struct frame_cursor *cursor, uint64_t frame) {
    uint64_t word;
    return cursor_read_word(cursor, frame + WORD_SIZE, &word)
               ? code_at(cursor->space, code_address(word) - arch_traits.call_size)
               : (struct code){0};
}

// Without a call that fits, the first record that leads to another is taken for the caller's.
struct leaf_caller leaf_caller_find(struct frame_cursor *cursor, uint64_t sp) {
    struct code leaf = code_at(cursor->space, cursor_pc(cursor));
    struct leaf_caller found = {0};
    uint64_t outer, return_address = 0;
    leaf.address = function_table_start(leaf.binary, leaf.address);
    for (uint64_t frame = sp, records = 0;
         frame < sp + SEARCHED && records < RECORD_LIMIT && cursor_read_word(cursor, frame, &outer);
         frame += WORD_SIZE) {
        struct code call = call_of_record(cursor, frame);
        if (!call.binary || outer <= frame || !call_of_record(cursor, outer).binary)
            continue;
        int count = find_calls(cursor->space, callee_of(cursor->space, call), leaf,
                               frame + WORD_SIZE - sp, &return_address);
        if (count)
            return (struct leaf_caller){count == 1 ? return_address : 0, frame};
        if (records++ == 0)
            found.frame = frame;
    }
    return found;
}
