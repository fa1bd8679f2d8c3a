// What the agent must know about the processor, besides signal-handler/arch/registers.h. Each
// processor has its own files in this folder, which the build chooses.
#pragma once

#include <stddef.h>
#include <sys/procfs.h>
#include <sys/types.h>

#include "signal-handler/arch/registers.h"

extern const struct arch_traits {
    uint16_t elf_machine;
    size_t red_zone;              // bytes under the stack pointer that a function may use
    uint64_t preserved_registers; // those that a call leaves unchanged, as bits
    int return_register;          // the column of the return address in unwind tables
    size_t call_size;             // of a direct call instruction
    size_t slot_call_size;        // of one that calls through a slot of the global offset table
    size_t signal_return_size;    // of the code that ends a handler, if no table describes it
    size_t tid_in_pthread;        // where glibc keeps a thread's id, from its pthread_t
    bool traps_by_breakpoint;     // __builtin_trap() raises SIGTRAP, and not SIGILL
} arch_traits;

// Whether a call leaves its return address in a register. The frame pointer then points anywhere
// into its frame, and not to the top.
static inline bool arch_has_link_register(void) {
    return arch_traits.return_register != REGISTER_PC;
}

// Where the instruction at `address` leads if it is a direct call, else 0. `code` holds its
// `call_size` bytes.
uint64_t arch_call_target(const uint8_t *code, uint64_t address);
// The same for a jump of that size.
uint64_t arch_jump_target(const uint8_t *code, uint64_t address);

// The slot of the global offset table that the instruction at `address` calls through, or that the
// linker's stub there jumps through; else 0. `code` holds SLOT_BRANCH_LIMIT bytes.
enum { SLOT_BRANCH_LIMIT = 16 };
uint64_t arch_call_slot(const uint8_t *code, uint64_t address);
uint64_t arch_stub_slot(const uint8_t *code, uint64_t address);

// Whether the instruction in the middle of the code is part of a busy-wait.
bool arch_is_busy_wait(const uint8_t *code, size_t size);

// Whether a signal handler returns to this code, of `signal_return_size` bytes.
bool arch_is_signal_return(const uint8_t *code);

// Whether the code points the frame pointer into the stack.
bool arch_sets_frame_pointer(const uint8_t *code, size_t size);

// A register beyond REGISTER_COUNT that unwind tables use, and that is the same in every thread.
bool arch_constant_register(uint64_t number, uint64_t *value);

// Turns the registers at a function's first instruction into its caller's. `top` is the word at the
// stack pointer.
void arch_return_from_entry(struct registers *registers, uint64_t top);

// What a faulting instruction tried to do, by the `trap` and `trap_error` of a struct fault.
enum memory_access { ACCESS_UNKNOWN, ACCESS_READ, ACCESS_WRITE, ACCESS_FETCH };
enum memory_access arch_fault_access(uint64_t trap, uint64_t trap_error);

// Whether this is poll, select or pause, which newer processors do not have as system calls.
bool arch_is_legacy_wait(long call);

// The general registers in the layout of ptrace and of core files.
struct kernel_registers {
    elf_gregset_t words;
};
struct registers arch_registers_from_kernel(const struct kernel_registers *kernel);
// The same for a thread of a core file, where ATP may have had to leave some at 0.
struct registers arch_registers_from_core(const struct kernel_registers *kernel);
// The system call that the thread is in, or -1. `code` holds CODE_AROUND bytes from before its
// program counter, and as many from there on.
enum { CODE_AROUND = 4 };
long arch_current_call(const struct kernel_registers *kernel, const uint8_t *code);
// Registers that are not known become 0. `call` is the system call that the thread is in, or -1.
void arch_registers_to_kernel(struct kernel_registers *kernel, const struct registers *registers,
                              long call);

// The system call that a thread sleeps in, for a tracer that is about to stop it. It is all 0 where
// the stopped thread's registers say as much.
enum { CALL_ARGUMENT_LIMIT = 6 };
struct seen_call {
    long number;
    uint64_t arguments[CALL_ARGUMENT_LIMIT], sp, pc;
};
struct seen_call arch_see_call(pid_t tid);

// The next three are for the tracer of a stopped thread.
bool arch_get_registers(pid_t tid, struct kernel_registers *kernel);
// The system call that may just have failed with EINTR, or -1.
long arch_interrupted_call(const struct kernel_registers *kernel);
// Has that call start again when the thread resumes, if the program cannot tell that from a call
// that has begun later.
void arch_restart_call(pid_t tid, const struct kernel_registers *kernel,
                       const struct seen_call *seen);

// The floating-point and vector registers. The size is 0 if they are unknown.
struct vector_registers {
    uint8_t *bytes; // the caller frees them
    size_t size;
};
// For the tracer of a stopped thread.
struct vector_registers arch_get_vector_registers(pid_t tid);

// Where among those bytes the register with this number in DWARF is. False if that is not known.
enum { REGISTER_SIZE_LIMIT = 16 };
bool arch_vector_register_offset(uint64_t number, size_t *offset);
// Whether a call leaves unchanged as much of it as a caller may use.
bool arch_preserves_vector_register(uint64_t number);

// The address of the ucontext_t in a signal's frame, from that frame's stack pointer.
uint64_t arch_signal_context(uint64_t sp);
// The address of the siginfo_t in that frame, from that of its context.
uint64_t arch_context_signal_info(uint64_t context);
// The address whose access has caused a page fault.
uint64_t arch_context_fault_address(const ucontext_t *context);
// The address at which the kernel has saved the vector registers of the context at `address`.
uint64_t arch_context_vectors(const ucontext_t *context, uint64_t address);

// The notes that hold them in a core file, and whatever else a debugger needs of each thread.
// Returns how many of `notes` it has filled in.
struct register_note {
    const char *owner;
    uint32_t type;
    const void *bytes;
    size_t size;
};
enum { VECTOR_NOTE_LIMIT = 4 };
size_t arch_vector_notes(const struct vector_registers *vector,
                         struct register_note notes[VECTOR_NOTE_LIMIT]);

// Takes the flags and the vector registers from the context that the kernel saved for a signal
// handler of process `pid`. What the context only points to is fetched with `read`.
typedef size_t memory_reader(pid_t pid, uint64_t address, void *bytes, size_t size);
void arch_restore_context(const mcontext_t *context, pid_t pid, memory_reader *read,
                          struct kernel_registers *kernel, struct vector_registers *vector);
