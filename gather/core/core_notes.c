// The notes of a core: threads, process and mapped files.
#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/procfs.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/core/core_internal.h"

// The owner's name and the contents are each padded to four bytes.
static void add_owned_note(struct buffer *notes, const char *owner, uint32_t type,
                           const void *bytes, size_t size) {
    size_t owner_size = strlen(owner) + 1;
    buffer_append(notes, &(Elf64_Nhdr){owner_size, size, type}, sizeof(Elf64_Nhdr));
    buffer_append(notes, owner, owner_size);
    buffer_append(notes, "\0\0\0", -owner_size % 4);
    buffer_append(notes, bytes, size);
    buffer_append(notes, "\0\0\0", -size % 4);
}

static void add_note(struct buffer *notes, uint32_t type, const void *bytes, size_t size) {
    add_owned_note(notes, "CORE", type, bytes, size);
}

static void add_thread_notes(const struct core *core, const struct core_thread *thread,
                             struct buffer *notes) {
    int signal = core->fault ? core->fault->signal : 0; // gdb takes it from the last thread
    struct elf_prstatus status = {.pr_info.si_signo = signal,
                                  .pr_cursig = (short)signal,
                                  .pr_pid = thread->capture.tid,
                                  .pr_fpvalid = thread->vector.size > 0};
    memcpy(status.pr_reg, thread->stop.registers.words, sizeof status.pr_reg);
    add_note(notes, NT_PRSTATUS, &status, sizeof status);
    siginfo_t info = {.si_signo = signal, .si_code = signal ? core->fault->code : 0};
    if (signal && core->fault->code > 0)
        info.si_addr = (void *)core->fault->address;
    else if (signal)
        info.si_pid = core->fault->sender;
    add_note(notes, NT_SIGINFO, &info, sizeof info);
    struct register_note vector[VECTOR_NOTE_LIMIT];
    for (size_t i = 0, count = arch_vector_notes(&thread->vector, vector); i < count; i++)
        add_owned_note(notes, vector[i].owner, vector[i].type, vector[i].bytes, vector[i].size);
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
        file_peek(proc_path(core->live_tid, "cmdline").text, info.pr_psargs, ELF_PRARGSZ);
    for (ssize_t i = 0; i < length - 1; i++)
        if (!info.pr_psargs[i])
            info.pr_psargs[i] = ' ';
    add_note(notes, NT_PRPSINFO, &info, sizeof info);
    char auxv[4096];
    length = file_peek(proc_path(core->live_tid, "auxv").text, auxv, sizeof auxv);
    add_note(notes, NT_AUXV, auxv, MAX(length, 0));
}

// Shared files are left out. Most are MPI's, which go with the job, and gdb warns of each one.
static void add_file_note(const struct core *core, struct buffer *notes) {
    AUTO(buffer_release) struct buffer note = {0}, names = {0};
    uint64_t header[2] = {0, core->page_size};
    buffer_append(&note, header, sizeof header);
    ARRAY_EACH (segment, core->segments) {
        const struct mapping *mapping = segment->mapping;
        if (mapping->path[0] != '/' || segment->shared || mapping_is_device(mapping))
            continue;
        uint64_t entry[3] = {mapping->start, mapping->end, mapping->offset / core->page_size};
        buffer_append(&note, entry, sizeof entry);
        buffer_append(&names, mapping->path, strlen(mapping->path) + 1);
        header[0]++;
    }
    memcpy(note.data, header, sizeof header);
    buffer_append(&note, names.data, names.size);
    add_note(notes, NT_FILE, note.data, note.size);
}

// A debugger opens at the first thread.
void core_add_notes(struct core *core, struct buffer *notes) {
    for (int failing = 1; failing >= 0; failing--)
        ARRAY_EACH (thread, core->threads)
            if (thread->capture.state && core_is_failing(core, thread) == failing) {
                core_settle_registers(core, thread);
                add_thread_notes(core, thread, notes);
            }
    add_process_notes(core, notes);
    add_file_note(core, notes);
}
