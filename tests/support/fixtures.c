#include "tests/support/fixtures.h"

#include "tests/support/support.h"
#include "tree-merge/analysis/verdict.h"

struct report *sample_crash(void) {
    struct report *report = report_create();
    report->job_id = intern("4711");
    report->command = intern("./solver");
    report->size = 6;
    report->trigger = TRIGGER_CRASH;
    node_id end = add_stack(report, ROLE_LEAD, "4",
                            START_UP "main@/src/solver.c:39 update_grid@/src/solver.c:20 "
                                     "store_cell@/src/solver.c:12");
    tree_node(&report->tree, end)->frame.inlined = true;
    add_stack(report, ROLE_LEAD, "0-3,5",
              START_UP "main@/src/solver.c:41 MPI_Barrier" LIBMPI " opal_progress" LIBMPI
                       " sched_yield" LIBC);
    add_stack(report, ROLE_OTHER, "0-5",
              "clone3" LIBC " start_thread" LIBC " progress_engine" LIBMPI " epoll_wait" LIBC);
    *ARRAY_ADD(report->failures) =
        (struct failure){.trigger = TRIGGER_CRASH,
                         .signal = intern("SIGSEGV"),
                         .node = end,
                         .ranks = ranks_of("4"),
                         .cause = intern("write to unmapped address 0x0"),
                         .source = intern("cells[i] = value;")};
    report->flags[RANK_SPINNING] = ranks_of("0-3,5");
    add_host(report, "n1", "0-1");
    add_host(report, "n2", "2-3");
    add_host(report, "n3", "4-5");
    *ARRAY_ADD(report->processes) = (struct process){.rank = 4, .pid = 2214};
    report_tidy(report);
    report_judge(report);
    return report;
}

enum { JOB_SIZE = 24 };

// There are few choices, so that equal frames meet often.
static struct frame random_frame(struct seed *seed) {
    static const char *const frames[] = {"main@a.c:1", "main@a.c:2", "f<\"\\>",
                                         "",           "MPI_Recv",   FRAME_RECURSION};
    static const char *const modules[] = {"/bin/a", "/bin/a", "/lib/libmpi.so.40", NULL};
    struct frame frame = frame_of(PICK(seed, frames));
    frame.module = intern(PICK(seed, modules));
    frame.offset = 0x100 * roll(seed, 3);
    frame.start = frame.function ? 0 : 0x10 * roll(seed, 3);
    frame.omitted = frame.function == intern(FRAME_RECURSION) ? 16 + roll(seed, 3) : 0;
    frame.inlined = roll(seed, 2);
    return frame;
}

static void add_thread(struct report *report, struct process *process, struct seed *seed) {
    node_id id = ROOT;
    for (uint32_t depth = 1 + roll(seed, 3); depth > 0; depth--) {
        struct frame frame = random_frame(seed);
        id = tree_child(&report->tree, id, &frame);
    }
    enum role role = process->threads.count ? ROLE_OTHER : ROLE_LEAD;
    rankset_add(&tree_node(&report->tree, id)->ends[role], process->rank);
    *ARRAY_ADD(process->threads) = (struct thread){.tid = (pid_t)roll(seed, 9999), .node = id};
}

static void add_failure(struct report *report, uint32_t rank, node_id node, struct seed *seed) {
    static const char *const signals[] = {"SIGSEGV", NULL};
    static const char *const texts[] = {"one", "the \"other\"", NULL};
    struct failure *failure = ARRAY_ADD(report->failures);
    failure->trigger = roll(seed, 2) ? TRIGGER_CRASH : TRIGGER_ABORT;
    failure->signal = intern(PICK(seed, signals));
    failure->node = roll(seed, 2) ? node : ROOT;
    failure->ranks = rankset_range(rank, rank + 1);
    failure->time = roll(seed, 5) * SECOND;
    failure->cause = intern(PICK(seed, texts));
    failure->source = intern(PICK(seed, texts));
}

// Peers are near and counters are small, so that channels meet and often balance.
static void add_records(struct report *report, uint32_t rank, struct seed *seed) {
    AUTO(record_builder_release) struct record_builder builder = {.records = &report->records};
    rankset_add(&report->flags[RANK_RECORDED], rank);
    for (uint32_t peer = rank - MIN(rank, 2); peer < MIN(rank + 3, JOB_SIZE); peer++)
        for (enum record_kind kind = RECORD_SENT; kind <= RECORD_POSTED; kind++) {
            struct comm_record counter = {.kind = kind, .counter = roll(seed, 3)};
            record_set_peer(&counter, rank, peer);
            if (counter.counter)
                record_builder_add(&builder, &counter, rank);
        }
    struct comm_record wait = {.kind = RECORD_SEND + roll(seed, 2),
                               .comm = RECORD_WORLD,
                               .tag = (int32_t)roll(seed, 2),
                               .call = intern("MPI_Wait"),
                               .any = roll(seed, 2)};
    record_set_peer(&wait, rank, (rank + 1) % JOB_SIZE);
    record_builder_add(&builder, &wait, rank);
}

