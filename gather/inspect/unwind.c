#include "gather/inspect/unwind.h"

#include <dwarf.h>
#include <string.h>

enum { WINDOW = 16 << 10 };

struct walk {
    struct address_space *space;
    const struct stack_copy *copy;
    struct stack_copy window; // the last piece read from the live process
    struct registers registers;
    uint64_t cfa;
};

static bool read_from(const struct stack_copy *copy, uint64_t address, uint64_t *word) {
    if (!copy || copy->size < sizeof *word || address - copy->start > copy->size - sizeof *word)
        return false;
    memcpy(word, copy->bytes + (address - copy->start), sizeof *word);
    return true;
}

static bool read_word(struct walk *walk, uint64_t address, uint64_t *word) {
    if (read_from(walk->copy, address, word) || read_from(&walk->window, address, word))
        return true;
    walk->window.start = address;
    walk->window.size = process_read(walk->space->pid, address, walk->window.bytes, WINDOW);
    return read_from(&walk->window, address, word);
}

static bool read_register(const struct walk *walk, uint64_t number, uint64_t offset,
                          uint64_t *value) {
    if (number >= REGISTER_COUNT || !(walk->registers.known & 1U << number))
        return false;
    *value = walk->registers.value[number] + offset;
    return true;
}

static bool apply_binary(uint8_t operation, uint64_t *a, uint64_t b) {
    switch (operation) {
    case DW_OP_plus:
        return *a += b, true;
    case DW_OP_minus:
        return *a -= b, true;
    case DW_OP_mul:
        return *a *= b, true;
    case DW_OP_and:
        return *a &= b, true;
    case DW_OP_shl:
        return *a <<= b & 63, true;
    case DW_OP_ge:
        return *a = (int64_t)*a >= (int64_t)b, true;
    default:
        return false;
    }
}

static bool push_operand(const struct walk *walk, const Dwarf_Op *op, uint64_t *value) {
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return read_register(walk, op->atom - DW_OP_breg0, op->number, value);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return read_register(walk, op->number, op->atom == DW_OP_bregx ? op->number2 : 0, value);
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return *value = op->atom - DW_OP_lit0, true;
    *value = op->atom == DW_OP_call_frame_cfa ? walk->cfa : op->number;
    return op->atom == DW_OP_call_frame_cfa ||
           (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

// Evaluates the operations that compilers and glibc put in unwind tables: those for signal
// frames, PLT entries and realigned stacks.
static bool evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t *result) {
    uint64_t stack[16] = {0};
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count && depth < COUNT_OF(stack); op++) {
        if (depth && op->atom == DW_OP_plus_uconst)
            stack[depth - 1] += op->number;
        else if (depth && op->atom == DW_OP_deref) {
            if (!read_word(walk, stack[depth - 1], &stack[depth - 1]))
                return false;
        } else if (depth &&
                   (op->atom == DW_OP_drop ||
                    (depth > 1 && apply_binary(op->atom, &stack[depth - 2], stack[depth - 1]))))
            depth--;
        else if (op->atom != DW_OP_stack_value && !push_operand(walk, op, &stack[depth++]))
            return false;
    }
    *result = depth ? stack[depth - 1] : 0;
    return depth > 0;
}

enum outcome { STEPPED, OUTERMOST, STUCK };

static enum outcome step_by_rules(struct walk *walk, Dwarf_Frame *rules) {
    static const uint32_t preserved = 1 << 3 | 1 << REGISTER_FP | 0xf << 12;
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(rules, REGISTER_PC, room, &ops, &count) == 0 && count == 0)
        return OUTERMOST;
    if (dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(walk, ops, count, &walk->cfa))
        return STUCK;
    struct registers caller = walk->registers;
    caller.known &= preserved;
    caller.value[REGISTER_SP] = walk->cfa;
    caller.known |= 1 << REGISTER_SP;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (dwarf_frame_register(rules, number, room, &ops, &count) != 0 || count == 0)
            continue;
        uint64_t *value = &caller.value[number];
        bool is_value =
            ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx;
        bool known =
            evaluate(walk, ops, count, value) && (is_value || read_word(walk, *value, value));
        caller.known = (caller.known & ~(1U << number)) | (uint32_t)known << number;
    }
    walk->registers = caller;
    return caller.known & 1 << REGISTER_PC ? STEPPED : STUCK;
}

