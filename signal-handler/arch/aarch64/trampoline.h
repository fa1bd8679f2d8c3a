// The aarch64 code of libatp's trampolines, as strings for __asm__. A trampoline passes a call on
// without knowing its arguments. Its record is a variable whose first word is its target.
//
// It uses only x16 and x17, which any call may lose. Each entry begins with `bti c`, which admits a
// jump through one of those.
#pragma once

#include "branch_protection.h"

#define ASM_QUOTE(...) #__VA_ARGS__
#define ASM_NUMBER(macro) ASM_QUOTE(macro)
#define ASM_LINE(macro) ASM_QUOTE(macro) "\n"

#define ASM_CODE(section, name, code) \
    __asm__(".pushsection " section "\n.globl " name "\n.hidden " name "\n.type " name \
            ", %function\n.p2align 5\n" name ":\n.cfi_startproc\n" code \
            ".cfi_endproc\n.size " name ", . - " name "\n.popsection");

// Most trampolines are never used, so they stay apart from the pages that are.
#define ASM_SECTION_AFTER_TEXT ".trampolines, \"ax\""

// Defines a hidden function.
#define ASM_FUNCTION(name, code) ASM_CODE(".text", name, ASM_LINE(BTI_C) code)

// The bytes of a trampoline that only jumps, and of one with ASM_STORE_RETURN_ADDRESS.
#define ASM_PLAIN_SIZE 20
#define ASM_STORING_SIZE 36

// Defines `count` trampolines of `size` bytes. Each runs `code`, and jumps to the target of its
// element of the array `records`, with that element's address in x16. The load acquires, so that a
// wrapper finds what the thread that chose it has prepared.
// clang-format off
#define ASM_TRAMPOLINES(name, count, size, records, record_size, code) \
    ASM_CODE(ASM_SECTION_AFTER_TEXT, name, \
        ".set .Lindex, 0\n" \
        ".rept " ASM_NUMBER(count) "\n" \
        ASM_LINE(BTI_C) \
        code \
        "adrp x16, " records " + .Lindex * " ASM_NUMBER(record_size) "\n" \
        "add x16, x16, :lo12:" records " + .Lindex * " ASM_NUMBER(record_size) "\n" \
        "ldar x17, [x16]\n" \
        "br x17\n" \
        ".set .Lindex, .Lindex + 1\n" \
        ".org " name " + .Lindex * " ASM_NUMBER(size) "\n" \
        ".endr\n")

// Stores the return address in the first word of an initial-exec thread-local variable.
#define ASM_STORE_RETURN_ADDRESS(variable) \
    "adrp x17, :gottprel:" variable "\n" \
    "ldr x17, [x17, :gottprel_lo12:" variable "]\n" \
    "mrs x16, tpidr_el0\n" \
    "str x30, [x16, x17]\n"

// As the target of a record: jumps to the function, with the record as its fifth argument.
#define ASM_PASS_RECORD(function) "mov x4, x16\nb " function "\n"

// As the target of a record: calls resolver(record) and jumps to its result. Keeps the integer
// arguments only.
#define ASM_RESOLVE_AND_JUMP(resolver) \
    ASM_LINE(SIGN_RETURN_ADDRESS) \
    "stp x29, x30, [sp, -80]!\n" \
    ".cfi_def_cfa_offset 80\n.cfi_offset x29, -80\n.cfi_offset x30, -72\n" \
    "mov x29, sp\n" \
    "stp x0, x1, [sp, 16]\nstp x2, x3, [sp, 32]\nstp x4, x5, [sp, 48]\nstp x6, x7, [sp, 64]\n" \
    "mov x0, x16\n" \
    "bl " resolver "\n" \
    "mov x17, x0\n" \
    "ldp x0, x1, [sp, 16]\nldp x2, x3, [sp, 32]\nldp x4, x5, [sp, 48]\nldp x6, x7, [sp, 64]\n" \
    "ldp x29, x30, [sp], 80\n" \
    ".cfi_def_cfa_offset 0\n.cfi_restore x29\n.cfi_restore x30\n" \
    ASM_LINE(CHECK_RETURN_ADDRESS) \
    "br x17\n"
// clang-format on