static void add_os_wait(struct report *report, const struct process *process, struct seed *seed) {
    struct file_lock lock = {1 + roll(seed, 2), roll(seed, 2), LOCK_TO_END, roll(seed, 2)};
    struct os_wait *wait = ARRAY_ADD(report->os_waits);
    wait->ranks = rankset_range(process->rank, process->rank + 1);
    wait->closed = roll(seed, 2);
    ARRAY_EACH (thread, process->threads)
        *ARRAY_ADD(wait->steps) =
            (struct os_step){.kind = OS_WAIT_JOIN,
                             .node = thread->node,
                             .tid = thread->tid,
                             .owner = OWNER_STEP,
                             .owner_number = 1 + (thread - process->threads.items)};
    wait->steps.items[wait->steps.count - 1] =
        (struct os_step){.kind = OS_WAIT_FILE_LOCK,
                         .tid = process->pid,
                         .name = intern_format("/%u.lock", (unsigned)lock.file),
                         .lock = lock};
    lock.file = 1 + roll(seed, 2);
    *ARRAY_ADD(report->held_locks) = (struct held_lock){
        .ranks = rankset_share(wait->ranks), .lock = lock, .releasable = roll(seed, 2)};
}

static void add_rank(struct report *report, uint32_t rank, struct seed *seed) {
    *ARRAY_ADD(report->hosts) = (struct host){.name = intern_format("n%u", roll(seed, 5)),
                                              .ranks = rankset_range(rank, rank + 1)};
    enum rank_flag flag = roll(seed, RANK_FLAG_COUNT);
    if (flag != RANK_PROFILED)
        rankset_add(&report->flags[flag], rank);
    if (roll(seed, 4))
        add_records(report, rank, seed);
    if (roll(seed, 8) == 0)
        return;
    struct process *process = ARRAY_ADD(report->processes);
    *process = (struct process){.rank = rank, .pid = (pid_t)(100 + rank), .rss = rank};
    process->state = roll(seed, 2) ? 'S' : 0;
    process->waits_in = roll(seed, 2) ? intern("futex_wait") : NULL;
    process->cpu_percent = (int)roll(seed, 3) - 1;
    for (uint32_t threads = 1 + roll(seed, 3); threads > 0; threads--)
        add_thread(report, process, seed);
    if (roll(seed, 3) == 0)
        add_failure(report, rank, process->threads.items[0].node, seed);
    if (roll(seed, 2))
        add_os_wait(report, process, seed);
}

struct report *sample_part(struct seed *seed, uint64_t job_seed) {
    struct report *report = report_create();
    report->job_id = intern_format("%u", roll(seed, 2));
    report->command = intern_format("./program%u", roll(seed, 3));
    report->size = JOB_SIZE;
    report->trigger = roll(seed, TRIGGER_COUNT);
    report->transport = roll(seed, TRANSPORT_REMOTE_SHELL + 1);
    report->time = roll(seed, 4) * SECOND;
    for (uint32_t count = roll(seed, JOB_SIZE / 2); count > 0; count--) {
        uint32_t rank = roll(seed, JOB_SIZE);
        if (!report_host_of(report, rank))
            add_rank(report, rank, &(struct seed){hash_mix(job_seed, rank)});
    }
    for (uint32_t count = roll(seed, 3); count > 0; count--) {
        struct module *module = ARRAY_ADD(report->modules);
        module->path = intern_format("/lib/%u.so", roll(seed, 3));
        module->build_id = roll(seed, 2) ? intern("c0ffee") : NULL;
        report_note(report, "Note %u.", roll(seed, 4));
    }
    report_tidy(report);
    return report;
}

static void add_samples(struct report *report, uint32_t rank, struct seed *seed) {
    static const char *const stacks[] = {"main@a.c:1 f@a.c:5", "main@a.c:2 MPI_Recv"};
    struct weight weight = weight_of(1 + roll(seed, 3), rank);
    node_id id = add_stack(report, ROLE_LEAD, short_format("%u", rank).text, PICK(seed, stacks));
    *ARRAY_ADD(report->profile.measures) =
        (struct measure){.kind = MEASURE_FUNCTION,
                         .name = tree_node(&report->tree, id)->frame.function,
                         .weight = weight};
    for (; id != ROOT; id = tree_node(&report->tree, id)->parent)
        weight_merge(&tree_node(&report->tree, id)->weight, &weight);
    weight_merge(&tree_node(&report->tree, ROOT)->weight, &weight);
}

struct report *sample_profile(struct seed *seed, uint32_t host, uint32_t hosts) {
    struct report *report = report_create();
    report->size = JOB_SIZE;
    report->trigger = TRIGGER_PROFILE;
    report->profile.interval = 10 * MILLISECOND;
    report->profile.duration = roll(seed, 4) * SECOND;
    for (uint32_t rank = host; rank < JOB_SIZE; rank += hosts) {
        add_host(report, short_format("n%u", host).text, short_format("%u", rank).text);
        rankset_add(&report->flags[RANK_PROFILED], rank);
        add_samples(report, rank, seed);
    }
    report_tidy(report);
    return report;
}
