// Simple objects as Python's repr() shows them: None, bool, int, float and str.
#pragma once

#include "common/text.h"
#include "gather/python/reader.h"

enum { PYTHON_REPR_CHARACTERS = 200 }; // a longer str ends in ...

// Appends the object and returns true, or appends its type, as in "<list>", and returns false.
bool python_repr(struct python_reader *reader, uint64_t object, struct buffer *out);
