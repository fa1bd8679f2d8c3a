#include "gather/core_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/files.h"
#include "common/proc.h"

enum { PAGE = 4096, CHUNK_PAGES = 256, CHUNK = CHUNK_PAGES * PAGE };
// The XSAVE area starts with the x87 and SSE registers, whose last bytes belong to software.
enum { XSTATE_LIMIT = 16 << 10, XSTATE_SOFTWARE = 464 };
// How long a thread may take to stop: it needs a CPU, and the host may be overloaded.
#define STOP_TIME (5 * SECOND)

struct core_thread {
    struct capture capture;
    enum { FREE, ASKED, STOPPED } hold;
    long signal; // one of the application's that the stop has intercepted
    struct user_regs_struct registers;
    struct iovec xstate;
};

struct segment {
    const struct mapping *mapping;
    uint64_t size, offset; // of its contents in the file
    bool shared;
};

struct core {
    const struct target *target;
    const struct fault *fault; // NULL if the rank has not failed
    const char *path;
    uint64_t limit, written;
    nanos deadline;
    struct address_space space; // its pid is that of a thread that lives
    ARRAY(struct core_thread) threads;
    ARRAY(struct segment) segments;
    _Atomic uint32_t stopped, copied; // futexes between the tracer and the writer
    int file, pagemap;
};

// Holding the threads still

static bool add_new_threads(struct core *core) {
    size_t before = core->threads.count;
    AUTO_FREE pid_t *tids = proc_list(proc_path(core->target->pid, "task").text);
    for (pid_t *tid = tids; *tid; tid++) {
        bool known = false;
        ARRAY_EACH (thread, core->threads)
            known |= thread->capture.tid == *tid;
        if (known)
            continue;
        struct core_thread *thread = ARRAY_ADD(core->threads);
        thread->capture = (struct capture){.pid = core->target->pid, .tid = *tid};
        capture_peek(&thread->capture, &core->space);
        if (thread->capture.may_stop && ptrace(PTRACE_SEIZE, *tid, NULL, NULL) == 0 &&
            ptrace(PTRACE_INTERRUPT, *tid, NULL, NULL) == 0)
            thread->hold = ASKED;
    }
    return core->threads.count > before;
}

// A running thread may enter a call such as epoll_wait just before it is stopped. That has done
// nothing yet, so it can start again.
static void undo_interruption(pid_t tid, struct user_regs_struct registers) {
    enum { ERESTARTNOHAND = 514 }; // from the kernel's private errno.h
    long call = (long)registers.orig_rax;
    if ((long)registers.rax != -EINTR || call < 0 || call == SYS_close || call == SYS_connect)
        return;
    registers.rax = -ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, tid, NULL, &registers);
}

static void take_stopped(struct core_thread *thread, int status) {
    pid_t tid = thread->capture.tid;
    thread->hold = STOPPED;
    thread->signal = status >> 16 ? 0 : WSTOPSIG(status);
    if (ptrace(PTRACE_GETREGS, tid, NULL, &thread->registers) == 0 && !thread->signal &&
        WSTOPSIG(status) == SIGTRAP)
        undo_interruption(tid, thread->registers);
    thread->xstate = (struct iovec){NEW(uint8_t, XSTATE_LIMIT), XSTATE_LIMIT};
    if (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &thread->xstate) != 0)
        thread->xstate.iov_len = ptrace(PTRACE_GETFPREGS, tid, NULL, thread->xstate.iov_base) == 0
                                     ? sizeof(elf_fpregset_t)
                                     : 0;
}

static bool has_answered(struct core_thread *thread) {
    int status = 0;
    if (thread->hold != ASKED)
        return true;
    pid_t found = waitpid(thread->capture.tid, &status, __WALL | WNOHANG);
    if (found > 0 && WIFSTOPPED(status)) {
        take_stopped(thread, status);
    } else if (found != 0) { // it has ended
        thread->hold = FREE;
        thread->capture.state = 0;
    }
    return found != 0;
}

