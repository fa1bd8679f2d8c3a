// Arithmetic on the values of DWARF's stack machine.
#pragma once

#include "gather/values/expression.h"

// Gives an operand the type that `type` describes, and keeps its bits. False if it has no room.
bool operand_set_type(struct operand *operand, Dwarf_Die *type);
// Gives `operand` the type of `like`, and keeps its value.
bool operand_convert(struct operand *operand, struct operand like);

// Both are false if the operation is of another kind, or has no result.
bool operand_apply_unary(uint8_t operation, struct operand *a);
bool operand_apply_binary(uint8_t operation, struct operand *a, struct operand b);

// The number in the low `bits` of a word.
static inline uint64_t extend_bits(uint64_t word, size_t bits, bool is_signed) {
    if (bits == 0 || bits >= 64)
        return word;
    uint64_t sign = UINT64_C(1) << (bits - 1);
    word &= 2 * sign - 1;
    return is_signed ? (word ^ sign) - sign : word;
}
