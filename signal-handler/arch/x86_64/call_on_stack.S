// void call_on_stack(void (*function)(void), void *top), for x86-64.
// The frame pointer leads debuggers back to the caller's stack.
#include <cet.h>

    .text
    .globl call_on_stack
    .hidden call_on_stack
    .type call_on_stack, @function
call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    mov %rsi, %rsp
    call *%rdi
    leave
    .cfi_def_cfa rsp, 8
    ret
    .cfi_endproc
    .size call_on_stack, . - call_on_stack

    .section .note.GNU-stack, "", @progbits