// The tracer is a thread of its own. So a write that hangs cannot keep the rank past the deadline,
// and the kernel lets go of threads that were asked to stop but never did.
static void *hold_threads(void *argument) {
    struct core *core = argument;
    nanos patience = MIN(core->deadline, clock_now() + STOP_TIME);
    while (clock_now() < patience && add_new_threads(core))
        ARRAY_EACH (thread, core->threads)
            while (!has_answered(thread) && clock_now() < patience)
                clock_pause(MILLISECOND / 4);
    futex_post(&core->stopped, 1);
    while (!core->copied && clock_now() < core->deadline)
        futex_wait(&core->copied, 0, core->deadline - clock_now());
    ARRAY_EACH (thread, core->threads)
        if (thread->hold == STOPPED)
            ptrace(PTRACE_DETACH, thread->capture.tid, NULL, thread->signal);
    return NULL;
}

// Registers

static void set_registers(struct user_regs_struct *r, const struct registers *from) {
    unsigned long long *places[REGISTER_COUNT] = {
        &r->rax, &r->rdx, &r->rcx, &r->rbx, &r->rsi, &r->rdi, &r->rbp, &r->rsp, &r->r8,
        &r->r9,  &r->r10, &r->r11, &r->r12, &r->r13, &r->r14, &r->r15, &r->rip};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        *places[i] = from->known & 1U << i ? from->value[i] : 0;
    r->cs = 0x33;
    r->ss = 0x2b;
    r->orig_rax = -1;
}

static bool is_return_address(const struct trace *trace, uint64_t word) {
    for (size_t level = 1; level < MIN(trace->depth, TRACE_HALF); level++)
        if (trace->pcs[level] == word)
            return true;
    return false;
}

// Code built with -O0 needs its frame pointer. The right one lies under a return address, and
// leads to the stack that the unwinder finds by searching.
static void find_frame_pointer(struct address_space *space, struct capture *capture) {
    struct trace searched, tried;
    unwind_stack(space, capture->registers, &capture->stack, true, &searched);
    unwind_stack(space, capture->registers, &capture->stack, false, &tried);
    for (size_t at = 8; tried.depth != searched.depth && at + 8 <= capture->stack.size; at += 8) {
        uint64_t word;
        memcpy(&word, capture->stack.bytes + at, sizeof word);
        if (!is_return_address(&searched, word))
            continue;
        capture->registers.value[REGISTER_FP] = capture->stack.start + at - 8;
        capture->registers.known |= 1 << REGISTER_FP;
        unwind_stack(space, capture->registers, &capture->stack, false, &tried);
    }
    if (tried.depth != searched.depth)
        capture->registers.known &= ~(1U << REGISTER_FP);
}

// The kernel saved all registers of the fault on the handler's stack, above where it waits now.
static bool find_fault_context(const struct core *core, uint64_t sp, mcontext_t *found) {
    AUTO_FREE uint8_t *stack = NEW(uint8_t, CHUNK);
    size_t size = process_read(core->space.pid, sp, stack, CHUNK);
    for (size_t at = -sp % 8; at + sizeof *found <= size; at += 8) {
        ucontext_t context;
        struct registers registers;
        memcpy(&context.uc_mcontext, stack + at, sizeof *found);
        registers_from_context(&registers, &context);
        *found = context.uc_mcontext;
        if (memcmp(registers.value, core->fault->registers.value, sizeof registers.value) == 0)
            return true;
    }
    return false;
}

static void rewind_to_fault(const struct core *core, struct core_thread *thread) {
    mcontext_t context;
    uint8_t *xstate = thread->xstate.iov_base;
    size_t size = thread->xstate.iov_len, legacy = sizeof(elf_fpregset_t);
    if (core->fault->signal && size && find_fault_context(core, thread->registers.rsp, &context)) {
        uint64_t saved = (uintptr_t)context.fpregs;
        thread->registers.eflags = context.gregs[REG_EFL];
        process_read(core->space.pid, saved, xstate, XSTATE_SOFTWARE);
        process_read(core->space.pid, saved + legacy, xstate + legacy, size - legacy);
    }
    set_registers(&thread->registers, &core->fault->registers);
}

static bool is_failing(const struct core *core, const struct core_thread *thread) {
    return core->fault && core->fault->tid == thread->capture.tid;
}

