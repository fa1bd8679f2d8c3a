#include "gather/arch/arch.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "common/memory.h"

enum { CALL_OPCODE = 0xe8, JUMP_OPCODE = 0xe9, CALL_SIZE = 1 + sizeof(int32_t) };
// `call *slot(%rip)` and `jmp *slot(%rip)`, and the prefix that the latter may have.
enum { INDIRECT_OPCODE = 0xff, CALL_BY_RIP = 0x15, JUMP_BY_RIP = 0x25, BND_PREFIX = 0xf2 };
enum { SLOT_BRANCH_SIZE = 2 + sizeof(int32_t) };
// The page fault vector, and the bits of its error code.
enum { PAGE_FAULT = 14, FAULT_WRITE = 2, FAULT_FETCH = 16 };
// The segment selectors of a 64-bit process.
enum { USER_CODE = 0x33, USER_STACK = 0x2b };
// From the kernel's private errno.h: restart the call unless a handler has run.
enum { ERESTARTNOHAND = 514 };
// The XSAVE area starts with the x87 and SSE registers, whose last bytes belong to software.
enum { XSTATE_LIMIT = 16 << 10, XSTATE_LEGACY = sizeof(elf_fpregset_t), XSTATE_SOFTWARE = 464 };

// The index of a register among the words of struct kernel_registers.
#define WORD(field) (offsetof(struct user_regs_struct, field) / sizeof(elf_greg_t))
#define AS_WORD(field, name) WORD(field),
static const uint8_t word_of[REGISTER_COUNT] = {EACH_REGISTER(AS_WORD)};

const struct arch_traits arch_traits = {
    .elf_machine = EM_X86_64,
    .red_zone = 128,
    .preserved_registers = REGISTER_BIT(REGISTER_RBX) | REGISTER_BIT(REGISTER_RBP) |
                           REGISTER_BIT(REGISTER_R12) | REGISTER_BIT(REGISTER_R13) |
                           REGISTER_BIT(REGISTER_R14) | REGISTER_BIT(REGISTER_R15),
    .return_register = REGISTER_RIP,
    .call_size = CALL_SIZE,
    .slot_call_size = SLOT_BRANCH_SIZE,
    .tid_in_pthread = 0x2d0,
};

static uint64_t branch_target(const uint8_t *code, uint64_t address, uint8_t opcode) {
    int32_t distance;
    memcpy(&distance, code + 1, sizeof distance);
    return code[0] == opcode ? address + CALL_SIZE + distance : 0;
}

uint64_t arch_call_target(const uint8_t *code, uint64_t address) {
    return branch_target(code, address, CALL_OPCODE);
}

uint64_t arch_jump_target(const uint8_t *code, uint64_t address) {
    return branch_target(code, address, JUMP_OPCODE);
}

static uint64_t branch_slot(const uint8_t *code, uint64_t address, uint8_t form) {
    int32_t distance;
    memcpy(&distance, code + 2, sizeof distance);
    return code[0] == INDIRECT_OPCODE && code[1] == form ? address + SLOT_BRANCH_SIZE + distance
                                                         : 0;
}

uint64_t arch_call_slot(const uint8_t *code, uint64_t address) {
    return branch_slot(code, address, CALL_BY_RIP);
}

uint64_t arch_stub_slot(const uint8_t *code, uint64_t address) {
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    size_t at = memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
    at += code[at] == BND_PREFIX;
    return branch_slot(code + at, address + at, JUMP_BY_RIP);
}

bool arch_is_busy_wait(const uint8_t *code, size_t size) {
    static const uint8_t pause[] = {0xf3, 0x90};
    return memmem(code, size, pause, sizeof pause);
}

// glibc's has an unwind table.
bool arch_is_signal_return(const uint8_t *code) {
    return false;
}

bool arch_sets_frame_pointer(const uint8_t *code, size_t size) {
    static const uint8_t rsp_to_rbp[] = {0x48, 0x89, 0xe5};
    return memmem(code, size, rsp_to_rbp, sizeof rsp_to_rbp);
}

bool arch_constant_register(uint64_t number, uint64_t *value) {
    return false;
}

void arch_return_from_entry(struct registers *registers, uint64_t top) {
    registers->value[REGISTER_PC] = top;
    registers->value[REGISTER_SP] += sizeof top;
}

enum memory_access arch_fault_access(uint64_t trap, uint64_t trap_error) {
    if (trap != PAGE_FAULT)
        return ACCESS_UNKNOWN;
    if (trap_error & FAULT_FETCH)
        return ACCESS_FETCH;
    return trap_error & FAULT_WRITE ? ACCESS_WRITE : ACCESS_READ;
}

