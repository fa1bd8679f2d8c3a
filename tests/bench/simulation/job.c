#include "tests/bench/simulation/job.h"

#include <string.h>

#include "signal-handler/shm/recorder_shm.h"
#include "tests/support/random.h"
#include "tree-merge/model/intern.h"

#define PROGRAM "/home/user/stencil/bin/stencil"
#define LIBC "/usr/lib/x86_64-linux-gnu/libc.so.6"
#define LIBMPI "/usr/lib/x86_64-linux-gnu/libmpi.so.40"
#define LIBPAL "/usr/lib/x86_64-linux-gnu/libopen-pal.so.40"

enum { AXES = 3, STALLED_STEP = 5000, HALO_BYTES = 32768, COLLECTIVES = 50, PROGRESS_PLACES = 6 };

// The nodes at which the stacks of a host end or branch.
struct places {
    node_id solve, waits[2][PROGRESS_PLACES], side_threads[2];
};

struct builder {
    const struct job *job;
    struct report *part;
    struct record_builder records;
    struct places places;
    struct seed seed;
    uint32_t extent[AXES], stride[AXES];
    const char *send_call, *receive_call, *wait_call, *wait_site, *collective_call,
        *collective_site;
};

uint32_t job_stalled_rank(const struct job *job) {
    uint32_t host = job->hosts * 5 / 8;
    return (host - job_is_silent(job, host)) * RANKS_PER_HOST + 77;
}

// The second of them is the parent of other hosts in a job of more than 3,265 hosts.
bool job_is_silent(const struct job *job, uint32_t host) {
    return job->silent && host % 100 == 2;
}

static void lay_out_ranks(struct builder *builder) {
    uint32_t hosts = builder->job->hosts, rows = 1;
    while (rows * rows < hosts && hosts % (2 * rows) == 0)
        rows *= 2;
    bool grid = builder->job->grid;
    builder->extent[0] = grid ? RANKS_PER_HOST : job_size(builder->job);
    builder->extent[1] = grid ? rows : 1;
    builder->extent[2] = grid ? hosts / rows : 1;
    for (uint32_t axis = 0, stride = 1; axis < AXES; stride *= builder->extent[axis++])
        builder->stride[axis] = stride;
}

static uint32_t coordinate(const struct builder *builder, uint32_t rank, int axis) {
    return rank / builder->stride[axis] % builder->extent[axis];
}

static node_id call_user(struct builder *builder, node_id caller, const char *name, uint32_t line) {
    struct frame frame = {.function = intern(name),
                          .file = intern("/home/user/stencil/src/stencil.c"),
                          .module = intern(PROGRAM),
                          .offset = 0x1000 + 24 * line,
                          .line = line};
    return tree_child(&builder->part->tree, caller, &frame);
}

static node_id call_library(struct builder *builder, node_id caller, const char *name,
                            const char *module) {
    struct frame frame = {.function = intern(name),
                          .module = intern(module),
                          .offset = text_hash(name, strlen(name)) % 0x100000};
    return tree_child(&builder->part->tree, caller, &frame);
}

static node_id call_exchange(struct builder *builder, node_id caller, bool boundary,
                             uint32_t place) {
    static const char *const inner[PROGRESS_PLACES] = {NULL,
                                                       "mca_btl_vader_component_progress",
                                                       "ucp_worker_progress",
                                                       "opal_timer_linux_get_cycles_sys_timer",
                                                       "opal_progress_events",
                                                       "sched_yield"};
    node_id id = call_user(builder, caller, boundary ? "exchange_boundary" : "exchange_halo", 120);
    id = call_library(builder, id, "MPI_Waitall", LIBMPI);
    id = call_library(builder, id, "ompi_request_default_wait_all", LIBMPI);
    id = call_library(builder, id, "opal_progress", LIBPAL);
    return inner[place] ? call_library(builder, id, inner[place], LIBPAL) : id;
}

