// The registers of aarch64, in a stopped thread, a signal's frame and a core.
#include <elf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "common/memory.h"
#include "gather/arch/aarch64.h"
#include "stack_frames.h"

// Classes of exception, and the bits of a data abort's syndrome. Cleaning a cache sets both.
enum { INSTRUCTION_ABORT = 0x20, DATA_ABORT = 0x24, WRITES = 1 << 6, CLEANS_CACHE = 1 << 8 };
// Numbers in DWARF. The first is the length of SVE's vectors in words.
enum { VECTOR_GRANULES = 46, V0 = 64, V8 = V0 + 8, V16 = V0 + 16, V_END = V0 + 32 };
enum { PSTATE = REGISTER_COUNT }; // the last word of struct kernel_registers
enum { NOTE_PAC_MASK = 0x406 };

// SVE's registers as ptrace and cores have them: Z0 to Z31, P0 to P15 and FFR, and then the two
// words of status and control. Until a thread uses them, the kernel gives the short ones instead.
enum { SVE_IN_USE = 1, LONGEST_VECTOR = 256, SVE_LIMIT = 35 * LONGEST_VECTOR };
struct sve_registers {
    uint32_t size, size_limit;
    uint16_t length, length_limit, flags, reserved;
    uint8_t payload[SVE_LIMIT];
};

// The bytes of a struct vector_registers. One from a core has only the first member.
struct other_registers {
    struct user_fpsimd_struct simd;
    uint64_t thread_pointer;
    struct sve_registers sve; // its size is 0 on a processor without SVE
};

const struct arch_traits arch_traits = {
    .elf_machine = EM_AARCH64,
    .red_zone = RED_ZONE,
    .preserved_registers = REGISTER_BIT(REGISTER_LR) - REGISTER_BIT(19),
    .return_register = REGISTER_LR,
    .call_size = INSTRUCTION_SIZE,
    .slot_call_size = 3 * INSTRUCTION_SIZE,
    .signal_return_size = 2 * INSTRUCTION_SIZE,
    .tid_in_pthread = 0xd0,
    .traps_by_breakpoint = true,
};

void arch_return_from_entry(struct registers *registers, uint64_t top) {
    bool is_known = register_is_known(registers, REGISTER_LR);
    registers->value[REGISTER_PC] = is_known ? code_address(registers->value[REGISTER_LR]) : 0;
    register_forget(registers, REGISTER_LR);
}

// Few programs change the length that the machine gives them.
bool arch_constant_register(uint64_t number, uint64_t *value) {
    int setting = number == VECTOR_GRANULES ? prctl(PR_SVE_GET_VL) : -1;
    *value = (setting & PR_SVE_VL_LEN_MASK) / sizeof(uint64_t);
    return setting > 0;
}

enum memory_access arch_fault_access(uint64_t trap, uint64_t trap_error) {
    if (trap != DATA_ABORT)
        return trap == INSTRUCTION_ABORT ? ACCESS_FETCH : ACCESS_UNKNOWN;
    return (trap_error & (WRITES | CLEANS_CACHE)) == WRITES ? ACCESS_WRITE : ACCESS_READ;
}

bool arch_is_legacy_wait(long call) {
    return false;
}

struct registers arch_registers_from_kernel(const struct kernel_registers *kernel) {
    struct registers registers = {.known = ALL_REGISTERS};
    memcpy(registers.value, kernel->words, sizeof registers.value);
    return registers;
}

// No thread that has run has 0 in all of x0 to x28, leaving aside the number of its call.
struct registers arch_registers_from_core(const struct kernel_registers *kernel) {
    struct registers registers = arch_registers_from_kernel(kernel);
    for (int number = 0; number < REGISTER_FP; number++)
        if (number != CALL_REGISTER && registers.value[number])
            return registers;
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (!registers.value[number])
            register_forget(&registers, number);
    return registers;
}

void arch_registers_to_kernel(struct kernel_registers *kernel, const struct registers *registers,
                              long call) {
    for (int number = 0; number < REGISTER_COUNT; number++)
        kernel->words[number] = register_is_known(registers, number) ? registers->value[number] : 0;
    if (call >= 0)
        kernel->words[CALL_REGISTER] = call;
}

static bool get_set(pid_t tid, long type, void *bytes, size_t size) {
    return ptrace(PTRACE_GETREGSET, tid, type, &(struct iovec){bytes, size}) == 0;
}

bool arch_get_registers(pid_t tid, struct kernel_registers *kernel) {
    return get_set(tid, NT_PRSTATUS, kernel->words, sizeof kernel->words);
}

static size_t size_of_vectors(const struct sve_registers *sve) {
    return 32 * sve->length + 17 * (sve->length / 8);
}

