// A thread's registers, in DWARF's numbering. All here is async-signal-safe.
//
// The build puts one of the folders beside this file on the include path. Its register_set.h
// defines REGISTER_COUNT, REGISTER_PC, REGISTER_SP, REGISTER_FP, context_register(),
// context_set_register() and code_address().
#pragma once

#include <stdbool.h>

#include "register_set.h"

_Static_assert(REGISTER_COUNT < 64, "each register has a bit in `known`");
#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define ALL_REGISTERS (REGISTER_BIT(REGISTER_COUNT) - 1)

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known; // bit N stands for value[N]
};

static inline bool register_is_known(const struct registers *registers, uint64_t number) {
    return number < REGISTER_COUNT && registers->known & REGISTER_BIT(number);
}

static inline void register_set(struct registers *registers, int number, uint64_t value) {
    registers->value[number] = value;
    registers->known |= REGISTER_BIT(number);
}

static inline void register_forget(struct registers *registers, int number) {
    registers->known &= ~REGISTER_BIT(number);
}

static inline void registers_from_context(struct registers *registers, const ucontext_t *context) {
    for (int number = 0; number < REGISTER_COUNT; number++)
        registers->value[number] = context_register(context, number);
    registers->known = ALL_REGISTERS;
}

static inline void registers_to_context(const struct registers *registers, ucontext_t *context) {
    for (int number = 0; number < REGISTER_COUNT; number++)
        context_set_register(context, number, registers->value[number]);
}
