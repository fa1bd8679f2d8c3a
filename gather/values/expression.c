#include "gather/values/expression.h"

#include "gather/values/die.h"
#include "gather/values/entry_value.h"
#include "gather/values/object.h"
#include "gather/values/operand.h"

// Damaged DWARF may loop.
enum { STACK_DEPTH = 32, STEP_LIMIT = 1000, NESTING_LIMIT = 8 };

struct machine {
    struct expression expression;
    struct evaluation evaluation;
    const Dwarf_Op *op, *next;
    struct operand stack[STACK_DEPTH];
    size_t depth;
};

static struct operand *top(struct machine *machine) {
    return &machine->stack[machine->depth - 1];
}

static enum absence supported_if(bool condition) {
    return condition ? PRESENT : UNSUPPORTED;
}

enum absence expression_of(Dwarf_Attribute *attribute, const struct activation *activation,
                           struct expression *expression) {
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    int found =
        attribute ? dwarf_getlocation_addr(attribute, activation->pc->address, &ops, &count, 1) : 0;
    *expression = (struct expression){attribute, ops, count};
    return found < 0 ? UNSUPPORTED : found && count ? PRESENT : OPTIMIZED_OUT;
}

bool expression_names_register(const Dwarf_Op *op, uint64_t *number) {
    *number = op->atom == DW_OP_regx ? op->number : (uint64_t)op->atom - DW_OP_reg0;
    return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}

// The operations below find a new operand on the stack already, if their row says that they push.

static enum absence push_constant(struct machine *machine) {
    const Dwarf_Op *op = machine->op;
    top(machine)->bits = op->atom >= DW_OP_lit0 ? (uint64_t)op->atom - DW_OP_lit0 : op->number;
    return PRESENT;
}

static enum absence push_address(struct machine *machine) {
    Dwarf_Attribute indexed;
    Dwarf_Addr address = machine->op->number;
    if (machine->op->atom != DW_OP_addr &&
        (dwarf_getlocation_attr(machine->expression.attribute, machine->op, &indexed) != 0 ||
         dwarf_formaddr(&indexed, &address) != 0))
        return UNSUPPORTED;
    top(machine)->bits = address + machine->evaluation.activation->bias;
    return address ? PRESENT : OPTIMIZED_OUT; // the linker has dropped it
}

static enum absence push_register(struct machine *machine) {
    const Dwarf_Op *op = machine->op;
    bool is_extended = op->atom == DW_OP_bregx;
    enum absence absence = activation_register(
        machine->evaluation.activation, is_extended ? op->number : (uint64_t)op->atom - DW_OP_breg0,
        &top(machine)->bits, WORD_SIZE);
    top(machine)->bits += is_extended ? op->number2 : op->number;
    return absence;
}

static enum absence push_cfa(struct machine *machine) {
    top(machine)->bits = machine->evaluation.activation->cfa;
    return top(machine)->bits ? PRESENT : UNSAVED;
}

static enum absence push_object(struct machine *machine) {
    top(machine)->bits = machine->evaluation.object;
    return top(machine)->bits ? PRESENT : OPTIMIZED_OUT;
}

static enum absence push_frame_offset(struct machine *machine) {
    struct activation *activation = machine->evaluation.activation;
    Dwarf_Attribute attribute;
    struct expression base;
    uint64_t number;
    enum absence absence =
        expression_of(dwarf_attr(activation_function(activation), DW_AT_frame_base, &attribute),
                      activation, &base);
    if (absence)
        return absence;
    if (expression_names_register(base.ops, &number))
        absence = activation_register(activation, number, &top(machine)->bits, WORD_SIZE);
    else
        absence = expression_run(base, machine->evaluation, top(machine));
    top(machine)->bits += machine->op->number;
    return absence;
}

static bool take_type(const struct machine *machine, struct operand *operand) {
    Dwarf_Die type;
    return dwarf_getlocation_die(machine->expression.attribute, machine->op, &type) == 0 &&
           operand_set_type(operand, &type);
}

static enum absence push_typed_register(struct machine *machine) {
    enum absence absence = activation_register(machine->evaluation.activation, machine->op->number,
                                               &top(machine)->bits, WORD_SIZE);
    return absence ? absence : supported_if(take_type(machine, top(machine)));
}

static enum absence push_typed_constant(struct machine *machine) {
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (dwarf_getlocation_attr(machine->expression.attribute, machine->op, &attribute) != 0 ||
        dwarf_formblock(&attribute, &block) != 0 || block.length > WORD_SIZE)
        return UNSUPPORTED;
    memcpy(&top(machine)->bits, block.data, block.length);
    return supported_if(take_type(machine, top(machine)));
}