static void settle_registers(struct core *core, struct core_thread *thread) {
    if (is_failing(core, thread)) {
        rewind_to_fault(core, thread);
    } else if (thread->hold != STOPPED && thread->capture.result == CAPTURE_PEEKED) {
        find_frame_pointer(&core->space, &thread->capture);
        set_registers(&thread->registers, &thread->capture.registers);
        thread->registers.orig_rax = thread->capture.call;
    }
}

// Which memory goes in: the rules of vma_dump_size in the kernel's fs/coredump.c

static bool is_elf_header(const struct core *core, const struct mapping *mapping) {
    char magic[SELFMAG];
    return mapping->offset == 0 &&
           process_read(core->space.pid, mapping->start, magic, SELFMAG) == SELFMAG &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool is_device(const char *path) {
    return text_starts(path, "/dev/") && !text_among(path, "/dev/zero* /dev/shm/* /dev/hugepages*");
}

// `details` is the mapping's entry in smaps. The bits of `filter` are described in core(5).
static uint64_t wanted_size(const struct core *core, const struct segment *segment,
                            const char *details, unsigned filter) {
    const struct mapping *mapping = segment->mapping;
    const char *flags = strstr(details, "\nVmFlags:");
    uint64_t whole = mapping->end - mapping->start;
    bool nameless = mapping->path[0] != '/' || text_ends(mapping->path, " (deleted)");
    bool changed =
        proc_status_field(details, "Anonymous", 10) || proc_status_field(details, "Swap", 10);
    if (strcmp(mapping->path, "[vdso]") == 0)
        return whole;
    if (!mapping->readable || !flags || strstr(flags, " dd") || strstr(flags, " io") ||
        strstr(flags, " pf") || is_device(mapping->path))
        return 0;
    if (strstr(flags, " ht"))
        return filter & (segment->shared ? 1 << 6 : 1 << 5) ? whole : 0;
    if (segment->shared)
        return filter & (nameless ? 1 << 1 : 1 << 3) ? whole : 0;
    if ((changed && filter & 1 << 0) || (mapping->inode && filter & 1 << 2))
        return whole;
    return mapping->inode && filter & 1 << 4 && is_elf_header(core, mapping) ? PAGE : 0;
}

static bool list_segments(struct core *core) {
    AUTO(buffer_release) struct buffer smaps = {0};
    char text[32];
    pid_t pid = core->space.pid;
    address_space_release(&core->space); // it may have changed before the threads stood still
    if (!address_space_open(&core->space, pid) ||
        !file_read(proc_path(pid, "smaps").text, 1 << 30, &smaps, NULL))
        return false;
    bool has_filter = file_peek(proc_path(pid, "coredump_filter").text, text, sizeof text) > 0;
    unsigned filter = has_filter ? strtoul(text, NULL, 16) : 0x33;
    for (char *entry = smaps.data, *end; (end = strstr(entry, "\nVmFlags:")); entry = end + 1) {
        if (!(end = strchr(end + 1, '\n')))
            break;
        *end = '\0';
        uint64_t start = strtoull(entry, NULL, 16);
        struct segment segment = {.mapping = address_space_mapping(&core->space, start),
                                  .shared = entry[strcspn(entry, " ") + 4] == 's'};
        if (!segment.mapping || segment.mapping->start != start)
            continue;
        segment.size = wanted_size(core, &segment, entry, filter);
        *ARRAY_ADD(core->segments) = segment;
    }
    return core->segments.count > 0;
}

// Notes

static void add_note(struct buffer *notes, uint32_t type, const void *bytes, size_t size) {
    char owner[8] = "CORE";
    if (type == NT_X86_XSTATE)
        strcpy(owner, "LINUX");
    buffer_append(notes, &(Elf64_Nhdr){strlen(owner) + 1, size, type}, sizeof(Elf64_Nhdr));
    buffer_append(notes, owner, sizeof owner);
    buffer_append(notes, bytes, size);
    buffer_append(notes, "\0\0\0", -size % 4);
}

static void add_thread_notes(const struct core *core, const struct core_thread *thread,
                             struct buffer *notes) {
    const struct iovec *xstate = &thread->xstate;
    int signal = core->fault ? core->fault->signal : 0; // gdb takes it from the last thread
    struct elf_prstatus status = {.pr_info.si_signo = signal,
                                  .pr_cursig = (short)signal,
                                  .pr_pid = thread->capture.tid,
                                  .pr_fpvalid = xstate->iov_len > 0};
    memcpy(status.pr_reg, &thread->registers, sizeof status.pr_reg);
    add_note(notes, NT_PRSTATUS, &status, sizeof status);
    siginfo_t info = {.si_signo = signal, .si_code = signal ? core->fault->code : 0};
    if (signal && core->fault->code > 0)
        info.si_addr = (void *)core->fault->address;
    else if (signal)
        info.si_pid = core->fault->sender;
    add_note(notes, NT_SIGINFO, &info, sizeof info);
    if (xstate->iov_len)
        add_note(notes, NT_FPREGSET, xstate->iov_base, sizeof(elf_fpregset_t));
    if (xstate->iov_len > sizeof(elf_fpregset_t))
        add_note(notes, NT_X86_XSTATE, xstate->iov_base, xstate->iov_len);
}

static void add_process_notes(const struct core *core, struct buffer *notes) {
    struct proc_stat stat = {0};
    proc_stat(core->target->pid, &stat);
    struct elf_prpsinfo info = {.pr_sname = 'R',
                                .pr_uid = getuid(),
                                .pr_gid = getgid(),
                                .pr_pid = core->target->pid,
                                .pr_ppid = stat.parent};
    memcpy(info.pr_fname, stat.name, sizeof info.pr_fname);
    ssize_t length =
        file_peek(proc_path(core->space.pid, "cmdline").text, info.pr_psargs, ELF_PRARGSZ);
    for (ssize_t i = 0; i < length - 1; i++)
        if (!info.pr_psargs[i])
            info.pr_psargs[i] = ' ';
    add_note(notes, NT_PRPSINFO, &info, sizeof info);
    char vector[4096];
    length = file_peek(proc_path(core->space.pid, "auxv").text, vector, sizeof vector);
    add_note(notes, NT_AUXV, vector, MAX(length, 0));
}

// Shared files are left out. Most are MPI's, which go with the job, and gdb warns of each one.
static void add_file_note(const struct core *core, struct buffer *notes) {
    AUTO(buffer_release) struct buffer note = {0}, names = {0};
    uint64_t header[2] = {0, PAGE};
    buffer_append(&note, header, sizeof header);
    ARRAY_EACH (segment, core->segments) {
        const struct mapping *mapping = segment->mapping;
        if (mapping->path[0] != '/' || segment->shared || is_device(mapping->path))
            continue;
        uint64_t entry[3] = {mapping->start, mapping->end, mapping->offset / PAGE};
        buffer_append(&note, entry, sizeof entry);
        buffer_append(&names, mapping->path, strlen(mapping->path) + 1);
        header[0]++;
    }
    memcpy(note.data, header, sizeof header);
    buffer_append(&note, names.data, names.size);
    add_note(notes, NT_FILE, note.data, note.size);
}

// A debugger opens at the first thread.
static void add_notes(struct core *core, struct buffer *notes) {
    for (int failing = 1; failing >= 0; failing--)
        ARRAY_EACH (thread, core->threads)
            if (thread->capture.state && is_failing(core, thread) == failing) {
                settle_registers(core, thread);
                add_thread_notes(core, thread, notes);
            }
    add_process_notes(core, notes);
    add_file_note(core, notes);
}

// The file

// The count of program headers overflows into a section header, as elf(5) describes.
static void add_file_header(struct buffer *head, size_t count) {
    bool overflows = count >= PN_XNUM;
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(Elf64_Ehdr) + overflows * sizeof(Elf64_Shdr),
        .e_shoff = overflows * sizeof(Elf64_Ehdr),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = MIN(count, PN_XNUM),
        .e_shentsize = overflows * sizeof(Elf64_Shdr),
        .e_shnum = overflows};
    buffer_append(head, &header, sizeof header);
    if (overflows)
        buffer_append(head, &(Elf64_Shdr){.sh_size = 1, .sh_info = count}, sizeof(Elf64_Shdr));
}

