#include "gather/inspect/frame_cursor.h"

#include <dwarf.h>
#include <string.h>

#include "gather/arch/arch.h"
#include "gather/inspect/leaf_caller.h"
#include "gather/symbols/function_table.h"

// Stands for the program counter of a frame of which only the record is known. No code is there.
enum { UNKNOWN_CALLER = 2 };

void cursor_start(struct frame_cursor *cursor, struct address_space *space,
                  const struct registers *registers, const struct stack_copy *copy,
                  bool may_guess) {
    memset(cursor, 0, offsetof(struct frame_cursor, window));
    cursor->registers = *registers;
    cursor->interrupted = true;
    cursor->space = space;
    cursor->copy = copy;
    cursor->may_guess = may_guess;
}

static bool read_from(const struct stack_copy *copy, uint64_t address, uint64_t *word) {
    if (!copy || copy->size < WORD_SIZE || address - copy->start > copy->size - WORD_SIZE)
        return false;
    memcpy(word, copy->bytes + (address - copy->start), WORD_SIZE);
    return true;
}

static bool read_from_window(struct frame_cursor *cursor, uint64_t address, uint64_t *word) {
    struct stack_copy window = {cursor->window_start, cursor->window_size, cursor->window};
    return read_from(&window, address, word);
}

bool cursor_read_word(struct frame_cursor *cursor, uint64_t address, uint64_t *word) {
    if (read_from(cursor->copy, address, word) || read_from_window(cursor, address, word))
        return true;
    cursor->window_start = address;
    cursor->window_size = address_space_read(cursor->space, address, cursor->window, CURSOR_WINDOW);
    return read_from_window(cursor, address, word);
}

static bool read_register(const struct frame_cursor *cursor, uint64_t number, uint64_t offset,
                          uint64_t *value) {
    if (register_is_known(&cursor->registers, number))
        *value = cursor->registers.value[number];
    else if (!arch_constant_register(number, value))
        return false;
    *value += offset;
    return true;
}