// Before version 14, gdb misreads the short form, so the long one is made from it.
static void complete_sve(struct other_registers *other, bool has_long_vectors) {
    struct sve_registers *sve = &other->sve;
    size_t size = size_of_vectors(sve);
    if (!has_long_vectors)
        memset(sve->payload, 0, size);
    for (size_t i = 0; i < COUNT_OF(other->simd.vregs); i++)
        memcpy(sve->payload + i * sve->length, &other->simd.vregs[i], REGISTER_SIZE_LIMIT);
    size += -size % REGISTER_SIZE_LIMIT;
    memcpy(sve->payload + size, (uint32_t[]){other->simd.fpsr, other->simd.fpcr, 0, 0},
           REGISTER_SIZE_LIMIT);
    sve->size = offsetof(struct sve_registers, payload) + size + REGISTER_SIZE_LIMIT;
    sve->flags |= SVE_IN_USE;
}

struct vector_registers arch_get_vector_registers(pid_t tid) {
    struct other_registers *other = NEW(struct other_registers, 1);
    bool is_known = get_set(tid, NT_FPREGSET, &other->simd, sizeof other->simd);
    get_set(tid, NT_ARM_TLS, &other->thread_pointer, sizeof other->thread_pointer);
    if (get_set(tid, NT_ARM_SVE, &other->sve, sizeof other->sve) &&
        other->sve.length <= LONGEST_VECTOR)
        complete_sve(other, other->sve.flags & SVE_IN_USE);
    else
        other->sve.size = 0;
    return (struct vector_registers){(uint8_t *)other, is_known ? sizeof *other : 0};
}

bool arch_vector_register_offset(uint64_t number, size_t *offset) {
    *offset = (number - V0) * REGISTER_SIZE_LIMIT;
    return number >= V0 && number < V_END;
}

bool arch_preserves_vector_register(uint64_t number) {
    return number >= V8 && number < V16;
}

uint64_t arch_signal_context(uint64_t sp) {
    return sp + sizeof(siginfo_t);
}

uint64_t arch_context_signal_info(uint64_t context) {
    return context - sizeof(siginfo_t);
}

uint64_t arch_context_fault_address(const ucontext_t *context) {
    return context->uc_mcontext.fault_address;
}

uint64_t arch_context_vectors(const ucontext_t *context, uint64_t address) {
    const struct fpsimd_context *simd =
        context_record(&context->uc_mcontext, FPSIMD_MAGIC, sizeof *simd);
    return simd ? address + ((const char *)simd->vregs - (const char *)context) : 0;
}

// A debugger needs the masks for every thread. They are those of the machine, for data and code.
size_t arch_vector_notes(const struct vector_registers *vector,
                         struct register_note notes[VECTOR_NOTE_LIMIT]) {
    static uint64_t masks[2];
    const uint64_t user_bits = (UINT64_C(1) << 55) - 1;
    const struct other_registers *other = (const struct other_registers *)vector->bytes;
    size_t count = 0;
    if (vector->size) {
        notes[count++] =
            (struct register_note){"CORE", NT_FPREGSET, &other->simd, sizeof other->simd};
        notes[count++] = (struct register_note){"LINUX", NT_ARM_TLS, &other->thread_pointer,
                                                sizeof other->thread_pointer};
    }
    if (vector->size && other->sve.size)
        notes[count++] = (struct register_note){"LINUX", NT_ARM_SVE, &other->sve, other->sve.size};
    masks[0] = masks[1] = user_bits ^ without_signature(user_bits);
    if (masks[0])
        notes[count++] = (struct register_note){"LINUX", NOTE_PAC_MASK, masks, sizeof masks};
    return count;
}

// If they are too long for the context, they are the first of the records that lie outside it.
static bool read_long_vectors(const mcontext_t *context, pid_t pid, memory_reader *read,
                              struct sve_registers *sve) {
    size_t size = size_of_vectors(sve);
    struct sve_context head = {0};
    const struct sve_context *inside = context_record(context, SVE_MAGIC, sizeof head + size);
    const struct extra_context *extra = context_record(context, EXTRA_MAGIC, sizeof *extra);
    if (inside && inside->vl == sve->length) {
        memcpy(sve->payload, inside + 1, size);
        return true;
    }
    if (extra)
        read(pid, extra->datap, &head, sizeof head);
    return extra && head.head.magic == SVE_MAGIC && head.vl == sve->length &&
           head.head.size > size &&
           read(pid, extra->datap + sizeof head, sve->payload, size) == size;
}

void arch_restore_context(const mcontext_t *context, pid_t pid, memory_reader *read,
                          struct kernel_registers *kernel, struct vector_registers *vector) {
    struct other_registers *other = (struct other_registers *)vector->bytes;
    const struct fpsimd_context *simd = context_record(context, FPSIMD_MAGIC, sizeof *simd);
    kernel->words[PSTATE] = context->pstate;
    if (!simd)
        return;
    memcpy(other->simd.vregs, simd->vregs, sizeof simd->vregs);
    other->simd.fpsr = simd->fpsr;
    other->simd.fpcr = simd->fpcr;
    if (other->sve.size)
        complete_sve(other, read_long_vectors(context, pid, read, &other->sve));
}
