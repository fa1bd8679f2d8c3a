#include "gather/symbols/pc_cache.h"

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

Dwarf_Frame *pc_rules(struct pc_info *pc) {
    if (!pc->tried_rules)
        pc->rules = elf_module_unwind_rules(pc->binary, pc->address);
    pc->tried_rules = true;
    return pc->rules;
}

const frame_list *pc_frames(struct pc_info *pc) {
    if (!pc->frames.count)
        symbolize(pc->binary, pc->address, &pc->frames);
    return &pc->frames;
}

const char *pc_function(struct pc_info *pc) {
    return pc_frames(pc)->items[0].function;
}
