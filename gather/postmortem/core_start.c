// The kernel lays out the top of the first stack like this, from low addresses to high ones:
//
//   argc, argv[], envp[], the auxiliary vector, random bytes, the platform's name, zeros,
//   the arguments' strings, the environment's strings, the program's path
//
// The strings are read rather than envp, which setenv and unsetenv change.
#include "gather/postmortem/core_start.h"

#include "gather/inspect/frame_cursor.h"

enum { RANDOM_SIZE = 16, STRINGS_LIMIT = 16 << 20, VECTORS_LIMIT = 256 << 10 };

// Going down from the auxiliary vector, argc is the first word that is neither NULL nor a pointer.
static uint64_t find_argc(const struct core_file *core, uint64_t random) {
    const Elf64_Phdr *stack = core_file_load_at(core, random);
    uint64_t end = random - random % WORD_SIZE;
    size_t size = stack && end > stack->p_vaddr ? MIN(end - stack->p_vaddr, VECTORS_LIMIT) : 0;
    AUTO_FREE char *copy = memory_resize(NULL, size + 1, 1);
    struct bytes below = {copy, core_file_read(core, end - size, copy, size)};
    size_t index = below.size / WORD_SIZE;
    while (index && !(bytes_word(below, index - 1) == bytes_word(core->auxv, 0) &&
                      bytes_word(below, index) == bytes_word(core->auxv, 1)))
        index--;
    for (index -= index > 0; index-- > 0;)
        if (bytes_word(below, index) - 1 < VECTORS_LIMIT / WORD_SIZE)
            return bytes_word(below, index);
    return 1;
}

static bool read_strings(struct core_start *start, const struct core_file *core) {
    uint64_t random = core_file_auxv(core, AT_RANDOM), platform = core_file_auxv(core, AT_PLATFORM);
    uint64_t first = platform ? platform : random + RANDOM_SIZE;
    uint64_t size = core_file_auxv(core, AT_EXECFN) - first;
    if (!random || size > STRINGS_LIMIT)
        return false;
    buffer_grow(&start->text, size);
    if (core_file_read(core, first, start->text.data, size) != size)
        return false;
    char *text = start->text.data, *end = text + size;
    *end = '\0';
    for (text += platform ? strlen(text) : 0; text < end && !*text;)
        text++;
    for (uint64_t argc = find_argc(core, random); text < end; text += strlen(text) + 1)
        if (start->arguments.count < argc)
            *ARRAY_ADD(start->arguments) = text;
        else
            *ARRAY_ADD(start->environment) = text;
    return start->arguments.count > 0;
}

void core_start_read(struct core_start *start, const struct core_file *core) {
    *start = (struct core_start){0};
    start->is_whole = read_strings(start, core);
    if (!start->is_whole) {
        buffer_add(&start->text, core->command);
        for (char *rest = start->text.data, *word; (word = strsep(&rest, " ")) && *word;)
            *ARRAY_ADD(start->arguments) = word;
    }
    *ARRAY_ADD(start->arguments) = NULL;
    *ARRAY_ADD(start->environment) = NULL;
}

void core_start_release(struct core_start *start) {
    buffer_release(&start->text);
    free(start->arguments.items);
    free(start->environment.items);
}
