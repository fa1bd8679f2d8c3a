// signal_entry() of signal_entry.h, for x86-64. Calls and returns stay paired, as a shadow stack
// demands.
#include <cet.h>

    .text
    .globl signal_entry
    .hidden signal_entry
    .type signal_entry, @function
signal_entry:
    .cfi_startproc
    _CET_ENDBR
    mov %rsp, %rcx
    push %rdi
    .cfi_adjust_cfa_offset 8
    push %rsi
    .cfi_adjust_cfa_offset 8
    push %rdx
    .cfi_adjust_cfa_offset 8
    call handler_place_frame
    pop %rdx
    .cfi_adjust_cfa_offset -8
    pop %rsi
    .cfi_adjust_cfa_offset -8
    pop %rdi
    .cfi_adjust_cfa_offset -8
    mov %rax, %rcx
    test $1, %al
    jnz 1f
    add %rax, %rsi
    add %rax, %rdx
    add %rax, %rsp
1:  jmp handler_on_signal
    .cfi_endproc
    .size signal_entry, . - signal_entry

    .section .note.GNU-stack, "", @progbits
