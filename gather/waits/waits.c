#include "gather/waits/waits.h"

#include "common/proc.h"
#include "gather/inspect/lead_thread.h"
#include "gather/waits/chain.h"
#include "gather/waits/observe.h"
#include "gather/waits/spawned.h"
#include "tree-merge/model/intern.h"

#define SEARCH_TIME (3 * SECOND)

enum { THREAD_CHAIN_LIMIT = 2 };

// Where one rank's chains go.
struct chain_writer {
    struct report *report;
    struct scene *scene;
    struct rank_capture *rank;
    uint32_t counts[ORIGIN_COUNT];
};

static node_id add_stack(struct report *report, struct task task) {
    return frames_add_trace(report, &task.process->space, &task.thread->trace,
                            &task.thread->python);
}

// The stack goes under a marker, as one more thread of the rank.
static node_id add_foreign_stack(const struct chain_writer *writer, struct task task,
                                 enum os_origin origin) {
    struct report *report = writer->report;
    AUTO_REPORT struct report *scratch = report_create();
    python_name_callees(&task.thread->python, proc_start_time(writer->rank->target.start) / SECOND);
    node_id end = add_stack(scratch, task);
    ARRAY_EACH (module, scratch->modules)
        *ARRAY_ADD(report->modules) = *module;
    struct proc_stat stat = {.name = "?"};
    proc_stat(task_pid(task), &stat);
    struct frame marker = {
        .function = intern_format("%s%s]", origin == ORIGIN_SPAWNED ? FRAME_SPAWNED : FRAME_CHILD,
                                  stat.name)};
    node_id id = tree_child(&report->tree, ROOT, &marker);
    AUTO_FREE struct frame *frames = tree_frames(&scratch->tree, end);
    for (size_t i = 0; i < tree_node(&scratch->tree, end)->depth; i++)
        id = tree_child(&report->tree, id, &frames[i]);
    rankset_add(&tree_node(&report->tree, id)->ends[ROLE_OTHER], writer->rank->target.rank);
    return id;
}

static void add_chain(struct chain_writer *writer, const struct chain *chain,
                      enum os_origin origin) {
    uint32_t rank = writer->rank->target.rank;
    struct os_wait wait = {.ranks = rankset_range(rank, rank + 1),
                           .origin = origin,
                           .ordinal = writer->counts[origin]++,
                           .closed = chain->closed};
    for (size_t i = 0; i < chain->count; i++) {
        struct task task = chain->tasks[i];
        bool is_foreign = task.process != writer->rank;
        struct os_step *step = ARRAY_ADD(wait.steps);
        *step = chain->steps[i];
        step->tid = task_tid(task);
        step->is_main = task_tid(task) == task_pid(task);
        step->process = is_foreign ? process_command(task_pid(task)) : NULL;
        step->node =
            is_foreign ? add_foreign_stack(writer, task, origin) : add_stack(writer->report, task);
    }
    ARRAY_EACH (process, chain->descendants)
        add_foreign_stack(writer, (struct task){*process, lead_thread(*process, LEAD_FOR_SNAPSHOT)},
                          origin);
    *ARRAY_ADD(writer->report->os_waits) = wait;
}

static bool waits_for_lock(struct task task) {
    enum os_wait_kind kind = task_wait_kind(task);
    return kind == OS_WAIT_FILE_LOCK || (kind >= OS_WAIT_MUTEX && kind <= OS_WAIT_OMP_LOCK);
}

static bool has_place(const struct chain *chain, const struct captured_thread *thread) {
    for (size_t i = 0; i < chain->count; i++)
        if (chain->tasks[i].thread->signature.place == thread->signature.place)
            return true;
    return false;
}

// chains[0] is the rank's own. A thread gets one unless another already tells of its place.
static void add_thread_chains(struct chain_writer *writer, struct chain *chains) {
    size_t count = 1;
    ARRAY_EACH (thread, writer->rank->threads) {
        struct task task = {writer->rank, thread};
        bool is_new = count <= THREAD_CHAIN_LIMIT && thread->signature.in_user_code;
        for (size_t i = 0; i < count; i++)
            is_new = is_new && !has_place(&chains[i], thread);
        if (!is_new || !waits_for_lock(task))
            continue;
        chains[count] = chain_follow(writer->scene, task);
        add_chain(writer, &chains[count++], ORIGIN_THREAD);
    }
}

static void add_rank(struct chain_writer *writer) {
    struct rank_capture *rank = writer->rank;
    struct chain chains[1 + THREAD_CHAIN_LIMIT] = {
        chain_follow(writer->scene, (struct task){rank, lead_thread(rank, LEAD_FOR_SNAPSHOT)})};
    if (chains[0].steps[0].kind != OS_WAIT_NONE)
        add_chain(writer, &chains[0], ORIGIN_RANK);
    for (size_t i = 0; i < chains[0].count; i++)
        if (chains[0].tasks[i].process == rank)
            rank->stuck_thread = task_tid(chains[0].tasks[i]);
    add_thread_chains(writer, chains);
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        chain_release(&chains[i]);
}

static void add_spawned(struct chain_writer *writer) {
    pid_list pids = spawned_find_starting(writer->scene);
    ARRAY_EACH (pid, pids) {
        struct rank_capture *process = scene_capture(writer->scene, *pid);
        if (!process)
            continue;
        AUTO(chain_release)
        struct chain chain = chain_follow(
            writer->scene, (struct task){process, lead_thread(process, LEAD_FOR_SNAPSHOT)});
        add_chain(writer, &chain, ORIGIN_SPAWNED);
    }
    free(pids.items);
}

void waits_read(struct report *report, struct rank_capture *ranks, size_t count,
                const rankset *passed_over) {
    AUTO(scene_release)
    struct scene scene = {
        .ranks = ranks, .rank_count = count, .deadline = clock_now() + SEARCH_TIME};
    file_locks_add_held(report, ranks, count);
    for (struct rank_capture *rank = ranks; rank < ranks + count; rank++)
        if (rank->threads.count && !rankset_has(passed_over, rank->target.rank))
            add_rank(&(struct chain_writer){report, &scene, rank, {0}});
    if (count)
        add_spawned(&(struct chain_writer){report, &scene, ranks, {0}});
}
