#include "gather/core/core_write.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/core/core_internal.h"

// Memory is copied this many pages at a time.
enum { CHUNK_PAGES = 256 };
#define STOPPED_RECHECK_INTERVAL SECOND

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_SWAPPED (UINT64_C(1) << 62)

// The bits of coredump_filter, as core(5) describes them.
enum {
    DUMP_ANONYMOUS_PRIVATE = 1 << 0,
    DUMP_ANONYMOUS_SHARED = 1 << 1,
    DUMP_FILE_PRIVATE = 1 << 2,
    DUMP_FILE_SHARED = 1 << 3,
    DUMP_ELF_HEADERS = 1 << 4,
    DUMP_HUGE_PRIVATE = 1 << 5,
    DUMP_HUGE_SHARED = 1 << 6,
    DUMP_DEFAULT =
        DUMP_ANONYMOUS_PRIVATE | DUMP_ANONYMOUS_SHARED | DUMP_ELF_HEADERS | DUMP_HUGE_PRIVATE,
};

static size_t chunk_size(const struct core *core) {
    return CHUNK_PAGES * core->page_size;
}

static bool is_elf_header(const struct core *core, const struct mapping *mapping) {
    char magic[SELFMAG];
    return mapping->offset == 0 &&
           address_space_read(&core->space, mapping->start, magic, SELFMAG) == SELFMAG &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

// Follows vma_dump_size in the kernel's fs/coredump.c. `details` is the mapping's entry in smaps.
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
        strstr(flags, " pf") || mapping_is_device(mapping))
        return 0;
    if (strstr(flags, " ht"))
        return filter & (segment->shared ? DUMP_HUGE_SHARED : DUMP_HUGE_PRIVATE) ? whole : 0;
    if (segment->shared)
        return filter & (nameless ? DUMP_ANONYMOUS_SHARED : DUMP_FILE_SHARED) ? whole : 0;
    if ((changed && filter & DUMP_ANONYMOUS_PRIVATE) ||
        (mapping->inode && filter & DUMP_FILE_PRIVATE))
        return whole;
    return mapping->inode && filter & DUMP_ELF_HEADERS && is_elf_header(core, mapping)
               ? core->page_size
               : 0;
}

static bool list_segments(struct core *core) {
    AUTO(buffer_release) struct buffer smaps = {0};
    char text[32];
    pid_t pid = core->live_tid;
    address_space_release(&core->space); // it may have changed before the threads stood still
    if (!address_space_open(&core->space, pid) ||
        !file_read(proc_path(pid, "smaps").text, 1 << 30, &smaps, NULL))
        return false;
    bool has_filter = file_peek(proc_path(pid, "coredump_filter").text, text, sizeof text) > 0;
    unsigned filter = has_filter ? strtoul(text, NULL, 16) : DUMP_DEFAULT;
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

// The count of program headers overflows into a section header, as elf(5) describes.
static void add_file_header(struct buffer *head, size_t count) {
    bool overflows = count >= PN_XNUM;
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = arch_traits.elf_machine,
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
    core_add_notes(core, &notes);
    add_file_header(head, core->segments.count + 1);
    Elf64_Phdr entry = {.p_type = PT_NOTE, .p_filesz = notes.size, .p_align = 4};
    entry.p_offset = head->size + (core->segments.count + 1) * sizeof entry;
    buffer_append(head, &entry, sizeof entry);
    uint64_t offset = (entry.p_offset + notes.size + core->page_size - 1) & -core->page_size;
    ARRAY_EACH (segment, core->segments) {
        const struct mapping *mapping = segment->mapping;
        entry = (Elf64_Phdr){.p_type = PT_LOAD,
                             .p_flags = mapping->readable * PF_R | mapping->writable * PF_W |
                                        mapping->executable * PF_X,
                             .p_offset = segment->offset = offset,
                             .p_vaddr = mapping->start,
                             .p_filesz = segment->size,
                             .p_memsz = mapping->end - mapping->start,
                             .p_align = core->page_size};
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
                         size_phrase(core->limit).text);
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
    ssize_t wanted = (ssize_t)(size / core->page_size * sizeof *entries);
    if (segment->shared || segment->mapping->inode || segment->mapping->executable ||
        pread(core->pagemap, entries, wanted,
              (off_t)(address / core->page_size * sizeof *entries)) != wanted)
        return false;
    for (size_t i = 0; i < size / core->page_size; i++)
        used |= entries[i] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED);
    return !used;
}

