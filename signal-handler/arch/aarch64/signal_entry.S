// signal_entry() of signal_entry.h, for aarch64. A return address is signed together with the stack
// pointer, so it is checked before that moves.
#include "branch_protection.h"

    .text
    .p2align 2
    .globl signal_entry
    .hidden signal_entry
    .type signal_entry, %function
signal_entry:
    .cfi_startproc
    BTI_C
    SIGN_RETURN_ADDRESS
    mov x3, sp
    stp x29, x30, [sp, -48]!
    .cfi_def_cfa_offset 48
    .cfi_offset x29, -48
    .cfi_offset x30, -40
    mov x29, sp
    stp x0, x1, [sp, 16]
    str x2, [sp, 32]
    bl handler_place_frame
    mov x3, x0
    ldp x0, x1, [sp, 16]
    ldr x2, [sp, 32]
    ldp x29, x30, [sp], 48
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    CHECK_RETURN_ADDRESS
    tbnz x3, 0, 1f
    add x1, x1, x3
    add x2, x2, x3
    add x29, x29, x3 // the signal's frame ends with a frame record
    add sp, sp, x3
1:  b handler_on_signal
    .cfi_endproc
    .size signal_entry, . - signal_entry

    BRANCH_PROTECTION_NOTE
    .section .note.GNU-stack, "", %progbits