// Makes all that comes before the memory, gives each segment its place, and returns the size.
static uint64_t lay_out(struct core *core, struct buffer *head) {
    AUTO(buffer_release) struct buffer notes = {0};
    add_notes(core, &notes);
    add_file_header(head, core->segments.count + 1);
    Elf64_Phdr entry = {.p_type = PT_NOTE, .p_filesz = notes.size, .p_align = 4};
    entry.p_offset = head->size + (core->segments.count + 1) * sizeof entry;
    buffer_append(head, &entry, sizeof entry);
    uint64_t offset = (entry.p_offset + notes.size + PAGE - 1) / PAGE * PAGE;
    ARRAY_EACH (segment, core->segments) {
        const struct mapping *mapping = segment->mapping;
        entry = (Elf64_Phdr){.p_type = PT_LOAD,
                             .p_flags = mapping->readable * PF_R | mapping->writable * PF_W |
                                        mapping->executable * PF_X,
                             .p_offset = segment->offset = offset,
                             .p_vaddr = mapping->start,
                             .p_filesz = segment->size,
                             .p_memsz = mapping->end - mapping->start,
                             .p_align = PAGE};
        buffer_append(head, &entry, sizeof entry);
        offset += segment->size;
    }
    buffer_append(head, notes.data, notes.size);
    return offset;
}