// Steps to the caller whose return address is stored at `place`, if that is code.
static enum outcome step_through(struct walk *walk, uint64_t place) {
    uint64_t pc;
    const struct mapping *code =
        read_word(walk, place, &pc) ? address_space_mapping(walk->space, pc) : NULL;
    if (!code || !code->executable)
        return STUCK;
    walk->registers.value[REGISTER_PC] = pc;
    walk->registers.value[REGISTER_SP] = place + sizeof pc;
    return STEPPED;
}

static enum outcome step_by_frame_pointer(struct walk *walk) {
    uint64_t *value = walk->registers.value, frame = value[REGISTER_FP];
    if (!(walk->registers.known & 1 << REGISTER_FP) || frame < value[REGISTER_SP] ||
        !read_word(walk, frame, &value[REGISTER_FP]))
        return STUCK;
    return step_through(walk, frame + sizeof frame);
}

// A thread that was read without being stopped has no known frame pointer. It lies just under
// the return address, which is recognised by the call to this very function in front of it.
static bool guess_frame_pointer(struct walk *walk, const struct site *site) {
    enum { CALL = 0xe8, CALL_SIZE = 5, SEARCHED = 1 << 20 };
    uint64_t start = elf_module_function_start(site->binary, site->address), word;
    uint64_t sp = walk->registers.value[REGISTER_SP];
    for (uint64_t place = sp; place < sp + SEARCHED && read_word(walk, place, &word); place += 8) {
        const struct site *caller = address_space_site(walk->space, word - CALL_SIZE);
        const uint8_t *code = caller && caller->binary == site->binary
                                  ? elf_module_bytes(caller->binary, caller->address, CALL_SIZE)
                                  : NULL;
        int32_t distance;
        if (!code || code[0] != CALL)
            continue;
        memcpy(&distance, code + 1, sizeof distance);
        if (caller->address + CALL_SIZE + distance == start) {
            walk->registers.value[REGISTER_FP] = place - 8;
            walk->registers.known |= 1 << REGISTER_FP;
            return true;
        }
    }
    return false;
}

static enum outcome step(struct walk *walk, bool *exact, bool guess) {
    uint64_t pc = walk->registers.value[REGISTER_PC] - !*exact;
    struct site *site = address_space_site(walk->space, pc);
    Dwarf_Frame *rules = site ? site_rules(site) : NULL;
    bool was_exact = *exact;
    *exact = false;
    if (!rules) {
        // After a call through a bad pointer, or in a stub without tables, the return address is
        // still on top of the stack.
        if (was_exact && step_through(walk, walk->registers.value[REGISTER_SP]) == STEPPED)
            return STEPPED;
        return site || address_space_mapping(walk->space, pc) ? step_by_frame_pointer(walk) : STUCK;
    }
    dwarf_frame_info(rules, NULL, NULL, exact); // a signal frame's caller was interrupted
    enum outcome outcome = step_by_rules(walk, rules);
    if (outcome == STUCK && guess && !(walk->registers.known & 1 << REGISTER_FP) &&
        guess_frame_pointer(walk, site))
        outcome = step_by_rules(walk, rules);
    return outcome;
}

void unwind_stack(struct address_space *space, struct registers registers,
                  const struct stack_copy *copy, bool guess, struct trace *trace) {
    uint8_t window[WINDOW];
    struct walk walk = {space, copy, {.bytes = window}, registers, 0};
    const uint64_t *value = walk.registers.value;
    enum outcome outcome = STEPPED;
    trace->depth = 0;
    for (bool exact = true; outcome == STEPPED && trace->depth < TRACE_DEPTH_LIMIT;) {
        uint64_t sp = value[REGISTER_SP];
        trace_add(trace, value[REGISTER_PC], exact, sp);
        outcome = step(&walk, &exact, guess);
        // Only a signal frame leads to another stack, and every other step goes up.
        if (outcome == STEPPED && !exact && value[REGISTER_SP] < sp + (trace->depth > 1))
            outcome = STUCK;
        if (outcome == STEPPED && !exact && value[REGISTER_PC] == 0)
            outcome = OUTERMOST;
    }
    trace->complete = outcome == OUTERMOST;
}
