// void call_on_stack(void (*function)(void), void *top), for aarch64.
// The frame pointer leads unwinders back to the caller's stack.
#include "branch_protection.h"

    .text
    .p2align 2
    .globl call_on_stack
    .hidden call_on_stack
    .type call_on_stack, %function
call_on_stack:
    .cfi_startproc
    SIGN_RETURN_ADDRESS
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x1
    blr x0
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    CHECK_RETURN_ADDRESS
    ret
    .cfi_endproc
    .size call_on_stack, . - call_on_stack

    BRANCH_PROTECTION_NOTE
    .section .note.GNU-stack, "", %progbits
