// The items of a dict whose keys are names, such as a module's globals.
#pragma once

#include "gather/python/reader.h"

struct python_dict_cursor {
    uint64_t key, value; // of the current item
    // The rest is private.
    uint64_t next_key, left, stride;
};

// The dict of an instance may share its keys with others, and then seems empty.
struct python_dict_cursor python_dict_start(struct python_reader *reader, uint64_t dict);
// Moves to the next item whose key is a str, in the order of insertion.
bool python_dict_next(struct python_reader *reader, struct python_dict_cursor *cursor);

// 0 if there is no such key.
uint64_t python_dict_find(struct python_reader *reader, uint64_t dict, const char *name);
