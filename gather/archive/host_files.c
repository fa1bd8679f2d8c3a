#include "gather/archive/host_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/subprocess.h"
#include "gather/archive/comms.h"
#include "gather/archive/thread_events.h"
#include "gather/trace/packing.h"

// There while the files are removed, so that no archive is made of what an interruption leaves.
#define USED_MARK ".used"
#define WRITER_PATIENCE (5 * SECOND)
#define WRITER_POLL (5 * MILLISECOND)
// No sum or difference of two times below this overflows.
#define LATEST_TIME ((nanos)1 << 60)

typedef ARRAY(const struct block_header *) block_list;

static int order_blocks(const void *a, const void *b) {
    const struct block_header *first = *(void *const *)a, *second = *(void *const *)b;
    return ORDER(first->rank, second->rank)       ?: ORDER(first->kind, second->kind)
           ?: ORDER(first->thread, second->thread) ?: ORDER(first, second);
}

static block_list list_blocks(const struct job_trace *trace, struct traced_host *host,
                              const char *bytes) {
    block_list blocks = {0};
    size_t at = sizeof host->header;
    while (at + sizeof(struct block_header) <= host->header.size) {
        const struct block_header *block = (const void *)(bytes + at);
        at += sizeof *block + block->words * sizeof(uint64_t);
        if (at <= host->header.size && block->rank < trace->size && block->kind <= BLOCK_EVENTS &&
            block->thread < MPI_THREAD_LIMIT)
            *ARRAY_ADD(blocks) = block;
        else
            host->is_damaged = true;
    }
    ARRAY_SORT(blocks, order_blocks);
    return blocks;
}

static uint32_t location_for(struct job_trace *trace, uint32_t rank, uint32_t thread) {
    struct traced_rank *owner = &trace->ranks[rank];
    if (!thread)
        return rank;
    if (!owner->extra_count++)
        owner->first_extra = trace->locations.count;
    *ARRAY_ADD(trace->locations) = (struct location){rank, thread};
    return trace->locations.count - 1;
}

static void add_code(struct site_table *sites, const struct block_header *block) {
    size_t size = block->words * sizeof(uint64_t);
    const struct code_block *code = (const void *)(block + 1);
    if (size > sizeof *code && memchr(code->path, 0, size - sizeof *code))
        *ARRAY_ADD(sites->code) = code;
}

static void read_threads(struct job_trace *trace, const struct block_header *const *blocks,
                         size_t count, nanos ahead) {
    AUTO(site_table_release) struct site_table sites = {0};
    use_list uses = {0};
    uint32_t rank = blocks[0]->rank;
    struct thread_reader reader = {trace, &sites, &uses, rank, 1, ahead};
    for (size_t i = 0; i < count; i++) {
        const struct block_header *block = blocks[i];
        if (block->kind == BLOCK_CODE)
            add_code(&sites, block);
        if (block->kind != BLOCK_EVENTS)
            continue;
        if (block->thread != trace->locations.items[reader.location].thread) {
            thread_reader_finish(&reader);
            uint32_t used = trace->locations.items[reader.location].events.count;
            uint32_t location = location_for(trace, rank, block->thread);
            reader = (struct thread_reader){
                trace, &sites, &uses, location, reader.first_request + used, ahead};
        }
        static uint64_t words[TRACE_CHUNK_WORDS];
        thread_reader_add(
            &reader, words,
            events_unpack((const uint8_t *)(block + 1), block->words * sizeof *words, words));
    }
    thread_reader_finish(&reader);
    requests_follow(trace, &uses, trace->ranks[rank].extra_count);
    free(uses.items);
}

// The blocks are one rank's, in order.
static void read_rank(struct job_trace *trace, const struct block_header *const *blocks,
                      size_t count) {
    struct traced_host *host = &trace->hosts.items[trace->hosts.count - 1];
    struct traced_rank *rank = &trace->ranks[blocks[0]->rank];
    const struct rank_block *facts = (const void *)(blocks[0] + 1);
    bool is_whole =
        blocks[0]->kind == BLOCK_RANK && blocks[0]->words * sizeof(uint64_t) == sizeof *facts;
    nanos started = is_whole ? (nanos)((uint64_t)facts->started - (uint64_t)facts->ahead) : -1;
    if (rank->host != NONE || started < 0 || started > host->header.now) {
        host->is_damaged = true;
        return;
    }
    rank->host = trace->hosts.count - 1;
    rank->started = started;
    rank->whole_until = NEVER;
    host->started = MIN(host->started, started);
    read_threads(trace, blocks, count, facts->ahead);
}

static void set_size(struct job_trace *trace, uint32_t size) {
    trace->size = size;
    trace->ranks = NEW(struct traced_rank, size);
    for (uint32_t rank = 0; rank < size; rank++) {
        trace->ranks[rank] = (struct traced_rank){.host = NONE, .whole_until = -1};
        *ARRAY_ADD(trace->locations) = (struct location){rank};
        comms_add_member(trace, WORLD_ID, (struct member){rank, ANY_RANK, (int32_t)rank},
                         rank ? "" : "MPI_COMM_WORLD");
    }
}