// What a register held when the function was entered.
static enum absence push_entry_value(struct machine *machine) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Die type;
    struct parameter parameter = {0};
    if (dwarf_getlocation_attr(machine->expression.attribute, machine->op, &attribute) != 0 ||
        dwarf_getlocation(&attribute, &ops, &count) != 0)
        return UNSUPPORTED;
    bool is_typed =
        count == 1 && (ops->atom == DW_OP_regval_type || ops->atom == DW_OP_GNU_regval_type);
    if (is_typed)
        parameter.in_register = ops->number;
    else if (count != 1 || !expression_names_register(ops, &parameter.in_register))
        return OPTIMIZED_OUT;
    enum absence absence = entry_value(machine->evaluation, parameter, top(machine));
    *top(machine) = (struct operand){.bits = top(machine)->bits};
    if (absence || !is_typed)
        return absence;
    return supported_if(dwarf_getlocation_die(&attribute, ops, &type) == 0 &&
                        operand_set_type(top(machine), &type));
}

// What would have been passed for a parameter that the compiler has removed.
static enum absence push_removed_parameter(struct machine *machine) {
    Dwarf_Die declaration;
    if (dwarf_getlocation_die(machine->expression.attribute, machine->op, &declaration) != 0)
        return UNSUPPORTED;
    return entry_value(machine->evaluation, (struct parameter){.declaration = &declaration},
                       top(machine));
}

static enum absence push_variable(struct machine *machine) {
    Dwarf_Die variable;
    if (dwarf_getlocation_die(machine->expression.attribute, machine->op, &variable) != 0)
        return UNSUPPORTED;
    return object_integer_of(&variable, machine->evaluation, &top(machine)->bits);
}

static enum absence push_copy(struct machine *machine) {
    const Dwarf_Op *op = machine->op;
    uint64_t index = op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over;
    if (index + 1 >= machine->depth)
        return UNSUPPORTED;
    *top(machine) = machine->stack[machine->depth - 2 - index];
    return PRESENT;
}

static enum absence drop(struct machine *machine) {
    machine->depth--;
    return PRESENT;
}

// The top operand goes under one or two others.
static enum absence rotate(struct machine *machine) {
    size_t others = machine->op->atom == DW_OP_rot ? 2 : 1;
    struct operand moved = *top(machine), *place = top(machine) - others;
    memmove(place + 1, place, others * sizeof *place);
    *place = moved;
    return PRESENT;
}

static enum absence dereference(struct machine *machine) {
    const Dwarf_Op *op = machine->op;
    uint64_t size = op->atom == DW_OP_deref ? WORD_SIZE : op->number, address = top(machine)->bits;
    bool is_typed = op->atom != DW_OP_deref && op->atom != DW_OP_deref_size;
    *top(machine) = (struct operand){0};
    if (size > WORD_SIZE)
        return UNSUPPORTED;
    if (activation_read(machine->evaluation.activation, address, &top(machine)->bits, size) != size)
        return UNREADABLE;
    return supported_if(!is_typed || take_type(machine, top(machine)));
}

static enum absence change_type(struct machine *machine) {
    const Dwarf_Op *op = machine->op;
    struct operand changed = {.bits = top(machine)->bits};
    if (op->number && !take_type(machine, &changed))
        return UNSUPPORTED;
    if (op->atom == DW_OP_convert || op->atom == DW_OP_GNU_convert)
        return supported_if(operand_convert(top(machine), changed));
    *top(machine) = changed;
    return PRESENT;
}

static enum absence add_constant(struct machine *machine) {
    struct operand constant = {.bits = machine->op->number};
    return supported_if(operand_apply_binary(DW_OP_plus, top(machine), constant));
}

static enum absence apply_unary(struct machine *machine) {
    return supported_if(operand_apply_unary(machine->op->atom, top(machine)));
}

static enum absence apply_binary(struct machine *machine) {
    struct operand second = machine->stack[--machine->depth];
    return supported_if(operand_apply_binary(machine->op->atom, top(machine), second));
}

// The distance is in bytes, from the end of the operation. It may lead past the last one.
static enum absence branch(struct machine *machine) {
    enum { BRANCH_SIZE = 3 };
    const struct expression *expression = &machine->expression;
    const Dwarf_Op *end = expression->ops + expression->count;
    uint64_t target = machine->op->offset + BRANCH_SIZE + (int16_t)machine->op->number;
    if (machine->op->atom == DW_OP_bra && !machine->stack[--machine->depth].bits)
        return PRESENT;
    for (machine->next = expression->ops; machine->next < end && machine->next->offset < target;)
        machine->next++;
    return supported_if(machine->next == end || machine->next->offset == target);
}

