#include "gather/symbols/pc_cache.h"

#include <dwarf.h>

#include "gather/arch/arch.h"

static ARRAY(struct pc_info *) entries;
static struct hash_index by_address;

struct pc_info *pc_cache_find(struct elf_module *binary, uint64_t address) {
    uint64_t hash = hash_mix((uintptr_t)binary, address);
    for (size_t cursor = 0, at; hash_index_next(&by_address, hash, &cursor, &at);)
        if (entries.items[at]->binary == binary && entries.items[at]->address == address)
            return entries.items[at];
    struct pc_info *pc = NEW(struct pc_info, 1);
    *pc = (struct pc_info){.binary = binary, .address = address};
    hash_index_add(&by_address, hash, entries.count);
    return *ARRAY_ADD(entries) = pc;
}

// The address is the last byte before that code, or one of its instructions.
static bool is_at_signal_return(const struct pc_info *pc) {
    size_t size = arch_traits.signal_return_size;
    for (size_t back = 0; size && back <= size; back++) {
        const uint8_t *code = elf_module_bytes(pc->binary, pc->address + 1 - back, size);
        if (code && arch_is_signal_return(code))
            return true;
    }
    return false;
}

// Some kernels have a table for the return from a signal, which skips the interrupted frame.
Dwarf_Frame *pc_rules(struct pc_info *pc) {
    if (!pc->tried_rules && !(pc->returns_from_signal = is_at_signal_return(pc)))
        pc->rules = elf_module_unwind_rules(pc->binary, pc->address);
    pc->tried_rules = true;
    return pc->rules;
}

bool pc_returns_from_signal(struct pc_info *pc) {
    return !pc_rules(pc) && pc->returns_from_signal;
}

bool pc_frame_size(struct pc_info *pc, int64_t *size) {
    Dwarf_Op *ops;
    size_t count;
    if (!pc_rules(pc) || dwarf_frame_cfa(pc->rules, &ops, &count) != 0 || count != 1)
        return false;
    *size = (int64_t)ops->number2;
    return ops->atom == DW_OP_bregx && ops->number == REGISTER_SP;
}

enum saved_place pc_saved_register(struct pc_info *pc, int number, int64_t *offset) {
    Dwarf_Op room[3], *ops;
    size_t count;
    if (!pc_rules(pc) || dwarf_frame_register(pc->rules, number, room, &ops, &count) != 0)
        return SAVED_ELSEWHERE;
    if (!count)
        return NOT_SAVED;
    *offset = (int64_t)ops[count - 1].number;
    return count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst
               ? SAVED_IN_FRAME
               : SAVED_ELSEWHERE;
}

const frame_list *pc_frames(struct pc_info *pc) {
    if (!pc->frames.count)
        symbolize(pc->binary, pc->address, &pc->frames);
    return &pc->frames;
}

const char *pc_function(struct pc_info *pc) {
    return pc_frames(pc)->items[0].function;
}
