#include "gather/host/trace_writer.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "common/futex.h"
#include "common/log.h"
#include "common/subprocess.h"
#include "gather/protocol/unix_socket.h"
#include "gather/trace/rank_buffer.h"

// A rank that does nothing but call MPI fills its buffer in about three times this.
#define TURN_INTERVAL (25 * MILLISECOND)
#define BUSY_TURN_INTERVAL (5 * MILLISECOND)
// So much is lost if the writer is killed without warning.
#define WRITE_INTERVAL (100 * MILLISECOND)
enum { BUSY_CHUNKS = TRACE_CHUNK_COUNT / 16, BATCH_SIZE = 1 << 20 };

struct trace_mailbox {
    _Atomic uint32_t asked, answered; // futexes that hold a request's number, or WRITER_CLOSED
    _Atomic int obstacle;
};

struct admission {
    uint32_t rank;
    pid_t pid;
};

struct writing {
    const struct trace_writer *writer;
    struct event_file file;
    ARRAY(struct rank_buffer) ranks;
};

// Returns false once the agent has ended.
static bool admit_ranks(struct writing *writing) {
    struct event_file *file = &writing->file;
    for (;;) {
        struct admission new;
        AUTO_CLOSE int memory = -1;
        ssize_t size =
            socket_receive_descriptor(writing->writer->socket, &new, sizeof new, &memory);
        if (size != sizeof new)
            return size < 0 && errno == EAGAIN;
        if (!rank_buffer_open(ARRAY_ADD(writing->ranks), new.rank, new.pid, memory, file)) {
            log_line("the events of rank %u cannot be mapped", new.rank);
            writing->ranks.count--;
        }
        file->share = file->header.limit / file->header.job_size * writing->ranks.count;
    }
}

// Returns how long to wait for the next turn.
static nanos take_turn(struct writing *writing, uint32_t asked) {
    struct event_file *file = &writing->file;
    uint64_t calls = 0;
    bool is_busy = false;
    ARRAY_EACH (rank, writing->ranks) {
        is_busy |= rank_buffer_empty(rank, file) > BUSY_CHUNKS;
        calls += rank->calls;
        if (file->batch.size >= BATCH_SIZE)
            event_file_write(file);
    }
    bool is_asked = asked != file->header.answered;
    if (is_asked || clock_now() >= file->header.now + WRITE_INTERVAL || is_busy) {
        file->header.calls = calls;
        file->header.answered = asked;
        event_file_write(file);
    }
    if (is_asked) {
        event_file_publish(file);
        futex_post(&writing->writer->mailbox->answered, asked);
    }
    return is_busy ? BUSY_TURN_INTERVAL : TURN_INTERVAL;
}

static void serve(const struct trace_writer *writer, const struct launch *launch, uint32_t rank) {
    struct trace_mailbox *mailbox = writer->mailbox;
    struct writing writing = {writer, .file.header = {.limit = writer->settings->max_trace_size,
                                                      .job_size = launch->size}};
    snprintf(writing.file.header.host, sizeof writing.file.header.host, "%s", proc_host_name());
    AUTO_FREE char *folder = event_folder(writer->output_dir, launch->id, launch->key);
    if (!event_file_create(&writing.file, folder, rank)) {
        mailbox->obstacle = errno;
        log_line("cannot write events in %s: %s", folder, strerror(errno));
        futex_post(&mailbox->answered, WRITER_CLOSED);
        return;
    }
    log_line("writing events in %s", folder);
    for (uint32_t asked = 0; asked != WRITER_CLOSED;) {
        asked = mailbox->asked;
        if (!admit_ranks(&writing))
            asked = WRITER_CLOSED;
        nanos pause = take_turn(&writing, asked);
        if (asked != WRITER_CLOSED)
            futex_wait(&mailbox->asked, asked, pause);
    }
}

static void start(struct trace_writer *writer, const struct launch *launch, uint32_t rank) {
    void *mailbox = mmap(NULL, sizeof *writer->mailbox, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (mailbox == MAP_FAILED)
        return;
    writer->mailbox = mailbox;
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    writer->socket = ends[pid == 0];
    if (pid == 0) {
        descriptors_close_others(writer->socket, -1);
        log_set_role("trace writer");
        serve(writer, launch, rank);
        _exit(EXIT_SUCCESS);
    }
    if (pid < 0) {
        writer->mailbox->obstacle = errno;
        writer->mailbox->answered = WRITER_CLOSED;
    }
    descriptor_release(&ends[1]);
}

void trace_writer_admit(struct trace_writer *writer, const struct local_ranks *ranks, pid_t pid,
                        int memory) {
    ARRAY_EACH (rank, ranks->list) {
        if (rank->target.pid != pid)
            continue;
        struct admission new = {rank->target.rank, pid};
        if (!writer->mailbox)
            start(writer, &ranks->launch, new.rank);
        if (!writer->mailbox ||
            !socket_send_descriptor(writer->socket, &(struct buffer){(char *)&new, sizeof new},
                                    memory))
            log_line("the trace will lack rank %u: %s", new.rank, strerror(errno));
    }
}

void trace_writer_flush(const struct trace_writer *writer, uint32_t request) {
    if (writer->mailbox && writer->mailbox->asked < request)
        futex_post(&writer->mailbox->asked, request);
}

void trace_writer_await(const struct trace_writer *writer, nanos deadline) {
    struct trace_mailbox *mailbox = writer->mailbox;
    for (uint32_t answered;
         mailbox && (answered = mailbox->answered) < mailbox->asked && clock_now() < deadline;)
        futex_wait(&mailbox->answered, answered, deadline - clock_now());
}

void trace_writer_finish(const struct trace_writer *writer) {
    trace_writer_flush(writer, WRITER_CLOSED);
}

bool trace_writer_is_finished(const struct trace_writer *writer) {
    return writer->mailbox && writer->mailbox->asked == WRITER_CLOSED;
}

int trace_writer_obstacle(const struct trace_writer *writer) {
    return writer->mailbox ? writer->mailbox->obstacle : 0;
}
