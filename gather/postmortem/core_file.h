// An ELF core file, whether the kernel, gcore or ATP wrote it. It may be cut short or damaged. It
// is read piece by piece, since only a few pages of its gigabytes are needed.
#pragma once

#include <signal.h>

#include "common/clock.h"
#include "common/error.h"
#include "gather/arch/arch.h"
#include "gather/inspect/address_space.h"
#include "gather/postmortem/notes.h"

struct core_file {
    const char *path;
    int descriptor;
    uint64_t size;
    nanos written;           // wall clock
    bool is_truncated;       // its headers promise more than it has
    ARRAY(Elf64_Phdr) loads; // in rising order
    struct buffer notes;     // all that follows points into them

    ARRAY(struct dumped_thread {
        pid_t tid;
        int signal;     // that ended the process, or 0
        siginfo_t info; // its si_signo is 0 if it is not known
        struct kernel_registers registers;
        struct bytes vector;
    })
    threads; // at least one; that which received the signal comes first
    ARRAY(struct mapped_file {
        uint64_t start, end, offset;
        const char *path;
    })
    files;
    struct bytes auxv;
    pid_t pid;
    char command[ELF_PRARGSZ + 1]; // the start of the command line

    struct address_space space; // see core_source.h
};

// Whether it is a plain file that starts like a core. This does not disturb a pipe.
bool core_file_recognize(const char *path);

// `path` must outlive the core. The message names it.
struct core_file *core_file_open(const char *path, struct error *error);
// The same for a descriptor, which it takes over.
struct core_file *core_file_adopt(const char *path, int descriptor, struct error *error);
void core_file_close(struct core_file **core);
#define AUTO_CORE_FILE AUTO(core_file_close) struct core_file

// The segment that covers an address, whether or not the file has its contents. Or NULL.
const Elf64_Phdr *core_file_load_at(const struct core_file *core, uint64_t address);
// Reads memory that the file itself holds. Returns how many bytes it has there.
size_t core_file_read(const struct core_file *core, uint64_t address, void *bytes, size_t size);
// An entry of the auxiliary vector, or 0.
uint64_t core_file_auxv(const struct core_file *core, uint64_t type);
