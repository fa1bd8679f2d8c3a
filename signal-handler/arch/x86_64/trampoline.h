// The x86-64 code of libatp's trampolines, as strings for __asm__. A trampoline passes a call on
// without knowing its arguments. Its `record` is a variable whose first word is its target.
#pragma once

// Defines a global function.
#define ASM_FUNCTION(name, code) \
    __asm__(".pushsection .text\n.globl " name "\n.type " name ", @function\n.p2align 4\n" name \
            ":\n.cfi_startproc\nendbr64\n" code ".cfi_endproc\n.size " name ", . - " name \
            "\n.popsection");

// Jumps to the record's target, with the record's address in r11.
#define ASM_JUMP_THROUGH(record) "lea " record "(%rip), %r11\njmp *(%r11)\n"

// Stores the return address in the first word of an initial-exec thread-local variable.
#define ASM_STORE_RETURN_ADDRESS(variable) \
    "mov " variable "@gottpoff(%rip), %r11\nmov (%rsp), %r10\nmov %r10, %fs:(%r11)\n"

#define ASM_PUSH(name) "push %" #name "\n.cfi_adjust_cfa_offset 8\n"
#define ASM_POP(name) "pop %" #name "\n.cfi_adjust_cfa_offset -8\n"

// As the target of a record: calls resolver(record, return address) and jumps to its result. Keeps
// the integer arguments only.
// clang-format off
#define ASM_RESOLVE_AND_JUMP(resolver) \
    ASM_PUSH(rdi) ASM_PUSH(rsi) ASM_PUSH(rdx) ASM_PUSH(rcx) ASM_PUSH(r8) ASM_PUSH(r9) \
    ASM_PUSH(rax) \
    "mov %r11, %rdi\n" \
    "mov 56(%rsp), %rsi\n" \
    "call " resolver "\n" \
    "mov %rax, %r11\n" \
    ASM_POP(rax) \
    ASM_POP(r9) ASM_POP(r8) ASM_POP(rcx) ASM_POP(rdx) ASM_POP(rsi) ASM_POP(rdi) \
    "jmp *%r11\n"
// clang-format on
