#include "gather/symbols/function_table.h"

#include <dwarf.h>
#include <string.h>

// The table in .eh_frame_hdr, in the one encoding that linkers write.
struct table {
    const uint8_t *entries;
    size_t count;
    uint64_t base;
};

// Both are relative to the base. The table is sorted by `start`.
struct entry {
    int32_t start, description;
};

static struct table table_of(const struct elf_module *binary) {
    struct {
        uint8_t version, pointer_encoding, count_encoding, table_encoding;
        int32_t pointer;
        uint32_t count;
    } header;
    const GElf_Phdr *segment = elf_module_segment(binary, PT_GNU_EH_FRAME);
    const uint8_t *bytes =
        segment ? elf_module_bytes(binary, segment->p_vaddr, sizeof header) : NULL;
    if (!bytes)
        return (struct table){0};
    memcpy(&header, bytes, sizeof header);
    size_t size = sizeof header + sizeof(struct entry) * header.count;
    if (header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        !elf_module_bytes(binary, segment->p_vaddr, size))
        return (struct table){0};
    return (struct table){bytes + sizeof header, header.count, segment->p_vaddr};
}

static struct entry entry_at(struct table table, size_t index) {
    struct entry entry;
    memcpy(&entry, table.entries + index * sizeof entry, sizeof entry);
    return entry;
}

static bool find_entry(struct table table, uint64_t address, struct entry *found) {
    size_t low = 0;
    for (size_t high = table.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table.base + entry_at(table, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low)
        *found = entry_at(table, low - 1);
    return low > 0;
}

uint64_t function_table_start(struct elf_module *binary, uint64_t address) {
    struct table table = table_of(binary);
    struct entry entry;
    return find_entry(table, address, &entry) ? table.base + entry.start : 0;
}

// How the frame's address is computed there: from a register, with an offset.
static bool read_frame_rule(struct elf_module *binary, uint64_t address, Dwarf_Op *rule) {
    AUTO_FREE Dwarf_Frame *rules = elf_module_unwind_rules(binary, address);
    Dwarf_Op *operations;
    size_t count;
    if (!rules || dwarf_frame_cfa(rules, &operations, &count) != 0 || count != 1)
        return false;
    *rule = operations[0];
    return true;
}

// The part's description follows that of its function, while its code comes earlier. And unlike a
// function, it begins with a frame that is already set up.
uint64_t function_table_hot_start(struct elf_module *binary, uint64_t address) {
    struct table table = table_of(binary);
    struct entry part, before = {INT32_MIN, INT32_MIN};
    if (!find_entry(table, address, &part))
        return 0;
    for (size_t i = 0; i < table.count; i++) {
        struct entry entry = entry_at(table, i);
        if (entry.description < part.description && entry.description > before.description)
            before = entry;
    }
    Dwarf_Op at_entry, in_part;
    bool is_part = before.start > part.start &&
                   read_frame_rule(binary, table.base + before.start, &at_entry) &&
                   read_frame_rule(binary, table.base + part.start, &in_part) &&
                   (at_entry.number != in_part.number || at_entry.number2 != in_part.number2);
    return is_part ? table.base + before.start : 0;
}
