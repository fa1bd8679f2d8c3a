#include "gather/values/entry_value.h"

#include "gather/values/die.h"

enum { BLOCK_DEPTH_LIMIT = 64, TAIL_CALL_LIMIT = 3 };

// DWARF 5 has renamed what were GNU's extensions.
static Dwarf_Attribute *either_attribute(Dwarf_Die *die, unsigned name, unsigned old_name,
                                         Dwarf_Attribute *attribute) {
    return dwarf_attr(die, name, attribute) ? attribute : dwarf_attr(die, old_name, attribute);
}

static bool find_origin(Dwarf_Die *die, unsigned name, Dwarf_Die *origin) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(either_attribute(die, name, DW_AT_abstract_origin, &attribute),
                             origin);
}

typedef bool call_test(Dwarf_Die *call, const void *context);

static bool find_call(Dwarf_Die *scope, call_test *test, const void *context, int depth,
                      Dwarf_Die *found) {
    Dwarf_Die die;
    DIE_CHILDREN (die, scope) {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) && test(&die, context)) {
            *found = die;
            return true;
        }
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            depth < BLOCK_DEPTH_LIMIT && find_call(&die, test, context, depth + 1, found))
            return true;
    }
    return false;
}

static bool returns_to(Dwarf_Die *call, const void *address) {
    Dwarf_Attribute attribute;
    Dwarf_Addr own;
    return dwarf_formaddr(either_attribute(call, DW_AT_call_return_pc, DW_AT_low_pc, &attribute),
                          &own) == 0 &&
           own == *(const uint64_t *)address;
}

// As the binary was linked; 0 if the DIE has no code. Of several ranges, the first is entered.
static uint64_t entry_of(Dwarf_Die *function) {
    Dwarf_Addr base, start, end;
    return dwarf_ranges(function, 0, &base, &start, &end) > 0 ? start : 0;
}

struct tail_search {
    uint64_t entry;
    int depth;
};

// Whether the call is a tail call that may lead back to the function with that entry.
static bool may_return_to_entry(Dwarf_Die *call, const void *context) {
    const struct tail_search *search = context;
    Dwarf_Die target, further;
    if (!die_flag(call, DW_AT_call_tail_call) && !die_flag(call, DW_AT_GNU_tail_call))
        return false;
    if (search->depth >= TAIL_CALL_LIMIT || !find_origin(call, DW_AT_call_origin, &target) ||
        !entry_of(&target) || entry_of(&target) == search->entry)
        return true;
    return find_call(&target, may_return_to_entry,
                     &(struct tail_search){search->entry, search->depth + 1}, 0, &further);
}

static bool calls_directly(const struct activation *caller, uint64_t target) {
    uint64_t address = caller->pc->address + 1 - arch_traits.call_size;
    const uint8_t *code = elf_module_bytes(caller->pc->binary, address, arch_traits.call_size);
    return code && arch_call_target(code, address + caller->bias) == target;
}

// A call into another binary goes through a stub, and is known by the name that it asks for.
static bool calls_by_name(Dwarf_Die *call, const char *symbol) {
    Dwarf_Die origin;
    Dwarf_Attribute attribute;
    if (!symbol || !find_origin(call, DW_AT_call_origin, &origin))
        return false;
    const char *linkage =
        dwarf_formstring(dwarf_attr_integrate(&origin, DW_AT_linkage_name, &attribute));
    return text_order(linkage ? linkage : dwarf_diename(&origin), symbol) == 0;
}

static enum absence evaluate_in(struct evaluation evaluation, Dwarf_Attribute *attribute,
                                struct operand *value) {
    struct expression expression;
    uint64_t number;
    enum absence absence = expression_of(attribute, evaluation.activation, &expression);
    if (absence)
        return absence;
    *value = (struct operand){0};
    if (expression.count == 1 && expression_names_register(expression.ops, &number))
        return activation_register(evaluation.activation, number, &value->bits, WORD_SIZE);
    return expression_run(expression, evaluation, value);
}

static bool calls_through_pointer(Dwarf_Die *call, struct evaluation in_caller, uint64_t target) {
    Dwarf_Attribute attribute;
    struct operand pointer;
    return evaluate_in(
               in_caller,
               either_attribute(call, DW_AT_call_target, DW_AT_GNU_call_site_target, &attribute),
               &pointer) == PRESENT &&
           pointer.bits == target;
}

static bool has_entered(Dwarf_Die *call, struct evaluation in_caller, struct activation *callee) {
    Dwarf_Die *function = activation_function(callee), tail_call;
    uint64_t entry = function ? entry_of(function) : 0;
    if (!entry ||
        find_call(function, may_return_to_entry, &(struct tail_search){entry, 0}, 0, &tail_call))
        return false;
    return calls_directly(in_caller.activation, entry + callee->bias) ||
           calls_by_name(call, elf_module_symbol(callee->pc->binary, entry)) ||
           calls_through_pointer(call, in_caller, entry + callee->bias);
}

static bool passes(Dwarf_Die *passed, struct parameter parameter) {
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    Dwarf_Op *ops;
    size_t count;
    uint64_t number;
    if (parameter.declaration)
        return find_origin(passed, DW_AT_call_parameter, &origin) &&
               origin.addr == parameter.declaration->addr;
    return dwarf_getlocation(dwarf_attr(passed, DW_AT_location, &attribute), &ops, &count) == 0 &&
           count == 1 && expression_names_register(ops, &number) && number == parameter.in_register;
}

enum absence entry_value(struct evaluation evaluation, struct parameter parameter,
                         struct operand *value) {
    struct activation *caller = evaluation.activation->caller;
    struct evaluation in_caller = {.activation = caller, .depth = evaluation.depth};
    Dwarf_Die *function = caller && !caller->interrupted ? activation_function(caller) : NULL;
    Dwarf_Die call, passed;
    Dwarf_Attribute attribute;
    if (!function ||
        !find_call(function, returns_to, &(uint64_t){caller->pc->address + 1}, 0, &call) ||
        !has_entered(&call, in_caller, evaluation.activation))
        return OPTIMIZED_OUT;
    DIE_CHILDREN (passed, &call)
        if (passes(&passed, parameter))
            return evaluate_in(
                in_caller,
                either_attribute(&passed, DW_AT_call_value, DW_AT_GNU_call_site_value, &attribute),
                value);
    return OPTIMIZED_OUT;
}
