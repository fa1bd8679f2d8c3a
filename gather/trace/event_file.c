#include "gather/trace/event_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"

enum { SPACE_CHECK_INTERVAL = 1 << 20, SPACE_KEPT_FREE = 4 << 20 };

char *event_folder(const char *output_dir, const char *job_id, uint64_t job_key) {
    return text_format("%s/atp-trace.%s.%016" PRIx64, output_dir, job_id, job_key);
}

static bool write_at(const struct event_file *file, const void *bytes, size_t size, uint64_t at) {
    return lseek(file->descriptor, (off_t)at, SEEK_SET) >= 0 &&
           file_write_all(file->descriptor, bytes, size);
}

// The file appears with its header. If an agent was started anew, the file of the one before stays.
bool event_file_create(struct event_file *file, const char *folder, uint32_t rank) {
    AUTO_FREE char *path = text_format("%s/%u.%d" EVENT_FILE_SUFFIX, folder, rank, getpid());
    file->header.magic = EVENT_FILE_MAGIC;
    file->header.size = sizeof file->header;
    file->header.now = clock_now();
    file->header.wall = clock_wall();
    bool is_made = directory_make(folder, NULL) &&
                   file_publish(path, &file->header, sizeof file->header, FILE_REPLACE, NULL);
    file->descriptor = is_made ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    int cause = errno;
    if (file->descriptor < 0)
        rmdir(folder);
    errno = cause;
    return file->descriptor >= 0;
}

static void stop(struct event_file *file, int reason) {
    if (file->header.stop)
        return;
    log_line("no more events are kept: %s", reason == STOP_AT_LIMIT ? "the limit is reached"
                                            : reason < 0            ? "the disk is nearly full"
                                                                    : strerror(reason));
    file->header.stop = reason;
}

// The job's own output, its report and the archive need room too. Other hosts write as much for
// each of their ranks.
static bool leaves_room(struct event_file *file, uint64_t size) {
    struct statvfs disk;
    if (file->checked_at && size < file->checked_at + SPACE_CHECK_INTERVAL)
        return true;
    file->checked_at = size;
    double of_job = (double)size * (double)file->header.limit / (double)file->share;
    return fstatvfs(file->descriptor, &disk) != 0 || !disk.f_blocks ||
           (double)disk.f_bavail * (double)disk.f_frsize > of_job + SPACE_KEPT_FREE;
}

bool event_file_admit(struct event_file *file, size_t size) {
    file->taken += size;
    if (file->taken > file->share)
        stop(file, STOP_AT_LIMIT);
    if (!file->header.stop && !leaves_room(file, file->taken))
        stop(file, STOP_DISK_NEARLY_FULL);
    return !file->header.stop;
}

void event_file_add(struct event_file *file, struct block_header block, const void *bytes,
                    size_t size) {
    static const uint64_t padding;
    block.words = (size + sizeof padding - 1) / sizeof padding;
    buffer_append(&file->batch, &block, sizeof block);
    buffer_append(&file->batch, bytes, size);
    buffer_append(&file->batch, &padding, block.words * sizeof padding - size);
}

void event_file_write(struct event_file *file) {
    struct event_file_header *header = &file->header;
    header->now = clock_now();
    header->wall = clock_wall();
    if (write_at(file, file->batch.data, file->batch.size, header->size)) {
        header->size += file->batch.size;
    } else {
        stop(file, errno);
        if (ftruncate(file->descriptor, (off_t)header->size) != 0)
            log_line("the event file cannot be cut back: %s", strerror(errno));
    }
    file->batch.size = 0;
    if (!write_at(file, header, sizeof *header, 0))
        stop(file, errno);
}

// An NFS client sends its writes at each close. On a local disk that costs nothing.
void event_file_publish(const struct event_file *file) {
    close(dup(file->descriptor));
}