static void find_places(struct builder *builder) {
    struct places *places = &builder->places;
    node_id id = call_library(builder, ROOT, "_start", PROGRAM);
    id = call_library(builder, id, "__libc_start_main", LIBC);
    id = call_library(builder, id, "__libc_start_call_main", LIBC);
    places->solve = call_user(builder, call_user(builder, id, "main", 310), "solve", 240);
    for (int boundary = 0; boundary < 2 && !builder->job->distinct; boundary++)
        for (uint32_t place = 0; place < PROGRESS_PLACES; place++)
            places->waits[boundary][place] = call_exchange(builder, places->solve, boundary, place);
    id = call_library(builder, call_library(builder, ROOT, "clone3", LIBC), "start_thread", LIBC);
    id = call_library(builder, id, "progress_engine", LIBPAL);
    places->side_threads[0] = call_library(builder, id, "poll", LIBC);
    places->side_threads[1] = call_library(builder, id, "epoll_wait", LIBC);
}

static node_id lead_stack(struct builder *builder, uint32_t rank) {
    node_id id = builder->places.solve;
    uint32_t place = roll(&builder->seed, PROGRESS_PLACES);
    if (rank == job_stalled_rank(builder->job)) {
        id = call_user(builder, id, "write_checkpoint", 180);
        return builder->job->crash ? id : call_library(builder, id, "fsync", LIBC);
    }
    if (!builder->job->distinct)
        return builder->places.waits[rank % 4 == 0][place];
    // A recursion that takes a path of its own.
    for (uint32_t digits = rank, level = 0; level < 5; level++, digits /= 16)
        id = call_user(builder, id, "refine", 20 + digits % 16);
    return call_exchange(builder, id, rank % 4 == 0, place);
}

static void add_thread(struct builder *builder, struct process *process, node_id end) {
    enum role role = process->threads.count ? ROLE_OTHER : ROLE_LEAD;
    pid_t tid = process->pid + (pid_t)process->threads.count * RANKS_PER_HOST;
    rankset_add(&tree_node(&builder->part->tree, end)->ends[role], process->rank);
    *ARRAY_ADD(process->threads) = (struct thread){tid, end};
}

static void add_process(struct builder *builder, uint32_t rank, pid_t pid) {
    struct report *part = builder->part;
    bool stalled = rank == job_stalled_rank(builder->job);
    uint64_t rss = 1500000 + roll(&builder->seed, 100000);
    struct process process = {.rank = rank,
                              .pid = pid,
                              .start = 8000000 + roll(&builder->seed, 100),
                              .state = stalled ? 'S' : 'R',
                              .cpu_percent = stalled ? 0 : 95 + (int)roll(&builder->seed, 6),
                              .rss = rss,
                              .hwm = rss + roll(&builder->seed, 5000),
                              .size = rss + 400000};
    node_id end = lead_stack(builder, rank);
    add_thread(builder, &process, end);
    add_thread(builder, &process, builder->places.side_threads[0]);
    add_thread(builder, &process, builder->places.side_threads[1]);
    *ARRAY_ADD(part->processes) = process;
    rankset_add(&part->flags[stalled ? RANK_BLOCKED : RANK_SPINNING], rank);
    if (stalled && builder->job->crash)
        *ARRAY_ADD(part->failures) = (struct failure){.trigger = TRIGGER_CRASH,
                                                      .signal = intern("SIGSEGV"),
                                                      .node = end,
                                                      .ranks = rankset_range(rank, rank + 1)};
}

static void add_comm(struct builder *builder, uint32_t rank, uint64_t comm, uint32_t size) {
    struct comm_record record = {.kind = RECORD_MEMBER, .comm = comm, .number = size};
    record_builder_add(&builder->records, &record, rank);
    record.kind = RECORD_COLLECTIVE;
    record.call = builder->collective_call;
    record.site = builder->collective_site;
    for (record.number = COLLECTIVES; record.number > COLLECTIVES - HISTORY_SIZE; record.number--)
        record_builder_add(&builder->records, &record, rank);
}

