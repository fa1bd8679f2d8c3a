// A damaged core gives an error or a report that can be stored and read again. The seed is a small
// core of this very program, so that its stack is unwound and its variables are read.
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/files.h"
#include "gather/postmortem/core_file.h"
#include "gather/postmortem/core_report.h"
#include "tests/fuzz/fuzz.h"
#include "tree-merge/render/summary.h"

const char *const fuzz_seeds[] = {NULL};
const unsigned fuzz_rounds = 3000;

enum { PAGE = 4096, STACK_SIZE = 1024, START = 0x10000 };
enum { NOTES, START_OF_PROCESS, PROGRAM_HEAD, STACK, SEGMENTS };

static void add_note(struct buffer *notes, uint32_t type, const void *bytes, size_t size) {
    buffer_append(notes, &(Elf64_Nhdr){sizeof "CORE", size, type}, sizeof(Elf64_Nhdr));
    buffer_append(notes, "CORE\0\0\0", 8);
    buffer_append(notes, bytes, size);
    buffer_append(notes, "\0\0\0", -size % 4);
}

// Returns where the program starts.
static uint64_t add_file_note(struct buffer *notes) {
    AUTO(address_space_release) struct address_space space;
    AUTO(buffer_release) struct buffer note = {0}, names = {0};
    CHECK(address_space_open(&space, getpid()));
    const struct mapping *first = address_space_mapping(&space, getauxval(AT_PHDR));
    uint64_t header[2] = {0, PAGE};
    buffer_append(&note, header, sizeof header);
    for (const struct mapping *at = first; at->inode == first->inode; at++, header[0]++) {
        buffer_append(&note, (uint64_t[]){at->start, at->end, at->offset / PAGE},
                      3 * sizeof *header);
        buffer_append(&names, at->path, strlen(at->path) + 1);
    }
    memcpy(note.data, header, sizeof header);
    buffer_append(&note, names.data, names.size);
    add_note(notes, NT_FILE, note.data, note.size);
    return first->start;
}

// What the kernel puts at the top of the stack, here at address START.
static void add_start(struct buffer *notes, struct buffer *memory) {
    static const char strings[] = "0123456789abcdefx86_64\0\0\0./solver\0input\0"
                                  "OMPI_COMM_WORLD_RANK=3\0OMPI_COMM_WORLD_SIZE=5";
    const uint64_t vectors[] = {2, START + PAGE, START + PAGE, 0, START + PAGE, 0};
    uint64_t random = START + sizeof vectors + 10 * sizeof(uint64_t);
    const uint64_t auxv[10] = {AT_PHDR,     getauxval(AT_PHDR), AT_RANDOM, random,
                               AT_PLATFORM, random + 16,        AT_EXECFN, random + sizeof strings};
    add_note(notes, NT_AUXV, auxv, sizeof auxv);
    buffer_append(memory, vectors, sizeof vectors);
    buffer_append(memory, auxv, sizeof auxv);
    buffer_append(memory, strings, sizeof strings);
}

// A sanitizer would object to the reading of other functions' frames.
static void add_own_memory(struct buffer *memory, uint64_t address, size_t size) {
    buffer_grow(memory, size);
    memory->size = process_read(getpid(), address, memory->data, size);
}

// Returns its stack pointer.
static uint64_t add_thread(struct buffer *notes, const ucontext_t *context) {
    struct registers registers;
    struct kernel_registers kernel = {0};
    struct elf_prstatus status = {.pr_cursig = SIGSEGV, .pr_pid = 77};
    registers_from_context(&registers, context);
    arch_registers_to_kernel(&kernel, &registers, -1);
    memcpy(status.pr_reg, kernel.words, sizeof status.pr_reg);
    add_note(notes, NT_PRSTATUS, &status, sizeof status);
    add_note(notes, NT_SIGINFO, &(siginfo_t){.si_signo = SIGSEGV, .si_code = SEGV_MAPERR},
             sizeof(siginfo_t));
    add_note(notes, NT_PRPSINFO,
             &(struct elf_prpsinfo){.pr_pid = 77, .pr_psargs = "./solver input"},
             sizeof(struct elf_prpsinfo));
    return registers.value[REGISTER_SP];
}

static void write_core(struct buffer *seed, const ucontext_t *context) {
    struct buffer parts[SEGMENTS] = {0};
    uint64_t addresses[SEGMENTS] = {[START_OF_PROCESS] = START};
    addresses[STACK] = add_thread(&parts[NOTES], context);
    addresses[PROGRAM_HEAD] = add_file_note(&parts[NOTES]);
    add_start(&parts[NOTES], &parts[START_OF_PROCESS]);
    add_own_memory(&parts[STACK], addresses[STACK], STACK_SIZE);
    add_own_memory(&parts[PROGRAM_HEAD], addresses[PROGRAM_HEAD], PAGE);
    Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                         .e_type = ET_CORE,
                         .e_machine = arch_traits.elf_machine,
                         .e_phoff = sizeof header,
                         .e_phnum = SEGMENTS};
    buffer_append(seed, &header, sizeof header);
    for (size_t i = 0, offset = sizeof header + SEGMENTS * sizeof(Elf64_Phdr); i < SEGMENTS;
         offset += parts[i++].size)
        buffer_append(seed,
                      &(Elf64_Phdr){i == NOTES ? PT_NOTE : PT_LOAD, PF_R, offset, addresses[i],
                                    .p_filesz = parts[i].size, .p_memsz = parts[i].size},
                      sizeof(Elf64_Phdr));
    for (size_t i = 0; i < SEGMENTS; i++) {
        buffer_append(seed, parts[i].data, parts[i].size);
        buffer_release(&parts[i]);
    }
}

// The summary and the JSON of the core, or NULL. The caller frees it.
static char *summarize(const void *data, size_t size) {
    AUTO_CLOSE int file = memfd_create("core", 0);
    CHECK(file >= 0 && file_write_all(file, data, size));
    struct short_string path = short_format("/proc/self/fd/%d", file);
    AUTO(origin_release) struct origin origin = {0};
    struct error error = {""};
    AUTO_REPORT struct report *report = core_report_load((char *[]){path.text}, 1, &origin, &error);
    if (!report) {
        CHECK(strstr(error.text, path.text));
        return NULL;
    }
    AUTO(buffer_release) struct buffer json = {0}, summary = {0};
    report_write_json(report, &json);
    AUTO_REPORT struct report *again = report_read_json(json.data, json.size, &error);
    if (!again)
        error_print(0, "%s", error.text);
    CHECK(again && again->processes.count == 1);
    summary_write(report, SUMMARY_WHOLE, &summary);
    buffer_add(&summary, json.data);
    return buffer_take(&summary);
}

// A sanitizer would move the variables out of the frame.
__attribute__((noinline, no_sanitize("address"))) static void dump_here(struct buffer *seed,
                                                                        const char *title) {
    static ucontext_t context;
    struct {
        const char *text;
        double weights[2];
    } volatile kept = {title, {0.5, 2}};
    getcontext(&context);
    write_core(seed, &context);
    CHECK(kept.text == title);
}

void fuzz_binary_seed(struct buffer *seed) {
    dump_here(seed, "in the program's file");
    AUTO_FREE char *summary = summarize(seed->data, seed->size);
    CHECK(summary && strstr(summary, "(./solver, 5 ranks) crashed"));
    CHECK(strstr(summary, "Rank 3 (pid 77) died of SIGSEGV") && strstr(summary, "dump_here"));
    CHECK(strstr(summary, "{text = \\\"in the program's file\\\", weights = array[2]}"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    free(summarize(data, size));
    return 0;
}
