// The system call of a stopped thread on aarch64. Before the thread stops, the kernel forgets that
// it is in one, and the result takes the place of the first argument. So a call can be restarted
// only if it was seen just before the stop.
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/arch/aarch64.h"

enum { EPOLL_PWAIT2 = 441, EPOLL_MASK_REGISTER = 4 };

// The kernel goes back to the instruction of a call that it will restart.
long arch_current_call(const struct kernel_registers *kernel, const uint8_t *code) {
    uint32_t around[2];
    memcpy(around, code, sizeof around);
    bool is_in_call = around[0] == SYSTEM_CALL || around[1] == SYSTEM_CALL;
    return is_in_call ? (long)kernel->words[CALL_REGISTER] : -1;
}

// The file holds "NUMBER ARGUMENT... SP PC" for a thread that sleeps in a call.
struct seen_call arch_see_call(pid_t tid) {
    char text[256] = "", *rest;
    file_peek(proc_path(tid, "syscall").text, text, sizeof text);
    struct seen_call seen = {.number = strtol(text, &rest, 10)};
    for (int i = 0; i < CALL_ARGUMENT_LIMIT; i++)
        seen.arguments[i] = strtoull(rest, &rest, 16);
    seen.sp = strtoull(rest, &rest, 16);
    seen.pc = strtoull(rest, &rest, 16);
    return seen;
}

static bool is_same_call(const struct seen_call *seen, const struct kernel_registers *kernel) {
    return seen->number == (long)kernel->words[CALL_REGISTER] &&
           seen->pc == kernel->words[REGISTER_PC] && seen->sp == kernel->words[REGISTER_SP] &&
           memcmp(seen->arguments + 1, kernel->words + 1,
                  sizeof seen->arguments - sizeof *seen->arguments) == 0;
}

// The thread may have made the call anew meanwhile, and a loop over sockets would then differ in
// nothing but the argument that is lost. A program that gives epoll a signal mask counts on EINTR,
// which a signal during the stop would no longer bring.
static bool may_restart(const struct seen_call *seen) {
    if (seen->number == SYS_epoll_pwait || seen->number == EPOLL_PWAIT2)
        return !seen->arguments[EPOLL_MASK_REGISTER];
    return seen->number == SYS_rt_sigtimedwait || seen->number == SYS_io_getevents;
}

static bool has_pending_signal(pid_t tid) {
    char status[8192];
    file_peek(proc_path(tid, "status").text, status, sizeof status);
    return (proc_status_field(status, "SigPnd", 16) | proc_status_field(status, "ShdPnd", 16)) &
           proc_status_field(status, "SigCgt", 16) & ~proc_status_field(status, "SigBlk", 16);
}

long arch_interrupted_call(const struct kernel_registers *kernel) {
    return (long)kernel->words[0] == -EINTR ? (long)kernel->words[CALL_REGISTER] : -1;
}

void arch_restart_call(pid_t tid, const struct kernel_registers *kernel,
                       const struct seen_call *seen) {
    if (!is_same_call(seen, kernel) || !may_restart(seen) || has_pending_signal(tid))
        return;
    struct kernel_registers changed = *kernel;
    changed.words[0] = seen->arguments[0];
    changed.words[REGISTER_PC] -= INSTRUCTION_SIZE;
    ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
           &(struct iovec){changed.words, sizeof changed.words});
}