static bool apply_operator(uint8_t operation, uint64_t *a, uint64_t b) {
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

static bool push_operand(const struct frame_cursor *cursor, const Dwarf_Op *op, uint64_t *value) {
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return read_register(cursor, op->atom - DW_OP_breg0, op->number, value);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return read_register(cursor, op->number, op->atom == DW_OP_bregx ? op->number2 : 0, value);
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return *value = op->atom - DW_OP_lit0, true;
    *value = op->atom == DW_OP_call_frame_cfa ? cursor->last_cfa : op->number;
    return op->atom == DW_OP_call_frame_cfa ||
           (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

// Evaluates the operations that compilers and glibc put in unwind tables: those for signal
// frames, PLT entries and realigned stacks.
static bool evaluate(struct frame_cursor *cursor, const Dwarf_Op *ops, size_t count,
                     uint64_t *result) {
    uint64_t stack[16] = {0};
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count && depth < COUNT_OF(stack); op++) {
        if (depth && op->atom == DW_OP_plus_uconst)
            stack[depth - 1] += op->number;
        else if (depth && op->atom == DW_OP_deref) {
            if (!cursor_read_word(cursor, stack[depth - 1], &stack[depth - 1]))
                return false;
        } else if (depth &&
                   (op->atom == DW_OP_drop ||
                    (depth > 1 && apply_operator(op->atom, &stack[depth - 2], stack[depth - 1]))))
            depth--;
        else if (op->atom != DW_OP_stack_value && !push_operand(cursor, op, &stack[depth++]))
            return false;
    }
    *result = depth ? stack[depth - 1] : 0;
    return depth > 0;
}

static bool evaluate_cfa(struct frame_cursor *cursor, Dwarf_Frame *rules) {
    Dwarf_Op *ops;
    size_t count;
    return dwarf_frame_cfa(rules, &ops, &count) == 0 &&
           evaluate(cursor, ops, count, &cursor->last_cfa);
}

// Start-up code marks itself by leaving its return address undefined. libdw gives no operations for
// that, and not even a place for them if a register keeps its value, as a link register may.
static bool is_outermost(Dwarf_Frame *rules) {
    Dwarf_Op room[3], *ops;
    size_t count;
    return dwarf_frame_register(rules, arch_traits.return_register, room, &ops, &count) == 0 &&
           count == 0 && (ops || !arch_has_link_register());
}

static void restore_register(struct frame_cursor *cursor, Dwarf_Frame *rules, int number,
                             struct registers *caller) {
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(rules, number, room, &ops, &count) != 0 || count == 0)
        return;
    uint64_t value;
    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx;
    if (evaluate(cursor, ops, count, &value) &&
        (is_value || cursor_read_word(cursor, value, &value)))
        register_set(caller, number, value);
    else
        register_forget(caller, number);
}

static enum step_result step_by_rules(struct frame_cursor *cursor, Dwarf_Frame *rules) {
    if (is_outermost(rules))
        return STEP_OUTERMOST;
    if (!evaluate_cfa(cursor, rules))
        return STEP_STUCK;
    struct registers caller = cursor->registers;
    uint64_t kept = arch_traits.preserved_registers | REGISTER_BIT(arch_traits.return_register);
    caller.known &= kept;
    register_set(&caller, REGISTER_SP, cursor->last_cfa);
    // Asking for a rule takes most of a step, and of aarch64's many registers few can have one.
    uint64_t wanted = arch_has_link_register() ? kept | REGISTER_BIT(REGISTER_SP) : ALL_REGISTERS;
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (wanted & REGISTER_BIT(number))
            restore_register(cursor, rules, number, &caller);
    if (!register_is_known(&caller, arch_traits.return_register))
        return STEP_STUCK;
    register_forget(&caller, arch_traits.return_register);
    register_set(&caller, REGISTER_PC, code_address(caller.value[arch_traits.return_register]));
    cursor->registers = caller;
    return STEP_DONE;
}

static bool step_out_of_signal(struct frame_cursor *cursor) {
    uint64_t start = arch_signal_context(cursor_sp(cursor));
    union {
        ucontext_t context;
        uint64_t words[sizeof(ucontext_t) / WORD_SIZE];
    } saved;
    for (size_t i = 0; i < COUNT_OF(saved.words); i++)
        if (!cursor_read_word(cursor, start + i * WORD_SIZE, &saved.words[i]))
            return false;
    registers_from_context(&cursor->registers, &saved.context);
    cursor->interrupted = true;
    return true;
}

// With a link register, a step without rules gives only a lower bound for the caller's stack
// pointer. The caller's own rules say how far that is from its frame pointer.
static void correct_stack_pointer(struct frame_cursor *cursor) {
    struct pc_info *pc = address_space_pc(cursor->space, cursor_pc(cursor) - 1);
    int64_t frame_size, offset;
    if (!pc || !register_is_known(&cursor->registers, REGISTER_FP) ||
        !pc_frame_size(pc, &frame_size) ||
        pc_saved_register(pc, REGISTER_FP, &offset) != SAVED_IN_FRAME)
        return;
    uint64_t start = function_table_start(pc->binary, pc->address), size = pc->address - start;
    uint64_t sp = cursor->registers.value[REGISTER_FP] - offset - frame_size;
    const uint8_t *code = start ? elf_module_bytes(pc->binary, start, size) : NULL;
    if (code && arch_sets_frame_pointer(code, size))
        cursor->registers.value[REGISTER_SP] = MAX(cursor_sp(cursor), sp);
}

// Without rules, a step counts only if it leads to code.
static bool step_to(struct frame_cursor *cursor, const struct registers *caller) {
    const struct mapping *code = address_space_mapping(cursor->space, caller->value[REGISTER_PC]);
    if (!code || !code->executable)
        return false;
    cursor->registers = *caller;
    if (arch_has_link_register())
        correct_stack_pointer(cursor);
    return true;
}

static const char *symbol_at(struct address_space *space, uint64_t address) {
    const struct pc_info *pc = address_space_pc(space, address);
    return pc ? elf_module_symbol(pc->binary, pc->address) : NULL;
}

// A function has set up its frame if it has saved the link register there, or has made a call.
static bool has_frame(struct frame_cursor *cursor, uint64_t link) {
    uint64_t saved;
    if (!arch_has_link_register() || !register_is_known(&cursor->registers, REGISTER_FP) ||
        !address_space_mapping(cursor->space, cursor_pc(cursor)))
        return false;
    const char *function = symbol_at(cursor->space, cursor_pc(cursor));
    return (function && function == symbol_at(cursor->space, link - 1)) ||
           (cursor_read_word(cursor, cursor->registers.value[REGISTER_FP] + WORD_SIZE, &saved) &&
            code_address(saved) == link);
}

// After a call through a bad pointer, or in a stub without tables, no frame has been set up.
static bool step_from_entry(struct frame_cursor *cursor) {
    struct registers caller = cursor->registers;
    uint64_t top;
    if (!cursor_read_word(cursor, cursor_sp(cursor), &top))
        return false;
    arch_return_from_entry(&caller, top);
    return !has_frame(cursor, caller.value[REGISTER_PC]) && step_to(cursor, &caller);
}

// A frame pointer points to the caller's frame pointer, which the return address follows.
static bool step_by_frame_pointer(struct frame_cursor *cursor) {
    struct registers caller = cursor->registers;
    uint64_t frame = caller.value[REGISTER_FP], return_slot = frame + WORD_SIZE, saved;
    if (!register_is_known(&caller, REGISTER_FP) || frame < cursor_sp(cursor) ||
        !cursor_read_word(cursor, frame, &caller.value[REGISTER_FP]) ||
        !cursor_read_word(cursor, return_slot, &saved))
        return false;
    register_forget(&caller, arch_traits.return_register);
    register_set(&caller, REGISTER_PC, code_address(saved));
    caller.value[REGISTER_SP] = return_slot + WORD_SIZE;
    return step_to(cursor, &caller);
}

static bool follows_call_to(struct address_space *space, uint64_t return_address,
                            const struct elf_module *binary, uint64_t function) {
    const struct pc_info *call = address_space_pc(space, return_address - arch_traits.call_size);
    if (!call || call->binary != binary)
        return false;
    const uint8_t *code = elf_module_bytes(binary, call->address, arch_traits.call_size);
    return code && function && arch_call_target(code, call->address) == function;
}

// A thread that was read without being stopped has no known frame pointer. It lies just under
// the return address, which is recognised by the call to this very function in front of it.
static bool guess_frame_pointer(struct frame_cursor *cursor, const struct pc_info *pc) {
    enum { SEARCHED = 1 << 20 };
    if (!cursor->may_guess || register_is_known(&cursor->registers, REGISTER_FP))
        return false;
    uint64_t function = function_table_start(pc->binary, pc->address);
    uint64_t sp = cursor_sp(cursor), word;
    for (uint64_t slot = sp; slot < sp + SEARCHED && cursor_read_word(cursor, slot, &word);
         slot += WORD_SIZE)
        if (follows_call_to(cursor->space, code_address(word), pc->binary, function)) {
            register_set(&cursor->registers, REGISTER_FP, slot - WORD_SIZE);
            return true;
        }
    return false;
}

// Nor is its link register known, which matters only if the innermost function has not saved it.
static bool guess_link_register(struct frame_cursor *cursor, struct pc_info *pc) {
    int64_t offset;
    if (!cursor->may_guess || cursor->level > 0 ||
        register_is_known(&cursor->registers, arch_traits.return_register) ||
        pc_saved_register(pc, arch_traits.return_register, &offset) != NOT_SAVED ||
        !evaluate_cfa(cursor, pc_rules(pc)))
        return false;
    struct leaf_caller caller = leaf_caller_find(cursor, cursor->last_cfa);
    if (!caller.frame)
        return false;
    register_set(&cursor->registers, arch_traits.return_register,
                 caller.return_address ?: UNKNOWN_CALLER);
    register_set(&cursor->registers, REGISTER_FP, caller.frame);
    return true;
}

// A return address may lie past the end of the function that made the call.
static uint64_t lookup_address(const struct frame_cursor *cursor) {
    return cursor_pc(cursor) - !cursor->interrupted;
}

bool cursor_cfa(struct frame_cursor *cursor, uint64_t *cfa) {
    struct pc_info *pc = address_space_pc(cursor->space, lookup_address(cursor));
    Dwarf_Frame *rules = pc ? pc_rules(pc) : NULL;
    if (!rules)
        return false;
    bool known = evaluate_cfa(cursor, rules) ||
                 (guess_frame_pointer(cursor, pc) && evaluate_cfa(cursor, rules));
    *cfa = known ? cursor->last_cfa : 0;
    return known;
}

static bool step_without_rules(struct frame_cursor *cursor, uint64_t address) {
    bool may_be_at_entry = cursor->interrupted;
    cursor->interrupted = false;
    if (may_be_at_entry && step_from_entry(cursor))
        return true;
    bool is_code = address_space_mapping(cursor->space, address);
    return (is_code || cursor_pc(cursor) == UNKNOWN_CALLER) && step_by_frame_pointer(cursor);
}

static enum step_result step_to_caller(struct frame_cursor *cursor) {
    uint64_t address = lookup_address(cursor);
    struct pc_info *pc = address_space_pc(cursor->space, address);
    Dwarf_Frame *rules = pc ? pc_rules(pc) : NULL;
    if (pc && pc_returns_from_signal(pc))
        return step_out_of_signal(cursor) ? STEP_DONE : STEP_STUCK;
    if (!rules)
        return step_without_rules(cursor, address) ? STEP_DONE : STEP_STUCK;
    dwarf_frame_info(rules, NULL, NULL, &cursor->interrupted); // true under a signal frame
    enum step_result result = step_by_rules(cursor, rules);
    if (result == STEP_STUCK &&
        (guess_link_register(cursor, pc) || guess_frame_pointer(cursor, pc)))
        result = step_by_rules(cursor, rules);
    return result;
}

enum step_result cursor_step(struct frame_cursor *cursor) {
    // Every step goes up the stack, though an interrupted function may have used none of it.
    uint64_t lowest_sp = cursor_sp(cursor) + !cursor->interrupted;
    enum step_result result = step_to_caller(cursor);
    cursor->level++;
    if (result != STEP_DONE || cursor->interrupted) // a signal frame may lead to another stack
        return result;
    if (cursor_sp(cursor) < lowest_sp)
        return STEP_STUCK;
    return cursor_pc(cursor) ? STEP_DONE : STEP_OUTERMOST;
}