static bool read_contents(struct job_trace *trace, struct event_file_header header,
                          const void *bytes, size_t size, struct error *error) {
    if (header.magic != EVENT_FILE_MAGIC)
        return error_set(error, "it is no event file of this version of ATP");
    if (!header.job_size || header.job_size > RANK_LIMIT || header.now < 0 ||
        header.now > LATEST_TIME || header.wall < 0 || header.wall > 4 * LATEST_TIME)
        return error_set(error, "it is damaged");
    if (trace->size && header.job_size != trace->size)
        return error_set(error, "it is of another job");
    if (!trace->size)
        set_size(trace, header.job_size);
    struct traced_host *host = ARRAY_ADD(trace->hosts);
    *host = (struct traced_host){header, .started = NEVER, .is_late = header.size > size};
    host->header.size = MIN(header.size, size);
    host->header.host[sizeof header.host - 1] = '\0';
    block_list blocks = list_blocks(trace, host, bytes);
    for (size_t first = 0, end = 0; first < blocks.count; first = end) {
        while (end < blocks.count && blocks.items[end]->rank == blocks.items[first]->rank)
            end++;
        read_rank(trace, blocks.items + first, end - first);
    }
    free(blocks.items);
    return true;
}

bool host_file_read(struct job_trace *trace, const void *bytes, size_t size, struct error *error) {
    struct event_file_header header = {0};
    if (size >= sizeof header)
        memcpy(&header, bytes, sizeof header);
    return read_contents(trace, header, bytes, size, error);
}

// Opening it anew makes an NFS client ask its server. Returns a descriptor, or -1.
static int open_answered(const char *path, uint32_t after, nanos deadline,
                         struct event_file_header *header) {
    for (;; clock_pause(WRITER_POLL)) {
        int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (file < 0 || pread(file, header, sizeof *header, 0) != sizeof *header ||
            header->answered >= after || clock_now() > deadline)
            return file;
        close(file);
    }
}

// The writer may go on, but never changes what its header has once covered.
static bool read_file(struct job_trace *trace, const char *path, uint32_t after, nanos deadline,
                      struct error *error) {
    struct event_file_header header = {0};
    struct stat status;
    AUTO_CLOSE int file = open_answered(path, after, deadline, &header);
    if (file < 0 || fstat(file, &status) != 0)
        return error_system(error, "cannot read %s", path);
    size_t size = MIN((uint64_t)status.st_size, header.size);
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0) : NULL;
    if (bytes == MAP_FAILED)
        return error_system(error, "cannot read %s", path);
    struct error cause;
    bool is_read = read_contents(trace, header, bytes, size, &cause);
    if (size)
        munmap(bytes, size);
    if (!is_read)
        return error_set(error, "cannot read %s: %s", path, cause.text);
    trace->hosts.items[trace->hosts.count - 1].is_late |= header.answered < after;
    return true;
}

// Each is named by a rank of its host.
static int order_paths(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static command_line list_files(const char *folder) {
    command_line paths = {0};
    DIR *entries = opendir(folder);
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        AUTO_FREE char *path = text_format("%s/%s", folder, entry->d_name);
        if (text_ends(path, EVENT_FILE_SUFFIX))
            command_line_add(&paths, path);
    }
    if (entries)
        closedir(entries);
    ARRAY_SORT(paths, order_paths);
    return paths;
}

bool host_files_read(struct job_trace *trace, const char *folder, uint32_t after,
                     struct error *error) {
    AUTO(command_line_release) command_line paths = list_files(folder);
    if (!paths.count)
        return error_set(error, "there are no events of a trace in %s", folder);
    nanos deadline = clock_now() + WRITER_PATIENCE;
    ARRAY_EACH (path, paths) {
        struct error later;
        struct error *cause = trace->unread_files ? &later : &trace->first_unread;
        if (!read_file(trace, *path, after, deadline, cause))
            trace->unread_files++;
    }
    return trace->hosts.count || error_set(error, "%s", trace->first_unread.text);
}

bool host_files_are_unused(const char *folder) {
    AUTO(command_line_release) command_line paths = list_files(folder);
    AUTO_FREE char *mark = text_format("%s/" USED_MARK, folder);
    return paths.count && access(mark, F_OK) != 0;
}

void host_files_remove(const char *folder) {
    AUTO(command_line_release) command_line paths = list_files(folder);
    AUTO_FREE char *mark = text_format("%s/" USED_MARK, folder);
    if (!paths.count || !file_publish(mark, "", 0, FILE_REPLACE, NULL))
        return;
    ARRAY_EACH (path, paths)
        if (unlink(*path) != 0)
            return;
    unlink(mark);
}
