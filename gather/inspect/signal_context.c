#include "gather/inspect/signal_context.h"

#include "gather/arch/arch.h"

enum { CONTEXT_SIZE = offsetof(ucontext_t, uc_mcontext) + sizeof(mcontext_t) };

bool signal_context_read(const struct address_space *space, uint64_t address, ucontext_t *context) {
    return address && address_space_read(space, address, context, CONTEXT_SIZE) == CONTEXT_SIZE;
}

// Without vector registers it is some other copy, in the same order.
bool signal_context_holds(const ucontext_t *context, const struct registers *registers) {
    struct registers saved;
    registers_from_context(&saved, context);
    return memcmp(saved.value, registers->value, sizeof saved.value) == 0 &&
           arch_context_vectors(context, 0);
}

// Only those that overlap a copy of the program counter are compared.
uint64_t signal_context_find(const struct address_space *space, uint64_t start, size_t size,
                             const struct registers *registers, ucontext_t *context) {
    enum { WORD = sizeof(uint64_t) };
    AUTO_FREE uint8_t *stack = NEW(uint8_t, size + 1);
    size = address_space_read(space, start, stack, size);
    size_t at = -start % WORD;
    for (size_t pc = at; pc + WORD <= size; pc += WORD) {
        if (memcmp(stack + pc, &registers->value[REGISTER_PC], WORD) != 0)
            continue;
        at = pc > at + CONTEXT_SIZE ? pc - CONTEXT_SIZE : at;
        for (; at <= pc && at + CONTEXT_SIZE <= size; at += WORD) {
            memcpy(context, stack + at, CONTEXT_SIZE);
            if (signal_context_holds(context, registers))
                return start + at;
        }
    }
    return 0;
}
