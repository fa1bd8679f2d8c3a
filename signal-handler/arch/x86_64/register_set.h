// The registers of x86-64. Include signal-handler/arch/registers.h, not this file.
#pragma once

#include <stdint.h>
#include <ucontext.h>

// The general registers in DWARF's order, each with its names in struct user_regs_struct and in
// mcontext_t.
// clang-format off
#define EACH_REGISTER(X) \
    X(rax, RAX) X(rdx, RDX) X(rcx, RCX) X(rbx, RBX) X(rsi, RSI) X(rdi, RDI) X(rbp, RBP) \
    X(rsp, RSP) X(r8, R8) X(r9, R9) X(r10, R10) X(r11, R11) X(r12, R12) X(r13, R13) X(r14, R14) \
    X(r15, R15) X(rip, RIP)
// clang-format on

#define AS_NUMBER(field, name) REGISTER_##name,
enum { EACH_REGISTER(AS_NUMBER) REGISTER_COUNT };
#undef AS_NUMBER
enum { REGISTER_FP = REGISTER_RBP, REGISTER_SP = REGISTER_RSP, REGISTER_PC = REGISTER_RIP };

static inline int register_place(int number) {
#define AS_PLACE(field, name) REG_##name,
    static const int places[REGISTER_COUNT] = {EACH_REGISTER(AS_PLACE)};
#undef AS_PLACE
    return places[number];
}

static inline uint64_t context_register(const ucontext_t *context, int number) {
    return context->uc_mcontext.gregs[register_place(number)];
}

static inline void context_set_register(ucontext_t *context, int number, uint64_t value) {
    context->uc_mcontext.gregs[register_place(number)] = (greg_t)value;
}

// The code that a saved return address leads to.
static inline uint64_t code_address(uint64_t return_address) {
    return return_address;
}
