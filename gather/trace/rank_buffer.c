#include "gather/trace/rank_buffer.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/inspect/address_space.h"
#include "gather/trace/packing.h"

// Garbage would give a new site with each event.
enum { CODE_RANGE_LIMIT = 256 };

static nanos namespace_offset(pid_t pid) {
    char text[256];
    const char *line = file_peek(proc_path(pid, "timens_offsets").text, text, sizeof text) > 0
                           ? strstr(text, "monotonic")
                           : NULL;
    if (!line)
        return 0;
    char *rest;
    nanos seconds = strtoll(line + strlen("monotonic"), &rest, 10);
    return seconds * SECOND + strtoll(rest, NULL, 10);
}

bool rank_buffer_open(struct rank_buffer *buffer, uint32_t rank, pid_t pid, int memory,
                      struct event_file *file) {
    struct stat status;
    struct trace_shm *shm = MAP_FAILED;
    if (fstat(memory, &status) == 0 && status.st_size == sizeof *shm)
        shm = mmap(NULL, sizeof *shm, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (shm == MAP_FAILED)
        return false;
    *buffer = (struct rank_buffer){.rank = rank, .pid = pid, .shm = shm};
    bool is_there = access(proc_path(pid, "exe").text, F_OK) == 0;
    struct rank_block block = {
        shm->started,
        shm->ahead + (is_there ? namespace_offset(pid) - namespace_offset(getpid()) : 0)};
    event_file_add(file, (struct block_header){BLOCK_RANK, rank}, &block, sizeof block);
    return true;
}

// The rank's mappings are read now, since it may be gone when the archive is made.
static void add_code(struct rank_buffer *buffer, uint64_t site, struct event_file *file) {
    AUTO(address_space_release) struct address_space space = {0};
    address_space_open(&space, buffer->pid);
    const struct mapping *mapping = address_space_mapping(&space, site);
    *ARRAY_ADD(buffer->code) = mapping ? (struct code_range){mapping->start, mapping->end}
                                       : (struct code_range){site, site + 1};
    struct stat status;
    if (!mapping || !mapping->inode)
        return;
    struct code_block code = {mapping->start, mapping->end, mapping->offset,
                              stat(mapping->path, &status) == 0 ? status.st_mtime : 0};
    AUTO(buffer_release) struct buffer bytes = {0};
    buffer_append(&bytes, &code, sizeof code);
    buffer_add(&bytes, mapping->path);
    event_file_add(file, (struct block_header){BLOCK_CODE, buffer->rank}, bytes.data,
                   bytes.size + 1);
}

static void note_site(struct rank_buffer *buffer, uint64_t site, struct event_file *file) {
    ARRAY_EACH (range, buffer->code)
        if (site - range->start < range->end - range->start)
            return;
    if (buffer->code.count < CODE_RANGE_LIMIT)
        add_code(buffer, site, file);
}

static void add_events(struct rank_buffer *buffer, uint32_t thread, const uint64_t *words,
                       size_t count, struct event_file *file) {
    static uint8_t packed[PACKED_LIMIT];
    if (!event_file_admit(file, count * sizeof *words))
        return;
    for (size_t at = 0; at < count;) {
        uint64_t head = words[at];
        if (raw_kind(head) == RAW_ENTER || raw_kind(head) == RAW_POLLS)
            note_site(buffer, key_site(raw_value(head)), file);
        at += MAX(raw_words(raw_kind(head)), 1);
    }
    event_file_add(file, (struct block_header){BLOCK_EVENTS, buffer->rank, thread}, packed,
                   events_pack(words, count, packed));
}

static void copy_chunk(struct rank_buffer *buffer, uint32_t index, struct event_file *file) {
    struct trace_shm *shm = buffer->shm;
    struct trace_chunk *chunk = &shm->chunks[index];
    bool is_full = chunk->state == CHUNK_FULL;
    uint32_t used = chunk->used, copied = buffer->copied[index];
    used = MIN(used, TRACE_CHUNK_WORDS);
    if (used > copied)
        add_events(buffer, chunk->thread, shm->words[index] + copied, used - copied, file);
    buffer->copied[index] = is_full ? 0 : used;
    if (is_full) {
        chunk->state = CHUNK_FREE;
        shm->freed++;
    }
}

struct numbered_chunk {
    uint64_t number;
    uint32_t index;
};

static int order_by_number(const void *a, const void *b) {
    return ORDER(((const struct numbered_chunk *)a)->number,
                 ((const struct numbered_chunk *)b)->number);
}

// A chunk that is taken during the search is left for the next time, since the search may have
// missed the one before it.
static size_t copy_chunks(struct rank_buffer *buffer, struct event_file *file) {
    const struct trace_shm *shm = buffer->shm;
    struct numbered_chunk found[TRACE_CHUNK_COUNT];
    size_t count = 0;
    uint64_t taken = shm->taken;
    for (uint32_t i = 0; i < TRACE_CHUNK_COUNT; i++) {
        uint32_t state = shm->chunks[i].state;
        if (state == CHUNK_FREE && !shm->chunks[i].number) // ranks take the lowest that is free
            break;
        if ((state == CHUNK_OPEN || state == CHUNK_FULL) && shm->chunks[i].number <= taken)
            found[count++] = (struct numbered_chunk){shm->chunks[i].number, i};
    }
    qsort(found, count, sizeof *found, order_by_number);
    for (size_t i = 0; i < count; i++)
        copy_chunk(buffer, found[i].index, file);
    return count;
}

static struct poll_run read_polls(const volatile struct poll_run *shared) {
    struct poll_run run = {.start = shared->start};
    atomic_thread_fence(memory_order_acquire);
    if (!run.start)
        return run;
    run =
        (struct poll_run){shared->head, run.start, shared->end, shared->count, shared->time_inside};
    atomic_thread_fence(memory_order_acquire);
    return shared->start == run.start ? run : (struct poll_run){0};
}

// The counts are read first, then the polls, then the chunks, so that each is covered by the next.
size_t rank_buffer_empty(struct rank_buffer *buffer, struct event_file *file) {
    const struct trace_shm *shm = buffer->shm;
    struct poll_run runs[MPI_THREAD_LIMIT];
    buffer->calls = shm->unrecorded;
    for (uint32_t thread = 0; thread < MPI_THREAD_LIMIT; thread++) {
        buffer->calls += shm->threads[thread].calls;
        atomic_thread_fence(memory_order_acquire);
        runs[thread] = read_polls(&shm->threads[thread].polls);
    }
    size_t touched = copy_chunks(buffer, file);
    for (uint32_t thread = 0; thread < MPI_THREAD_LIMIT; thread++) {
        const struct poll_run *run = &runs[thread];
        if (!run->start || run->end == buffer->polled_until[thread])
            continue;
        buffer->polled_until[thread] = run->end;
        uint64_t words[] = {run->head, run->start, run->end, run->count, run->time_inside};
        add_events(buffer, thread, words, COUNT_OF(words), file);
    }
    return touched;
}
