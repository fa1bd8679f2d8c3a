// The system call of a stopped thread on aarch64. Before the thread stops, the kernel forgets that
// it is in one, and the result takes the place of the first argument.
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/proc.h"
#include "gather/arch/aarch64.h"

enum { EPOLL_PWAIT2 = 441, EPOLL_MASK_REGISTER = 4 };
#define EPOLL "anon_inode:[eventpoll]"
#define SOCKET "socket:"

// Those that a stop makes fail, and what their first argument is a descriptor of.
static const struct stoppable_call {
    long number;
    const char *descriptor;
} stoppable_calls[] = {
    {SYS_epoll_pwait, EPOLL}, {EPOLL_PWAIT2, EPOLL}, {SYS_read, SOCKET},     {SYS_readv, SOCKET},
    {SYS_recvfrom, SOCKET},   {SYS_recvmsg, SOCKET}, {SYS_recvmmsg, SOCKET}, {SYS_write, SOCKET},
    {SYS_writev, SOCKET},     {SYS_sendto, SOCKET},  {SYS_sendmsg, SOCKET},  {SYS_sendmmsg, SOCKET},
    {SYS_accept, SOCKET},     {SYS_accept4, SOCKET}, {SYS_rt_sigtimedwait},  {SYS_semop},
    {SYS_semtimedop},         {SYS_io_getevents},
};

// The kernel goes back to the instruction of a call that it will restart.
long arch_current_call(const struct kernel_registers *kernel, const uint8_t *code) {
    uint32_t around[2];
    memcpy(around, code, sizeof around);
    bool is_in_call = around[0] == SYSTEM_CALL || around[1] == SYSTEM_CALL;
    return is_in_call ? (long)kernel->words[CALL_REGISTER] : -1;
}

static bool read_before(pid_t tid, uint64_t end, void *bytes, size_t size) {
    return process_vm_readv(tid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)(end - size), size}, 1, 0) == (ssize_t)size;
}

// The thread may be on its way back from a handler, whose signal is what has ended the call. Then
// the signal's frame is still under the stack pointer.
static bool returns_from_handler(pid_t tid, const struct kernel_registers *kernel) {
    enum { LARGEST_FRAME = 96 << 10, SMALLEST_FRAME = 4 << 10 };
    AUTO_FREE uint8_t *below = NEW(uint8_t, LARGEST_FRAME);
    for (size_t size = LARGEST_FRAME; size > SMALLEST_FRAME; size /= 2)
        if (read_before(tid, kernel->words[REGISTER_SP], below, size))
            return memmem(below, size, kernel->words, REGISTER_COUNT * sizeof *kernel->words);
    return false;
}

static bool has_pending_signal(pid_t tid) {
    char status[8192];
    file_peek(proc_path(tid, "status").text, status, sizeof status);
    return (proc_status_field(status, "SigPnd", 16) | proc_status_field(status, "ShdPnd", 16)) &
           proc_status_field(status, "SigCgt", 16) & ~proc_status_field(status, "SigBlk", 16);
}

long arch_interrupted_call(pid_t tid, const struct kernel_registers *kernel) {
    uint32_t last;
    bool has_failed = (long)kernel->words[0] == -EINTR &&
                      read_before(tid, kernel->words[REGISTER_PC], &last, sizeof last) &&
                      last == SYSTEM_CALL;
    return has_failed && !returns_from_handler(tid, kernel) && !has_pending_signal(tid)
               ? (long)kernel->words[CALL_REGISTER]
               : -1;
}

static bool put_set(pid_t tid, long type, void *bytes, size_t size) {
    return ptrace(PTRACE_SETREGSET, tid, type, &(struct iovec){bytes, size}) == 0;
}

// The kernel still has it, but /proc shows it only while the thread has a call's number.
static bool find_first_argument(pid_t tid, int call, uint64_t *argument) {
    char text[256] = "";
    if (!put_set(tid, NT_ARM_SYSTEM_CALL, &call, sizeof call))
        return false;
    file_peek(proc_path(tid, "syscall").text, text, sizeof text);
    put_set(tid, NT_ARM_SYSTEM_CALL, &(int){-1}, sizeof(int));
    char *rest;
    bool is_shown = strtol(text, &rest, 10) == call;
    *argument = strtoull(rest, NULL, 16);
    return is_shown;
}

// The return from a handler that had a stack of its own leaves no frame to be found, and any value
// for the argument. A program that gives epoll a signal mask counts on EINTR, which a signal during
// the stop would no longer bring.
static bool may_restart(pid_t tid, const struct kernel_registers *kernel, const char *descriptor) {
    if (!descriptor)
        return true;
    char target[sizeof EPOLL] = "";
    struct short_string path = short_format("/proc/%d/fd/%d", tid, (int)kernel->words[0]);
    return readlink(path.text, target, sizeof target - 1) > 0 && text_starts(target, descriptor) &&
           !(strcmp(descriptor, EPOLL) == 0 && kernel->words[EPOLL_MASK_REGISTER]);
}

void arch_restart_call(pid_t tid, const struct kernel_registers *kernel) {
    struct kernel_registers changed = *kernel;
    uint64_t argument;
    for (size_t i = 0; i < COUNT_OF(stoppable_calls); i++) {
        const struct stoppable_call *call = &stoppable_calls[i];
        if (call->number != (long)kernel->words[CALL_REGISTER] ||
            !find_first_argument(tid, (int)call->number, &argument))
            continue;
        changed.words[0] = argument;
        changed.words[REGISTER_PC] -= INSTRUCTION_SIZE;
        if (may_restart(tid, &changed, call->descriptor))
            put_set(tid, NT_PRSTATUS, changed.words, sizeof changed.words);
    }
}
