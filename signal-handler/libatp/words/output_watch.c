#include "signal-handler/libatp/words/output_watch.h"

#include <gnu/libc-version.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "common/memory.h"
#include "signal-handler/libatp/loader/imports.h"
#include "signal-handler/libatp/loader/patch.h"
#include "signal-handler/libatp/state.h"

// These print without the C library's streams.
#define RUNTIMES "libgfortran* libifcore* libflang* libnvf* libstdc++* libmpi.so* libopen-pal*"

static ssize_t (*write_stream)(FILE *stream, const void *text, ssize_t size);
static const FILE *standard_output;

static bool is_watched(int descriptor) {
    return descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO;
}

__attribute__((noinline)) static void keep(int descriptor, const char *text, size_t size) {
    struct output_tail *tail =
        &rank.shm->output[descriptor == STDERR_FILENO ? OUTPUT_ERROR : OUTPUT_STANDARD];
    uint64_t start = atomic_fetch_add(&tail->size, size);
    for (size_t done = size - MIN(size, OUTPUT_TAIL_SIZE), piece; done < size; done += piece) {
        size_t at = (start + done) % OUTPUT_TAIL_SIZE;
        piece = MIN(size - done, OUTPUT_TAIL_SIZE - at);
        memcpy(tail->text + at, text + done, piece);
    }
    tail->time = clock_now();
}

// Each of these ends in a jump, so a thread that blocks in the call has no frame of ATP's.
static ssize_t watch_stream(FILE *stream, const void *text, ssize_t size) {
    if (is_watched(stream->_fileno) && size > 0)
        keep(stream->_fileno, text, size);
    return write_stream(stream, text, size);
}

static ssize_t watch_write(int descriptor, const void *text, size_t size) {
    if (is_watched(descriptor))
        keep(descriptor, text, size);
    return write(descriptor, text, size);
}

static ssize_t watch_writev(int descriptor, const struct iovec *pieces, int count) {
    for (int i = 0; is_watched(descriptor) && i < count; i++)
        keep(descriptor, pieces[i].iov_base, pieces[i].iov_len);
    return writev(descriptor, pieces, count);
}

static void watch_import(struct import import, void *patch) {
    if (strcmp(import.name, "write") == 0)
        patch_word(patch, import.slot, (uintptr_t)watch_write);
    else if (strcmp(import.name, "writev") == 0)
        patch_word(patch, import.slot, (uintptr_t)watch_writev);
}

// Python's interpreter may be a library, or part of a program of any name.
static bool is_runtime(const struct link_map *map) {
    return text_among(text_basename(map->l_name), RUNTIMES) ||
           loaded_elf_definition(loaded_elf_of(map), "Py_IsInitialized");
}

void output_watch_modules(const struct link_map *recent) {
    struct patch patch = {0};
    for (const struct link_map *map = recent; map; map = map->l_next)
        if (is_runtime(map))
            imports_visit(loaded_elf_of(map), ANY_ADDRESS, watch_import, &patch);
    patch_finish(&patch);
}

// glibc calls its own write directly, but every stream gets there through a table of methods.
static void watch_streams(struct loaded_elf libc) {
    const Elf64_Sym *table = loaded_elf_definition(libc, "_IO_file_jumps");
    write_stream = loaded_elf_symbol(libc, "_IO_file_write");
    standard_output = stdout;
    if (!table || !write_stream)
        return;
    struct patch patch = {0};
    void *const *methods = (void *const *)(libc.base + table->st_value);
    for (size_t i = 0; i < table->st_size / sizeof *methods; i++)
        if (methods[i] == (void *)write_stream)
            patch_word(&patch, &methods[i], (uintptr_t)watch_stream);
    patch_finish(&patch);
}

void output_watch_start(void) {
    const struct link_map *libc = loaded_elf_containing(gnu_get_libc_version);
    if (libc)
        watch_streams(loaded_elf_of(libc));
    output_watch_modules(_r_debug.r_map);
}

// The buffer may be anywhere by now, so it is left to the agent to read.
struct output_mark output_watch_mark(void) {
    struct output_mark mark = output_mark_of(rank.shm->output);
    if (standard_output && standard_output->_fileno == STDOUT_FILENO) {
        mark.unflushed = (uintptr_t)standard_output->_IO_write_base;
        mark.unflushed_size = (uintptr_t)standard_output->_IO_write_ptr - mark.unflushed;
    }
    return mark;
}
