#include "gather/postmortem/core_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// A process has at most vm.max_map_count mappings, and a thread's notes take a few KiB.
enum { SEGMENT_LIMIT = 1 << 22, NOTES_LIMIT = 256 << 20 };

static size_t read_at(const struct core_file *core, uint64_t offset, void *bytes, size_t size) {
    if (offset >= core->size)
        return 0;
    ssize_t length = pread(core->descriptor, bytes, MIN(size, core->size - offset), (off_t)offset);
    return MAX(length, 0);
}

// Opening a device or a pipe may have effects.
static int open_plain_file(const char *path) {
    struct stat status;
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    return open(path, O_CLOEXEC | (is_special ? O_PATH : O_RDONLY));
}

static bool read_header(int descriptor, Elf64_Ehdr *header) {
    *header = (Elf64_Ehdr){0};
    return pread(descriptor, header, sizeof *header, 0) > 0 &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_type == ET_CORE;
}

bool core_file_recognize(const char *path) {
    AUTO_CLOSE int descriptor = open_plain_file(path);
    return read_header(descriptor, &(Elf64_Ehdr){0});
}

// A large count overflows into the first section header, as elf(5) describes.
static size_t count_segments(const struct core_file *core, const Elf64_Ehdr *header) {
    Elf64_Shdr first;
    bool overflows = header->e_phnum == PN_XNUM &&
                     read_at(core, header->e_shoff, &first, sizeof first) == sizeof first;
    size_t count = overflows ? first.sh_info : header->e_phnum;
    return MIN(count, MIN(SEGMENT_LIMIT, core->size / sizeof(Elf64_Phdr)));
}

static void append_notes(struct core_file *core, const Elf64_Phdr *segment) {
    size_t size = MIN(MIN(segment->p_filesz, core->size), NOTES_LIMIT - core->notes.size);
    buffer_grow(&core->notes, size);
    core->notes.size += read_at(core, segment->p_offset, core->notes.data + core->notes.size, size);
}

static bool follows_loads(const struct core_file *core, const Elf64_Phdr *load) {
    const Elf64_Phdr *last = core->loads.count ? &core->loads.items[core->loads.count - 1] : NULL;
    return load->p_vaddr + load->p_memsz > load->p_vaddr &&
           (!last || load->p_vaddr >= last->p_vaddr + last->p_memsz);
}

static int order_segments(const void *a, const void *b) {
    return ORDER(((const Elf64_Phdr *)a)->p_vaddr, ((const Elf64_Phdr *)b)->p_vaddr);
}

static void read_segments(struct core_file *core, const Elf64_Ehdr *header) {
    size_t count = count_segments(core, header);
    AUTO_FREE Elf64_Phdr *segments = NEW(Elf64_Phdr, count + 1);
    count = read_at(core, header->e_phoff, segments, count * sizeof *segments) / sizeof *segments;
    core->is_truncated = count < header->e_phnum || !count;
    qsort(segments, count, sizeof *segments, order_segments);
    for (Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        core->is_truncated |=
            segment->p_filesz &&
            (segment->p_offset > core->size || segment->p_filesz > core->size - segment->p_offset);
        if (segment->p_type == PT_NOTE)
            append_notes(core, segment);
        segment->p_filesz = MIN(segment->p_filesz, segment->p_memsz);
        if (segment->p_type == PT_LOAD && follows_loads(core, segment))
            *ARRAY_ADD(core->loads) = *segment;
    }
}

static void take_thread(struct core_file *core, struct bytes contents) {
    struct elf_prstatus status;
    memcpy(&status, contents.start, sizeof status);
    struct dumped_thread *thread = ARRAY_ADD(core->threads);
    thread->tid = status.pr_pid;
    thread->signal = status.pr_cursig;
    memcpy(thread->registers.words, status.pr_reg, sizeof thread->registers.words);
}

// These two belong to the thread before them.
static void take_signal(struct core_file *core, struct bytes contents) {
    if (core->threads.count)
        memcpy(&core->threads.items[core->threads.count - 1].info, contents.start,
               sizeof(siginfo_t));
}

static void take_vector(struct core_file *core, struct bytes contents) {
    if (core->threads.count)
        core->threads.items[core->threads.count - 1].vector = contents;
}

static void take_process(struct core_file *core, struct bytes contents) {
    struct elf_prpsinfo info;
    memcpy(&info, contents.start, sizeof info);
    core->pid = info.pr_pid;
    memcpy(core->command, info.pr_psargs, ELF_PRARGSZ);
}

static void take_auxv(struct core_file *core, struct bytes contents) {
    core->auxv = contents;
}