// A rank that waits has posted the receives and the sends of its present step.
static void add_neighbour(struct builder *builder, uint32_t rank, uint32_t peer, int tag,
                          uint64_t steps) {
    bool waits = steps > STALLED_STEP;
    uint32_t checksum = message_checksum(RECORD_WORLD, tag);
    uint64_t increment = message_increment(RECORD_WORLD, tag);
    struct logged_send log = {RECORD_WORLD,
                              HALO_BYTES,
                              SEND_RING_SIZE / (2 * AXES),
                              builder->send_call,
                              builder->wait_site,
                              NULL,
                              tag};
    struct comm_record records[] = {
        {RECORD_SENT, .counter = steps * increment, .checksum = (uint32_t)(steps * checksum),
         .log = send_log_intern(&log, 1)},
        {RECORD_POSTED, .counter = steps * increment, .open = waits * increment,
         .checksum = (uint32_t)((steps - waits) * checksum)},
        {RECORD_SEND, .started = {builder->send_call, builder->wait_site}},
        {RECORD_RECEIVE, .started = {builder->receive_call, builder->wait_site}}};
    for (struct comm_record *record = records; record < records + COUNT_OF(records); record++) {
        if (record_is_wait(record)) {
            record->comm = RECORD_WORLD;
            record->tag = tag;
            record->bytes = HALO_BYTES;
            record->call = builder->wait_call;
            record->site = builder->wait_site;
        }
        record_set_peer(record, rank, peer);
        if (waits || !record_is_wait(record))
            record_builder_add(&builder->records, record, rank);
    }
}

// Besides MPI_COMM_WORLD, each host's ranks have a communicator.
static void add_records(struct builder *builder, uint32_t rank) {
    uint32_t stalled = job_stalled_rank(builder->job);
    uint64_t steps = STALLED_STEP;
    for (int axis = 0; axis < AXES; axis++)
        steps += abs((int)(coordinate(builder, rank, axis) - coordinate(builder, stalled, axis)));
    for (int axis = 0; axis < AXES; axis++) {
        if (coordinate(builder, rank, axis) > 0)
            add_neighbour(builder, rank, rank - builder->stride[axis], axis, steps);
        if (coordinate(builder, rank, axis) + 1 < builder->extent[axis])
            add_neighbour(builder, rank, rank + builder->stride[axis], axis, steps);
    }
    add_comm(builder, rank, RECORD_WORLD, job_size(builder->job));
    add_comm(builder, rank, hash_mix(1, rank / RANKS_PER_HOST + 2), RANKS_PER_HOST);
}

static struct report *create_part(const struct job *job, uint32_t host) {
    static const char *const modules[] = {PROGRAM, LIBC, LIBMPI, LIBPAL};
    struct report *part = report_create();
    rankset *ranks = rankset_range(host * RANKS_PER_HOST, (host + 1) * RANKS_PER_HOST);
    part->job_id = intern("4711");
    part->command = intern("./stencil");
    part->size = job_size(job);
    part->trigger = job->crash ? TRIGGER_CRASH : TRIGGER_TIMEOUT;
    part->idle = 60 * SECOND;
    part->flags[RANK_RECORDED] = rankset_share(ranks);
    part->flags[RANK_ITEMIZED] = rankset_share(ranks);
    part->flags[RANK_SETTLED] = rankset_share(ranks);
    *ARRAY_ADD(part->hosts) = (struct host){intern_format("nid%06u", host), ranks};
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        *ARRAY_ADD(part->modules) =
            (struct module){intern(modules[i]), intern_format("%040zx", i + 1)};
    return part;
}

struct report *job_part(const struct job *job, uint32_t host) {
    struct report *part = create_part(job, host);
    struct builder builder = {.job = job,
                              .part = part,
                              .records = {.records = &part->records},
                              .seed = {hash_mix(1, host)},
                              .send_call = intern("MPI_Isend"),
                              .receive_call = intern("MPI_Irecv"),
                              .wait_call = intern("MPI_Waitall"),
                              .wait_site = intern("stencil.c:120"),
                              .collective_call = intern("MPI_Allreduce"),
                              .collective_site = intern("stencil.c:95")};
    lay_out_ranks(&builder);
    find_places(&builder);
    pid_t first_pid = 1000 + (pid_t)roll(&builder.seed, 4000000);
    for (int i = 0; i < RANKS_PER_HOST; i++) {
        add_process(&builder, host * RANKS_PER_HOST + i, first_pid + i);
        add_records(&builder, host * RANKS_PER_HOST + i);
    }
    record_builder_release(&builder.records);
    return part;
}