// Pages that cannot be read, as past the end of a mapped file, are zeros. A thread that was not
// stopped may have woken, so its stack is put back to what goes with its registers.
static void read_chunk(const struct core *core, uint64_t address, uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size; done += core->page_size) {
        done += address_space_read(&core->space, address + done, bytes + done, size - done);
        memset(bytes + done, 0, MIN(size - done, core->page_size));
    }
    ARRAY_EACH (thread, core->threads) {
        const struct stack_copy *stack = &thread->capture.stack;
        uint64_t low = MAX(address, stack->start);
        uint64_t high = MIN(address + size, stack->start + stack->size);
        if (core_thread_was_peeked(thread) && low < high)
            memcpy(bytes + (low - address), stack->bytes + (low - stack->start), high - low);
    }
}

static bool is_all_zero(const uint8_t *bytes, size_t size) {
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static bool put_sparse(struct core *core, uint64_t offset, const uint8_t *bytes, size_t size,
                       struct error *error) {
    for (size_t start = 0, end = 0; start < size; start = end += core->page_size) {
        while (end < size && !is_all_zero(bytes + end, core->page_size))
            end += core->page_size;
        if (end > start && !put(core, offset + start, bytes + start, end - start, error))
            return false;
    }
    return true;
}

static bool put_segment(struct core *core, const struct segment *segment, uint8_t *bytes,
                        struct error *error) {
    for (uint64_t done = 0; done < segment->size; done += chunk_size(core)) {
        uint64_t address = segment->mapping->start + done;
        size_t size = MIN(segment->size - done, chunk_size(core));
        if (clock_now() >= core->deadline)
            return error_set(error, "time ran out after %s", size_phrase(core->written).text);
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
    AUTO_FREE uint8_t *bytes = NEW(uint8_t, chunk_size(core));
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
    if (file_peek(proc_path(core->live_tid, "maps").text, line, sizeof line) <= 0)
        return error_set(error, "the process has ended");
    return ftruncate(core->file, (off_t)size) == 0 ||
           error_system(error, "cannot write %s", core->path);
}

static bool put_while_held(struct core *core, struct error *error) {
    pthread_t tracer;
    if ((errno = pthread_create(&tracer, NULL, core_hold_threads, core)))
        return error_system(error, "cannot start a thread");
    while (!core->stopped)
        futex_wait(&core->stopped, 0, STOPPED_RECHECK_INTERVAL);
    // Only now can the rank no longer fail between this check and the copy.
    const struct rank_failure *failure = shm_failure(core->target->shm);
    core->fault = failure ? &failure->fault : NULL;
    bool whole = put_contents(core, error);
    futex_post(&core->copied, 1);
    pthread_join(tracer, NULL);
    return whole;
}

static bool open_process(struct core *core, struct error *error) {
    thread_list threads = source_threads(live_process(core->target->pid));
    bool denied = false;
    if (address_space_open_any(&core->space, &threads, &denied))
        core->live_tid = core->space.source.tid;
    free(threads.items);
    if (!target_is_running(core->target) || (!core->space.mappings.count && !denied))
        return error_set(error, "the process has ended");
    AUTO_CLOSE int memory = open(proc_path(core->live_tid, "mem").text, O_RDONLY | O_CLOEXEC);
    core->pagemap = open(proc_path(core->live_tid, "pagemap").text, O_RDONLY | O_CLOEXEC);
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
        free(thread->vector.bytes);
    }
    free(core->threads.items);
    free(core->segments.items);
    address_space_release(&core->space);
    descriptor_release(&core->pagemap);
}

bool core_write(const struct target *target, const char *path, uint64_t limit, nanos deadline,
                uint64_t *written, struct error *error) {
    AUTO(core_release)
    struct core core = {.target = target,
                        .path = path,
                        .limit = limit,
                        .deadline = deadline,
                        .page_size = getpagesize(),
                        .pagemap = -1};
    bool whole = open_process(&core, error) && publish(&core, error);
    *written = whole ? core.written : 0;
    return whole;
}
