// The registers of aarch64. Include signal-handler/arch/registers.h, not this file.
#pragma once

#include <stdint.h>
#include <ucontext.h>

// After x0 to x30 come these two, in DWARF's order as in the kernel's.
enum { REGISTER_FP = 29, REGISTER_LR, REGISTER_SP, REGISTER_PC, REGISTER_COUNT };

static inline uint64_t context_register(const ucontext_t *context, int number) {
    const mcontext_t *saved = &context->uc_mcontext;
    return number == REGISTER_PC   ? saved->pc
           : number == REGISTER_SP ? saved->sp
                                   : saved->regs[number];
}

static inline void context_set_register(ucontext_t *context, int number, uint64_t value) {
    mcontext_t *saved = &context->uc_mcontext;
    *(number == REGISTER_PC   ? &saved->pc
      : number == REGISTER_SP ? &saved->sp
                              : &saved->regs[number]) = value;
}

// Takes the bits of pointer authentication out of a word, as this machine has them.
static inline uint64_t without_signature(uint64_t word) {
    register uint64_t link __asm__("x30") = word;
    __asm__("hint 7" : "+r"(link)); // XPACLRI
    return link;
}

// The code that a saved return address leads to. A core may have been signed on a machine other
// than this one, but Linux maps nothing above 48 bits unless it is asked to.
static inline uint64_t code_address(uint64_t return_address) {
    return without_signature(return_address) & (UINT64_MAX >> 16);
}