// The note holds a count, the page size, a start, end and page for each file, and then their names.
static void take_files(struct core_file *core, struct bytes contents) {
    enum { HEADER_WORDS = 2, ENTRY_WORDS = 3 };
    uint64_t count = MIN(bytes_word(contents, 0), contents.size), previous_end = 0;
    size_t name = (HEADER_WORDS + ENTRY_WORDS * count) * sizeof(uint64_t);
    core->files.count = 0;
    for (size_t at = HEADER_WORDS; count-- && name < contents.size; at += ENTRY_WORDS) {
        struct mapped_file file = {bytes_word(contents, at), bytes_word(contents, at + 1),
                                   bytes_word(contents, at + 2) * bytes_word(contents, 1),
                                   contents.start + name};
        name += strnlen(file.path, contents.size - name) + 1;
        if (name > contents.size || file.start < previous_end || file.end <= file.start)
            continue;
        *ARRAY_ADD(core->files) = file;
        previous_end = file.end;
    }
}

static void read_notes(struct core_file *core) {
    static const struct {
        uint32_t type;
        size_t least_size;
        void (*take)(struct core_file *core, struct bytes contents);
    } kinds[] = {
        {NT_PRSTATUS, sizeof(struct elf_prstatus), take_thread},
        {NT_SIGINFO, sizeof(siginfo_t), take_signal},
        {NT_FPREGSET, 0, take_vector},
        {NT_PRPSINFO, sizeof(struct elf_prpsinfo), take_process},
        {NT_AUXV, 0, take_auxv},
        {NT_FILE, 0, take_files},
    };
    struct bytes rest = {core->notes.data, core->notes.size};
    for (struct note note; note_shift(&rest, &note);)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (note.type == kinds[i].type && note_is_by(&note, "CORE") &&
                note.contents.size >= kinds[i].least_size)
                kinds[i].take(core, note.contents);
}

static bool read_core(struct core_file *core, struct error *error) {
    struct stat status;
    Elf64_Ehdr header;
    if (core->descriptor < 0 || fstat(core->descriptor, &status) != 0)
        return error_system(error, "cannot read %s", core->path);
    core->size = status.st_size;
    core->written = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
    if (!read_header(core->descriptor, &header))
        return error_set(error, "%s is %s", core->path, core->size ? "not a core file" : "empty");
    if (core->size >= sizeof header &&
        (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != arch_traits.elf_machine))
        return error_set(error, "%s is of another kind of processor", core->path);
    read_segments(core, &header);
    read_notes(core);
    if (!core->threads.count)
        return error_set(error, "%s is cut short or damaged, and has no thread's registers",
                         core->path);
    core->pid = core->pid > 0 ? core->pid : MAX(core->threads.items[0].tid, 0);
    return true;
}

struct core_file *core_file_adopt(const char *path, int descriptor, struct error *error) {
    struct core_file *core = NEW(struct core_file, 1);
    core->path = path;
    core->descriptor = descriptor;
    if (!read_core(core, error))
        core_file_close(&core);
    return core;
}

struct core_file *core_file_open(const char *path, struct error *error) {
    return core_file_adopt(path, open_plain_file(path), error);
}

void core_file_close(struct core_file **core) {
    if (!*core)
        return;
    address_space_release(&(*core)->space);
    descriptor_release(&(*core)->descriptor);
    buffer_release(&(*core)->notes);
    free((*core)->loads.items);
    free((*core)->threads.items);
    free((*core)->files.items);
    memory_release(core);
}

static int order_by_address(const void *key, const void *item) {
    const Elf64_Phdr *load = item;
    uint64_t address = *(const uint64_t *)key;
    return address < load->p_vaddr ? -1 : address - load->p_vaddr >= load->p_memsz;
}

const Elf64_Phdr *core_file_load_at(const struct core_file *core, uint64_t address) {
    if (!core->loads.count)
        return NULL;
    return bsearch(&address, core->loads.items, core->loads.count, sizeof(Elf64_Phdr),
                   order_by_address);
}

size_t core_file_read(const struct core_file *core, uint64_t address, void *bytes, size_t size) {
    size_t done = 0;
    for (const Elf64_Phdr *load; done < size && (load = core_file_load_at(core, address + done));) {
        uint64_t into = address + done - load->p_vaddr;
        size_t length = into < load->p_filesz
                            ? read_at(core, load->p_offset + into, (char *)bytes + done,
                                      MIN(size - done, load->p_filesz - into))
                            : 0;
        if (!length)
            break;
        done += length;
    }
    return done;
}

uint64_t core_file_auxv(const struct core_file *core, uint64_t type) {
    for (size_t i = 0; bytes_word(core->auxv, i) != AT_NULL; i += 2)
        if (bytes_word(core->auxv, i) == type)
            return bytes_word(core->auxv, i + 1);
    return 0;
}
