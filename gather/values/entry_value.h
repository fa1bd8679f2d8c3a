// What a function was passed. Optimized code soon overwrites its arguments, but the DWARF of the
// call may say how the caller computed them.
#pragma once

#include "gather/values/expression.h"

struct parameter {
    uint64_t in_register;
    Dwarf_Die *declaration; // instead, for one that the compiler has removed
};

// Fails unless it is certain that the call in the caller's frame is the one that entered the
// function: a tail call in between would have passed other values.
enum absence entry_value(struct evaluation evaluation, struct parameter parameter,
                         struct operand *value);
