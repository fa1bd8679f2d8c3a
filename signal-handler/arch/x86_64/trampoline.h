// The x86-64 code of libatp's trampolines, as strings for __asm__. A trampoline passes a call on
// without knowing its arguments. Its record is a variable whose first word is its target.
#pragma once

#define ASM_QUOTE(tokens) #tokens
#define ASM_NUMBER(macro) ASM_QUOTE(macro)

#define ASM_CODE(section, name, code) \
    __asm__(".pushsection " section "\n.globl " name "\n.hidden " name "\n.type " name \
            ", @function\n.p2align 5\n" name ":\n.cfi_startproc\n" code \
            ".cfi_endproc\n.size " name ", . - " name "\n.popsection");

// Most trampolines are never used, so they stay apart from the pages that are.
#define ASM_SECTION_AFTER_TEXT ".trampolines, \"ax\""

// Defines a hidden function.
#define ASM_FUNCTION(name, code) ASM_CODE(".text", name, "endbr64\n" code)

// The bytes of a trampoline that only jumps, and of one with ASM_STORE_RETURN_ADDRESS.
#define ASM_PLAIN_SIZE 16
#define ASM_STORING_SIZE 32

// Defines `count` trampolines of `size` bytes. Each runs `code`, and jumps to the target of its
// element of the array `records`, with that element's address in r11.
// clang-format off
#define ASM_TRAMPOLINES(name, count, size, records, record_size, code) \
    ASM_CODE(ASM_SECTION_AFTER_TEXT, name, \
        ".set .Lindex, 0\n" \
        ".rept " ASM_NUMBER(count) "\n" \
        "endbr64\n" \
        code \
        "lea " records " + .Lindex * " ASM_NUMBER(record_size) "(%rip), %r11\n" \
        "jmp *(%r11)\n" \
        ".set .Lindex, .Lindex + 1\n" \
        ".org " name " + .Lindex * " ASM_NUMBER(size) ", 0xcc\n" \
        ".endr\n")
// clang-format on

// Stores the return address in the first word of an initial-exec thread-local variable.
#define ASM_STORE_RETURN_ADDRESS(variable) \
    "mov " variable "@gottpoff(%rip), %r11\nmov (%rsp), %r10\nmov %r10, %fs:(%r11)\n"

// As the target of a record: jumps to the function, with the record as its fifth argument.
#define ASM_PASS_RECORD(function) "mov %r11, %r8\njmp " function "\n"

#define ASM_PUSH(name) "push %" #name "\n.cfi_adjust_cfa_offset 8\n"
#define ASM_POP(name) "pop %" #name "\n.cfi_adjust_cfa_offset -8\n"

// As the target of a record: calls resolver(record) and jumps to its result. Keeps the integer
// arguments only.
// clang-format off
#define ASM_RESOLVE_AND_JUMP(resolver) \
    ASM_PUSH(rdi) ASM_PUSH(rsi) ASM_PUSH(rdx) ASM_PUSH(rcx) ASM_PUSH(r8) ASM_PUSH(r9) \
    ASM_PUSH(rax) \
    "mov %r11, %rdi\n" \
    "call " resolver "\n" \
    "mov %rax, %r11\n" \
    ASM_POP(rax) \
    ASM_POP(r9) ASM_POP(r8) ASM_POP(rcx) ASM_POP(rdx) ASM_POP(rsi) ASM_POP(rdi) \
    "jmp *%r11\n"
// clang-format on