static bool put(struct core *core, uint64_t offset, const void *bytes, size_t size,
                struct error *error) {
    if (size > core->limit - core->written)
        return error_set(error, "it would be larger than the limit of %s",
                         phrase_bytes(core->limit).text);
    core->written += size;
    return (lseek(core->file, (off_t)offset, SEEK_SET) >= 0 &&
            file_write_all(core->file, bytes, size)) ||
           error_system(error, "cannot write %s", core->path);
}

// Private memory that is neither present nor swapped out was never used. Skipping it is what
// keeps a huge reservation cheap.
static bool is_untouched(const struct core *core, const struct segment *segment, uint64_t address,
                         size_t size) {
    uint64_t entries[CHUNK_PAGES], used = 0;
    ssize_t wanted = (ssize_t)(size / PAGE * sizeof *entries);
    if (segment->shared || segment->mapping->inode || segment->mapping->executable ||
        pread(core->pagemap, entries, wanted, (off_t)(address / PAGE * sizeof *entries)) != wanted)
        return false;
    for (size_t i = 0; i < size / PAGE; i++)
        used |= entries[i] >> 62;
    return !used;
}

// Pages that cannot be read, as past the end of a mapped file, are zeros. A thread that was not
// stopped may have woken, so its stack is put back to what goes with its registers.
static void read_chunk(const struct core *core, uint64_t address, uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size; done += PAGE) {
        done += process_read(core->space.pid, address + done, bytes + done, size - done);
        memset(bytes + done, 0, MIN(size - done, PAGE));
    }
    ARRAY_EACH (thread, core->threads) {
        const struct stack_copy *stack = &thread->capture.stack;
        uint64_t low = MAX(address, stack->start);
        uint64_t high = MIN(address + size, stack->start + stack->size);
        if (thread->hold != STOPPED && thread->capture.result == CAPTURE_PEEKED && low < high)
            memcpy(bytes + (low - address), stack->bytes + (low - stack->start), high - low);
    }
}

static bool put_sparse(struct core *core, uint64_t offset, const uint8_t *bytes, size_t size,
                       struct error *error) {
    static const uint8_t zeros[PAGE];
    for (size_t start = 0, end = 0; start < size; start = end += PAGE) {
        while (end < size && memcmp(bytes + end, zeros, PAGE) != 0)
            end += PAGE;
        if (end > start && !put(core, offset + start, bytes + start, end - start, error))
            return false;
    }
    return true;
}

static bool put_segment(struct core *core, const struct segment *segment, uint8_t *bytes,
                        struct error *error) {
    for (uint64_t done = 0; done < segment->size; done += CHUNK) {
        uint64_t address = segment->mapping->start + done;
        size_t size = MIN(segment->size - done, CHUNK);
        if (clock_now() >= core->deadline)
            return error_set(error, "time ran out after %s", phrase_bytes(core->written).text);
        if (is_untouched(core, segment, address, size))
            continue;
        read_chunk(core, address, bytes, size);
        if (!put_sparse(core, segment->offset + done, bytes, size, error))
            return false;
    }
    return true;
}

