// Where a binary's functions start, which its unwind tables tell even when it is stripped.
#pragma once

#include "gather/symbols/elf_module.h"

// The start of the function around an address. 0 if unknown.
uint64_t function_table_start(struct elf_module *binary, uint64_t address);
// GCC moves the unlikely paths of a function, such as those to its errors, into a part that no
// exported symbol covers. If the address is in such a part, the start of the function; else 0.
uint64_t function_table_hot_start(struct elf_module *binary, uint64_t address);