bool arch_is_legacy_wait(long call) {
    return call == SYS_poll || call == SYS_select || call == SYS_pause;
}

struct registers arch_registers_from_kernel(const struct kernel_registers *kernel) {
    struct registers registers = {.known = ALL_REGISTERS};
    for (int number = 0; number < REGISTER_COUNT; number++)
        registers.value[number] = kernel->words[word_of[number]];
    return registers;
}

// The processor always sets one bit of the flags, so the kernel never gives them as 0.
struct registers arch_registers_from_core(const struct kernel_registers *kernel) {
    struct registers registers = arch_registers_from_kernel(kernel);
    for (int number = 0; number < REGISTER_COUNT && !kernel->words[WORD(eflags)]; number++)
        if (!registers.value[number])
            register_forget(&registers, number);
    return registers;
}

long arch_current_call(const struct kernel_registers *kernel, const uint8_t *code) {
    return (long)kernel->words[WORD(orig_rax)];
}

void arch_registers_to_kernel(struct kernel_registers *kernel, const struct registers *registers,
                              long call) {
    for (int number = 0; number < REGISTER_COUNT; number++)
        kernel->words[word_of[number]] =
            register_is_known(registers, number) ? registers->value[number] : 0;
    kernel->words[WORD(cs)] = USER_CODE;
    kernel->words[WORD(ss)] = USER_STACK;
    kernel->words[WORD(orig_rax)] = call;
}

struct seen_call arch_see_call(pid_t tid) {
    return (struct seen_call){0};
}

bool arch_get_registers(pid_t tid, struct kernel_registers *kernel) {
    return ptrace(PTRACE_GETREGS, tid, NULL, kernel->words) == 0;
}

long arch_interrupted_call(const struct kernel_registers *kernel) {
    long call = arch_current_call(kernel, NULL);
    return call >= 0 && (long)kernel->words[WORD(rax)] == -EINTR ? call : -1;
}

void arch_restart_call(pid_t tid, const struct kernel_registers *kernel,
                       const struct seen_call *seen) {
    struct kernel_registers changed = *kernel;
    changed.words[WORD(rax)] = -ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, tid, NULL, changed.words);
}

struct vector_registers arch_get_vector_registers(pid_t tid) {
    struct iovec area = {NEW(uint8_t, XSTATE_LIMIT), XSTATE_LIMIT};
    if (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &area) != 0)
        area.iov_len = ptrace(PTRACE_GETFPREGS, tid, NULL, area.iov_base) == 0 ? XSTATE_LEGACY : 0;
    return (struct vector_registers){area.iov_base, area.iov_len};
}

bool arch_vector_register_offset(uint64_t number, size_t *offset) {
    enum { XMM0 = 17, ST0 = 33, ST_END = 41 };
    *offset =
        number < ST0
            ? offsetof(struct user_fpregs_struct, xmm_space) + (number - XMM0) * REGISTER_SIZE_LIMIT
            : offsetof(struct user_fpregs_struct, st_space) + (number - ST0) * REGISTER_SIZE_LIMIT;
    return number >= XMM0 && number < ST_END;
}

bool arch_preserves_vector_register(uint64_t number) {
    return false;
}

uint64_t arch_signal_context(uint64_t sp) {
    return sp;
}

// The kernel's ucontext ends with a signal mask of one word.
uint64_t arch_context_signal_info(uint64_t context) {
    return context + offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t);
}

uint64_t arch_context_fault_address(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_CR2];
}

uint64_t arch_context_vectors(const ucontext_t *context, uint64_t address) {
    return (uintptr_t)context->uc_mcontext.fpregs;
}

size_t arch_vector_notes(const struct vector_registers *vector,
                         struct register_note notes[VECTOR_NOTE_LIMIT]) {
    size_t count = 0;
    if (vector->size)
        notes[count++] = (struct register_note){"CORE", NT_FPREGSET, vector->bytes, XSTATE_LEGACY};
    if (vector->size > XSTATE_LEGACY)
        notes[count++] =
            (struct register_note){"LINUX", NT_X86_XSTATE, vector->bytes, vector->size};
    return count;
}

void arch_restore_context(const mcontext_t *context, pid_t pid, memory_reader *read,
                          struct kernel_registers *kernel, struct vector_registers *vector) {
    uint64_t saved = (uintptr_t)context->fpregs;
    kernel->words[WORD(eflags)] = context->gregs[REG_EFL];
    read(pid, saved, vector->bytes, XSTATE_SOFTWARE);
    read(pid, saved + XSTATE_LEGACY, vector->bytes + XSTATE_LEGACY, vector->size - XSTATE_LEGACY);
}
