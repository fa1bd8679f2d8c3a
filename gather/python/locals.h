// The variables of a Python frame.
#pragma once

#include "gather/python/stack.h"

struct python_variable {
    const char *name; // interned
    char *value;      // as from python_repr()
    bool is_argument;
};
typedef ARRAY(struct python_variable) python_variable_list;

// Those that have a value, in the order of their definition. For a module's own code they are its
// globals of simple types. The thread may be running, so a value counts only if two readings agree.
python_variable_list python_locals(struct python_reader *reader, const struct python_frame *frame);
void python_variables_release(python_variable_list *variables);
