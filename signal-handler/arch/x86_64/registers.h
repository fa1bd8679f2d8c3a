// A thread's registers, in DWARF's numbering. This is the only processor that ATP knows.
#pragma once

#include <stdint.h>
#include <ucontext.h>

#ifndef __x86_64__
#error "ATP supports only x86-64"
#endif

enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };
enum { ALL_REGISTERS = (1 << REGISTER_COUNT) - 1 };

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known; // bit N stands for value[N]
};

// Async-signal-safe.
static inline void registers_from_context(struct registers *registers, const ucontext_t *context) {
    static const int places[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                               REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                               REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers->value[i] = context->uc_mcontext.gregs[places[i]];
    registers->known = ALL_REGISTERS;
}
