#include "gather/symbols/mapped_elf.h"

#include <elfutils/libdwelf.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "tree-merge/model/intern.h"

// Asking a file server may be slow.
#define STAT_INTERVAL (100 * MILLISECOND)

// Linkers put the headers and the build id first.
enum { HEAD_SIZE = 1536 };

struct watched_elf {
    struct mapped_elf file;
    const char *bytes;
    size_t size;
    volatile sig_atomic_t changed;
    char head[HEAD_SIZE]; // as it was
    bool head_has_id;
    const char *path;
    struct stat status;
    nanos next_stat;
    struct watched_elf *next;
};

static struct watched_elf *watched;
static __thread struct watched_elf *being_opened; // only libelf knows yet where it lies
static struct sigaction earlier_action;

static struct watched_elf *file_around(const char *address) {
    for (struct watched_elf *file = watched; file; file = file->next)
        if ((uintptr_t)address - (uintptr_t)file->bytes < file->size)
            return file;
    return being_opened;
}

static bool map_zeros(const char *address) {
    size_t page = getpagesize();
    return mmap((void *)((uintptr_t)address & -page), page, PROT_READ,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

// The access is made again when this returns.
static void on_bus_error(int signal, siginfo_t *info, void *context) {
    bool is_fault = info->si_code > 0;
    struct watched_elf *file = is_fault ? file_around(info->si_addr) : NULL;
    if (file && map_zeros(info->si_addr))
        file->changed = true;
    else if (is_fault)
        sigaction(SIGBUS, &earlier_action, NULL);
}

// A fault kills a thread that blocks its signal, as an agent's threads do.
static void catch_bus_errors(void) {
    static __thread bool is_caught;
    if (is_caught)
        return;
    is_caught = true;
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction found;
    if (sigaction(SIGBUS, &action, &found) == 0 && found.sa_sigaction != on_bus_error)
        earlier_action = found;
    sigaddset(&action.sa_mask, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

static void read_build_id(struct watched_elf *self) {
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(self->file.elf, &bytes);
    AUTO(buffer_release) struct buffer text = {0};
    for (ssize_t i = 0; i < size; i++)
        buffer_format(&text, "%02x", ((const uint8_t *)bytes)[i]);
    self->file.build_id = intern(text.data);
    self->head_has_id = size > 0 && memmem(self->head, HEAD_SIZE, bytes, size);
}

static void watch(struct watched_elf *self, Elf *elf) {
    self->file.elf = elf;
    self->bytes = elf_rawfile(elf, &self->size);
    if (self->bytes)
        memcpy(self->head, self->bytes, MIN(self->size, HEAD_SIZE));
    read_build_id(self);
    self->next = watched;
    watched = self;
}

// The file is mapped, so the descriptor is not needed afterwards.
struct mapped_elf *mapped_elf_open(const char *path, int descriptor) {
    struct watched_elf *self = NEW(struct watched_elf, 1);
    if (descriptor < 0)
        return &self->file;
    fstat(descriptor, &self->status);
    self->file.modified = self->status.st_mtime;
    self->path = path;
    self->next_stat = clock_now() + STAT_INTERVAL;
    catch_bus_errors();
    elf_version(EV_CURRENT);
    being_opened = self;
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf && elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDREAD) == 0)
        watch(self, elf);
    else
        elf_end(elf);
    being_opened = NULL;
    close(descriptor);
    return &self->file;
}

struct mapped_elf *mapped_elf_adopt(char *image, size_t size) {
    struct watched_elf *self = NEW(struct watched_elf, 1);
    elf_version(EV_CURRENT);
    watch(self, elf_memory(image, size));
    return &self->file;
}

void mapped_elf_close(struct mapped_elf **file) {
    struct watched_elf *self = (struct watched_elf *)*file, **link = &watched;
    while (*link && *link != self)
        link = &(*link)->next;
    if (*link)
        *link = self->next;
    elf_end(self->file.elf);
    free(self);
    *file = NULL;
}

// A path that leads to another file by now says nothing about the one that is mapped.
static bool was_written_to(struct watched_elf *self) {
    if (!self->path || clock_now() < self->next_stat)
        return false;
    self->next_stat = clock_now() + STAT_INTERVAL;
    struct stat now, *then = &self->status;
    return stat(self->path, &now) == 0 && now.st_dev == then->st_dev &&
           now.st_ino == then->st_ino &&
           memcmp(&now.st_mtim, &then->st_mtim, sizeof now.st_mtim) != 0;
}

// Without a build id, two builds can have the same head.
bool mapped_elf_has_changed(struct mapped_elf *file) {
    struct watched_elf *self = (struct watched_elf *)file;
    catch_bus_errors();
    if (self->bytes && !self->changed &&
        (memcmp(self->head, self->bytes, MIN(self->size, HEAD_SIZE)) != 0 ||
         (!self->head_has_id && was_written_to(self))))
        self->changed = true;
    return self->changed;
}
