// DWARF's stack machine, which says where a variable is or computes what it would be.
#pragma once

#include "gather/values/activation.h"

// A value on the machine's stack. Starts as {bits} for an address or a plain number.
struct operand {
    uint64_t bits;
    enum operand_type { OPERAND_GENERIC, OPERAND_SIGNED, OPERAND_UNSIGNED, OPERAND_FLOAT } type;
    size_t size; // in bytes, unless it is generic
};

struct expression {
    Dwarf_Attribute *attribute; // that the operations are of
    const Dwarf_Op *ops;
    size_t count;
};

struct evaluation {
    struct activation *activation;
    uint64_t object; // the address of what a type's expression describes, or 0
    int depth;       // of expressions that need others
};

// Fails unless the attribute has an expression for the activation's address.
enum absence expression_of(Dwarf_Attribute *attribute, const struct activation *activation,
                           struct expression *expression);
// Runs operations that yield one value.
enum absence expression_run(struct expression expression, struct evaluation evaluation,
                            struct operand *result);

// Whether the operation says that a value is in a register, and in which.
bool expression_names_register(const Dwarf_Op *op, uint64_t *number);