static enum absence do_nothing(struct machine *machine) {
    return PRESENT;
}

// The first row that covers an operation counts.
static const struct operation {
    uint8_t first, last;
    uint8_t operands; // that must be on the stack
    bool pushes;
    enum absence (*run)(struct machine *machine);
} operations[] = {
#define ONE(atom) atom, atom
    {DW_OP_const1u, DW_OP_consts, 0, true, push_constant},
    {DW_OP_lit0, DW_OP_lit31, 0, true, push_constant},
    {ONE(DW_OP_fbreg), 0, true, push_frame_offset},
    {ONE(DW_OP_call_frame_cfa), 0, true, push_cfa},
    {DW_OP_breg0, DW_OP_breg31, 0, true, push_register},
    {ONE(DW_OP_bregx), 0, true, push_register},
    {ONE(DW_OP_addr), 0, true, push_address},
    {ONE(DW_OP_addrx), 0, true, push_address},
    {ONE(DW_OP_GNU_addr_index), 0, true, push_address},
    {ONE(DW_OP_push_object_address), 0, true, push_object},
    {ONE(DW_OP_regval_type), 0, true, push_typed_register},
    {ONE(DW_OP_GNU_regval_type), 0, true, push_typed_register},
    {ONE(DW_OP_const_type), 0, true, push_typed_constant},
    {ONE(DW_OP_GNU_const_type), 0, true, push_typed_constant},
    {ONE(DW_OP_entry_value), 0, true, push_entry_value},
    {ONE(DW_OP_GNU_entry_value), 0, true, push_entry_value},
    {ONE(DW_OP_GNU_parameter_ref), 0, true, push_removed_parameter},
    {ONE(DW_OP_GNU_variable_value), 0, true, push_variable},
    {ONE(DW_OP_drop), 1, false, drop},
    {DW_OP_dup, DW_OP_pick, 1, true, push_copy},
    {ONE(DW_OP_swap), 2, false, rotate},
    {ONE(DW_OP_rot), 3, false, rotate},
    {ONE(DW_OP_deref), 1, false, dereference},
    {ONE(DW_OP_deref_size), 1, false, dereference},
    {ONE(DW_OP_deref_type), 1, false, dereference},
    {ONE(DW_OP_GNU_deref_type), 1, false, dereference},
    {DW_OP_convert, DW_OP_reinterpret, 1, false, change_type},
    {ONE(DW_OP_GNU_convert), 1, false, change_type},
    {ONE(DW_OP_GNU_reinterpret), 1, false, change_type},
    {ONE(DW_OP_plus_uconst), 1, false, add_constant},
    {ONE(DW_OP_abs), 1, false, apply_unary},
    {DW_OP_neg, DW_OP_not, 1, false, apply_unary},
    {ONE(DW_OP_bra), 1, false, branch},
    {ONE(DW_OP_skip), 0, false, branch},
    {DW_OP_and, DW_OP_ne, 2, false, apply_binary},
    {ONE(DW_OP_nop), 0, false, do_nothing},
    {ONE(DW_OP_stack_value), 1, false, do_nothing},
#undef ONE
};

static enum absence step(struct machine *machine) {
    machine->op = machine->next++;
    for (const struct operation *row = operations; row < operations + COUNT_OF(operations); row++) {
        if (machine->op->atom < row->first || machine->op->atom > row->last)
            continue;
        if (machine->depth < row->operands || machine->depth + row->pushes > STACK_DEPTH)
            return UNSUPPORTED;
        if (row->pushes)
            machine->stack[machine->depth++] = (struct operand){0};
        return row->run(machine);
    }
    return UNSUPPORTED;
}

enum absence expression_run(struct expression expression, struct evaluation evaluation,
                            struct operand *result) {
    if (++evaluation.depth > NESTING_LIMIT)
        return OPTIMIZED_OUT;
    struct machine machine = {expression, evaluation, .next = expression.ops};
    for (int steps = 0; machine.next < expression.ops + expression.count; steps++) {
        enum absence absence = steps < STEP_LIMIT ? step(&machine) : UNSUPPORTED;
        if (absence)
            return absence;
    }
    if (!machine.depth)
        return UNSUPPORTED;
    *result = *top(&machine);
    return PRESENT;
}
