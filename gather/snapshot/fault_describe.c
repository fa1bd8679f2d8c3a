#include "gather/snapshot/fault_describe.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/proc.h"
#include "gather/arch/arch.h"
#include "gather/snapshot/last_words.h"
#include "gather/symbols/demangle.h"
#include "tree-merge/model/intern.h"

const char *fault_signal_name(int signal) {
    static const char *const names[] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
        [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
        [SIGKILL] = "KILL", [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
        [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM", [SIGXCPU] = "XCPU",
        [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS"};
    if (signal > 0 && (size_t)signal < COUNT_OF(names) && names[signal])
        return intern_format("SIG%s", names[signal]);
    return signal ? intern_format("signal %d", signal) : NULL;
}

struct exit_reason fault_exit_reason(const struct fault *fault) {
    switch (fault->exit_kind) {
    case BY_EXIT:
    case BY_BARE_EXIT:
        return exit_reason_make(REASON_EARLY_EXIT, fault->code);
    case BY_WORKER_EXIT:
        return exit_reason_make(REASON_WORKER_EXIT, fault->code);
    case BY_LATE_EXIT:
        return exit_reason_make(REASON_LATE_EXIT, fault->code);
    case BY_LOADER:
        return exit_reason_make(REASON_LOADER, 0);
    case BY_FAILED_LOAD:
        return exit_reason_make(REASON_NOT_LOADED, 0);
    case BY_MPI_ABORT:
        return exit_reason_make(REASON_MPI_ABORT, fault->code);
    case BY_MPI_ERROR:
        return exit_reason_make(REASON_MPI_ERROR, 0);
    default:
        return (struct exit_reason){0};
    }
}

static rlim_t limit_of(pid_t pid, const struct address_space *space, int resource) {
    struct rlimit limit;
    bool is_known = !source_is_image(space->source) && prlimit(pid, resource, NULL, &limit) == 0;
    return is_known ? limit.rlim_cur : RLIM_INFINITY;
}

// The address lies where the thread's own stack should be: from a little under the stack
// pointer, where compilers probe, up to the outermost frame.
static bool is_overflow(const struct fault *fault, uint64_t stack_top) {
    enum { PROBED = 64 << 10 };
    uint64_t sp = fault->registers.value[REGISTER_SP];
    return sp > PROBED && fault->address >= sp - PROBED &&
           fault->address < MAX(stack_top, sp + getpagesize());
}

static const char *describe_overflow(const struct fault *fault, pid_t pid,
                                     const struct address_space *space, uint64_t stack_top) {
    const struct mapping *stack = address_space_mapping(space, stack_top);
    rlim_t limit = limit_of(pid, space, RLIMIT_STACK);
    if (fault->tid != pid && stack)
        return intern_format("stack overflow in a thread whose stack is %s",
                             size_phrase((stack->end - stack->start + 0x8000) & ~0xffffULL).text);
    if (fault->tid != pid || limit == RLIM_INFINITY)
        return intern("stack overflow");
    return intern_format("stack overflow; ulimit -s is %s", size_phrase(limit).text);
}

// Why the memory at the fault's address did not allow the access.
static const char *describe_memory(const struct fault *fault, enum memory_access access,
                                   const struct address_space *space) {
    const struct mapping *mapping = address_space_mapping(space, fault->address);
    if (fault->code == SEGV_MAPERR)
        return "unmapped";
    if (access == ACCESS_FETCH)
        return "non-executable";
    return mapping && mapping->readable && !mapping->writable ? "read-only" : "protected";
}

static const char *describe_segv(const struct fault *fault, pid_t pid,
                                 const struct address_space *space, uint64_t stack_top) {
    static const char *const accesses[] = {[ACCESS_UNKNOWN] = "access to",
                                           [ACCESS_READ] = "read of",
                                           [ACCESS_WRITE] = "write to",
                                           [ACCESS_FETCH] = "jump to"};
    if (fault->code == SI_KERNEL)
        return intern("access through an invalid or misaligned pointer");
    enum memory_access access = arch_fault_access(fault->trap, fault->trap_error);
    if (access == ACCESS_FETCH && fault->address == 0)
        return intern("call through a null pointer");
    if (access != ACCESS_FETCH && is_overflow(fault, stack_top))
        return describe_overflow(fault, pid, space, stack_top);
    return intern_format("%s %s address 0x%" PRIx64, accesses[access],
                         describe_memory(fault, access, space), fault->address);
}

static const char *describe_bus(const struct fault *fault, const struct address_space *space) {
    const struct mapping *mapping = address_space_mapping(space, fault->address);
    if (fault->code == BUS_ADRALN || fault->code == SI_KERNEL)
        return intern("access through an invalid or misaligned pointer");
    if (fault->code == BUS_MCEERR_AR || fault->code == BUS_MCEERR_AO)
        return intern_format("hardware memory error at 0x%" PRIx64, fault->address);
    if (mapping && mapping->inode)
        return intern_format("access past the end of mapped file %s, or its file system is full",
                             mapping->path);
    return intern_format("no memory behind address 0x%" PRIx64, fault->address);
}

static const char *describe_arithmetic(int code) {
    static const char *const kinds[] = {
        [FPE_INTDIV] = "integer divide by zero",
        [FPE_INTOVF] = "integer overflow",
        [FPE_FLTDIV] = "floating-point divide by zero",
        [FPE_FLTOVF] = "floating-point overflow",
        [FPE_FLTUND] = "floating-point underflow",
        [FPE_FLTRES] = "inexact floating-point result",
        [FPE_FLTINV] = "invalid floating-point operation",
        [FPE_FLTSUB] = "subscript out of range",
    };
    return (size_t)code < COUNT_OF(kinds) ? intern(kinds[code]) : NULL;
}

static const char *describe_limit(const struct fault *fault, pid_t pid,
                                  const struct address_space *space) {
    rlim_t limit = limit_of(pid, space, fault->signal == SIGXCPU ? RLIMIT_CPU : RLIMIT_FSIZE);
    if (fault->signal == SIGXCPU) // the kernel has just raised the soft limit by a second
        return intern("the CPU time limit (ulimit -t) was reached");
    if (limit == RLIM_INFINITY)
        return NULL;
    return intern_format("a file grew too large; ulimit -f is %s", size_phrase(limit).text);
}

static const char *describe_exception(const char *text) {
    size_t length = strcspn(text, " ");
    AUTO_FREE char *mangled = memory_copy(text, length);
    const char *what = text + length + (text[length] != '\0');
    return intern_format("uncaught exception %s%s%.*s", demangle_type(mangled), *what ? ": " : "",
                         (int)strcspn(what, "\n"), what);
}

// glibc writes "PROGRAM: FILE:LINE: FUNCTION: Assertion `x' failed.\n"; the tree gives the place.
static const char *describe_message(const char *message) {
    if (text_starts(message, UNCAUGHT_MARK))
        return describe_exception(message + 1);
    const char *assertion = strstr(message, "Assertion `");
    message = assertion ? assertion : message;
    const char *stack = strstr(message, ", error stack:"); // MPICH goes on at length
    size_t length = MIN(strcspn(message, "\n"), stack ? (size_t)(stack - message) : SIZE_MAX);
    return intern_format("%.*s", (int)(length - (assertion && message[length - 1] == '.')),
                         message);
}

static const char *describe_sender(const struct fault *fault, pid_t pid,
                                   const struct address_space *space) {
    struct proc_stat sender;
    if (fault->sender == pid)
        return intern(fault->signal == SIGABRT ? "abort() was called"
                                               : "raised by the rank itself");
    if (fault->sender && !source_is_image(space->source) && proc_stat(fault->sender, &sender))
        return intern_format("sent by pid %d (%s)", fault->sender, sender.name);
    return fault->sender ? intern_format("sent by pid %d", fault->sender)
                         : intern("sent by another process");
}

static bool is_from_outside(const struct fault *fault, pid_t pid) {
    return fault->signal && fault->code <= 0 && fault->sender != pid;
}

const char *fault_describe(const struct fault *fault, const char *message, pid_t pid,
                           const struct address_space *space, uint64_t stack_top) {
    bool from_outside = is_from_outside(fault, pid);
    if (message[0] && !from_outside)
        return describe_message(message);
    if (!fault->signal)
        return NULL;
    if (fault->signal == SIGXFSZ && !from_outside)
        return describe_limit(fault, pid, space);
    if (fault->code <= 0)
        return describe_sender(fault, pid, space);
    switch (fault->signal) {
    case SIGSEGV:
        return describe_segv(fault, pid, space, stack_top);
    case SIGBUS:
        return describe_bus(fault, space);
    case SIGFPE:
        return describe_arithmetic(fault->code);
    case SIGILL:
        return intern(
            arch_traits.traps_by_breakpoint
                ? "illegal instruction: code for another CPU, or a jump through a damaged pointer"
                : "illegal instruction: a trap put in by the compiler, or code for another CPU");
    case SIGTRAP:
        return intern(
            arch_traits.traps_by_breakpoint
                ? "a trap put in by the compiler, or a breakpoint with no debugger attached"
                : "breakpoint, with no debugger attached");
    case SIGSYS:
        return intern_format("system call %" PRIu64 " is forbidden", fault->address);
    case SIGXCPU:
        return describe_limit(fault, pid, space);
    default:
        return NULL;
    }
}

// What the program has printed without flushing is lost with it, and is often its error message.
static void add_unflushed(const struct rank_capture *rank, const struct output_mark *mark,
                          struct rank_output *output) {
    char *text = output->text[OUTPUT_STANDARD];
    size_t size = MIN(mark->unflushed_size, OUTPUT_TAIL_SIZE / 2), length = strlen(text);
    if (!size || !rank->threads.count)
        return;
    size_t kept = MIN(length, OUTPUT_TAIL_SIZE - size);
    memmove(text, text + length - kept, kept);
    size = address_space_read(&rank->space, mark->unflushed + mark->unflushed_size - size,
                              text + kept, size);
    text[kept + size] = '\0';
}

static const char *add_words_of_ending(const struct rank_capture *rank, struct last_words words,
                                       struct failure *failure) {
    failure->message = words.text;
    if (words.is_outside_mpi)
        failure->exit_reason = exit_reason_make(shm_status(rank->target.shm).phase < PHASE_RUNNING
                                                    ? REASON_BEFORE_INIT
                                                    : REASON_AFTER_FINALIZE,
                                                0);
    else if (words.is_reason)
        failure->cause = words.text;
    return words.places;
}

const char *fault_add_message(const struct report *report, const struct rank_capture *rank,
                              const struct rank_failure *own, struct failure *failure) {
    const struct fault *fault = &own->fault;
    bool has_ended_itself =
        !fault->signal || (fault->signal == SIGABRT && !is_from_outside(fault, rank->target.pid));
    AUTO_FREE struct rank_output *output = NEW(struct rank_output, 1);
    shm_output(rank->target.shm, &fault->printed, output);
    add_unflushed(rank, &fault->printed, output);
    failure->message_rank = rank->target.rank;
    if (!has_ended_itself)
        failure->message = last_words_last_line(output);
    else if (text_starts(own->message, UNCAUGHT_MARK))
        failure->message = failure->cause;
    else if (own->message[0])
        failure->message = intern_format("%.*s", (int)strcspn(own->message, "\n"), own->message);
    else
        return add_words_of_ending(rank, last_words_of_ending(output, &report->tree, failure->node),
                                   failure);
    return NULL;
}

uint64_t fault_level(const struct fault *fault, const struct trace *trace) {
    uint64_t interrupted = fault->registers.value[REGISTER_PC] | TRACE_EXACT;
    for (uint64_t level = 1; level < MIN(trace->depth, TRACE_HALF); level++)
        if (trace->pcs[level] == interrupted)
            return level;
    return 0;
}

static const char *describe_place(struct address_space *space, const struct trace *trace,
                                  uint64_t level) {
    for (; level < MIN(trace->depth, TRACE_HALF); level++) {
        struct pc_info *pc = address_space_pc(space, trace_address(trace, level));
        if (!pc || pc->binary->kind != KIND_USER)
            continue;
        const frame_list *frames = pc_frames(pc);
        const struct frame *frame = &frames->items[frames->count - 1];
        return frame->file ? intern_format(" in %s at %s:%u", frame_name(frame).text,
                                           text_basename(frame->file), frame->line)
                           : intern_format(" in %s", frame_name(frame).text);
    }
    return "";
}

// The note names no rank and no address that differs between ranks, so that those of all merge.
static void note_handler(struct report *report, struct rank_capture *rank,
                         const struct fault *fault, const struct trace *trace) {
    uint64_t level = fault_level(fault, trace);
    if (!level)
        return;
    const char *cause = fault_describe(fault, "", rank->target.pid, &rank->space, trace->top);
    const char *address =
        cause && fault->address >= (uint64_t)getpagesize() ? strstr(cause, " 0x") : NULL;
    if (cause)
        cause = intern_format(" (%.*s)", (int)(address ? (size_t)(address - cause) : strlen(cause)),
                              cause);
    report_note(report, "A rank got %s%s%s, and its own signal handler has not returned.",
                fault_signal_name(fault->signal), cause ? cause : "",
                describe_place(&rank->space, trace, level));
}

void fault_note_handlers(struct report *report, struct rank_capture *rank) {
    struct handled_fault handled;
    for (size_t slot = 0; shm_next_handled_fault(rank->target.shm, &slot, &handled);)
        ARRAY_EACH (thread, rank->threads)
            if (thread->capture.tid == handled.fault.tid)
                note_handler(report, rank, &handled.fault, &thread->trace);
}
