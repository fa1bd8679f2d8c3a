// The file in which a host keeps its ranks' raw events until the archive is made. It is a header
// and then blocks. The header is rewritten after each batch of those, so the file is whole up to
// the last batch whenever its writer is killed.
#pragma once

#include "common/clock.h"
#include "common/error.h"
#include "common/launch.h"
#include "signal-handler/shm/trace_shm.h"

// "ATP-ev", the version of this layout, and the number of calls, since events hold their indices.
#define EVENT_FILE_MAGIC (0x4154502d65760000ULL + (2 << CALL_BITS) + CALL_COUNT)
#define EVENT_FILE_SUFFIX ".events"
#define WRITER_CLOSED UINT32_MAX

// Why a host keeps no more events. Any value above 0 is an errno.
enum { STOP_NONE = 0, STOP_AT_LIMIT = -1, STOP_DISK_NEARLY_FULL = -2 };

struct event_file_header {
    uint64_t magic;
    uint64_t size;  // of this and the whole blocks
    uint64_t calls; // that the ranks have made, whether or not they are here
    uint64_t limit; // ATP_MAX_TRACE_SIZE
    nanos now, wall;
    uint32_t job_size;
    uint32_t answered; // it has all events from before this request, or WRITER_CLOSED
    int32_t stop;
    char host[68];
};

enum block_kind {
    BLOCK_RANK,   // a struct rank_block
    BLOCK_CODE,   // a struct code_block
    BLOCK_EVENTS, // the next of one thread, packed
};
struct block_header {
    uint32_t kind, rank, thread;
    uint32_t words; // that follow
};

struct rank_block {
    nanos started;
    nanos ahead; // of the host's clock, by a time namespace or a library that fakes the time
};

// A mapping that holds call sites.
struct code_block {
    uint64_t start, end, offset;
    int64_t modified; // its file, in seconds
    char path[];
};

// The folder for a job's event files. The caller frees the path.
char *event_folder(const char *output_dir, const char *job_id, uint64_t job_key);

// Starts as {0} but for the header's `limit`, `job_size` and `host`.
struct event_file {
    struct event_file_header header;
    int descriptor;
    struct buffer batch;
    uint64_t taken;      // bytes of events, as the ranks wrote them
    uint64_t share;      // of the limit, for the ranks that are here
    uint64_t checked_at; // that number when the disk's free space was last read
};

// Fails with errno set.
bool event_file_create(struct event_file *file, const char *folder, uint32_t rank);
// Counts events of this size. Returns false, and stops the file, if there is no room for them.
bool event_file_admit(struct event_file *file, size_t size);
// Adds a block to the batch, padded to whole words.
void event_file_add(struct event_file *file, struct block_header block, const void *bytes,
                    size_t size);
// Writes the batch and the header.
void event_file_write(struct event_file *file);
// Lets other hosts see what has been written.
void event_file_publish(const struct event_file *file);