static bool put_contents(struct core *core, struct error *error) {
    AUTO(buffer_release) struct buffer head = {0};
    AUTO_FREE uint8_t *bytes = NEW(uint8_t, CHUNK);
    if (!list_segments(core))
        return error_set(error, "the process has ended");
    uint64_t size = lay_out(core, &head);
    struct rlimit allowed;
    if (getrlimit(RLIMIT_FSIZE, &allowed) == 0 && size > allowed.rlim_cur)
        return error_set(error, "it would be larger than `ulimit -f` allows");
    if (!put(core, 0, head.data, head.size, error))
        return false;
    ARRAY_EACH (segment, core->segments)
        if (!put_segment(core, segment, bytes, error))
            return false;
    // A process that is killed meanwhile reads as zeros from then on.
    char line[8];
    if (file_peek(proc_path(core->space.pid, "maps").text, line, sizeof line) <= 0)
        return error_set(error, "the process has ended");
    return ftruncate(core->file, (off_t)size) == 0 ||
           error_system(error, "cannot write %s", core->path);
}

static bool put_while_held(struct core *core, struct error *error) {
    pthread_t tracer;
    if ((errno = pthread_create(&tracer, NULL, hold_threads, core)))
        return error_system(error, "cannot start a thread");
    while (!core->stopped)
        futex_wait(&core->stopped, 0, SECOND);
    // Only now can the rank no longer fail between this look and the copy.
    const struct slot *slot = core->target->slot;
    core->fault = slot && slot->stage >= STAGE_ANNOUNCED ? &slot->fault : NULL;
    bool whole = put_contents(core, error);
    futex_post(&core->copied, 1);
    pthread_join(tracer, NULL);
    return whole;
}

// After pthread_exit in main, only other threads have mappings.
static bool open_process(struct core *core, struct error *error) {
    AUTO_FREE pid_t *tids = proc_list(proc_path(core->target->pid, "task").text);
    bool denied = false;
    for (pid_t *tid = tids; *tid && !address_space_open(&core->space, *tid); tid++) {
        denied = errno == EACCES || errno == EPERM;
        address_space_release(&core->space);
    }
    if (!proc_is_running(core->target->pid, core->target->start) ||
        (!core->space.mappings.count && !denied))
        return error_set(error, "the process has ended");
    AUTO_CLOSE int memory = open(proc_path(core->space.pid, "mem").text, O_RDONLY | O_CLOEXEC);
    core->pagemap = open(proc_path(core->space.pid, "pagemap").text, O_RDONLY | O_CLOEXEC);
    return memory >= 0 || error_set(error, "ptrace is denied");
}

static bool publish(struct core *core, struct error *error) {
    const char *path = core->path, *name = text_basename(path);
    AUTO_FREE char *draft = text_format("%.*s.%s.XXXXXX", (int)(name - path), path, name);
    if ((core->file = mkostemp(draft, O_CLOEXEC)) < 0)
        return error_system(error, "cannot write %s", path);
    bool whole = put_while_held(core, error);
    // A network file system may report a full disk only at close.
    if (close(core->file) != 0 || (whole && rename(draft, path) != 0))
        whole = error_system(error, "cannot write %s", path);
    if (!whole)
        unlink(draft);
    return whole;
}

static void core_release(struct core *core) {
    ARRAY_EACH (thread, core->threads) {
        capture_release(&thread->capture);
        free(thread->xstate.iov_base);
    }
    free(core->threads.items);
    free(core->segments.items);
    address_space_release(&core->space);
    descriptor_release(&core->pagemap);
}

bool core_file_write(const struct target *target, const char *path, uint64_t limit, nanos deadline,
                     uint64_t *written, struct error *error) {
    AUTO(core_release)
    struct core core = {
        .target = target, .path = path, .limit = limit, .deadline = deadline, .pagemap = -1};
    bool whole = open_process(&core, error) && publish(&core, error);
    *written = whole ? core.written : 0;
    return whole;
}
