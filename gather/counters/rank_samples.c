#include "gather/counters/rank_samples.h"

#include <errno.h>

#include "common/proc.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/model/report.h"

// As the profile names it. A sample has no stack, so the call that led into MPI is not known.
static const char *name_function(struct pc_info *pc) {
    if (pc->binary->kind == KIND_MPI || pc->binary->is_atp)
        return intern(COUNTED_IN_MPI);
    const frame_list *frames = pc_frames(pc);
    const struct frame *frame = &frames->items[frames->count - 1];
    while (frame > frames->items && frame_kind(frame) == KIND_HEADER)
        frame--;
    if (!frame->function && pc->binary->kind != KIND_USER)
        return intern_format("[%s]", text_basename(pc->binary->path));
    return measure_name(frame);
}

static const char *function_at(struct address_space *space, uint64_t address) {
    static struct {
        const struct pc_info *pc;
        const char *function;
    } recent[4096];
    struct pc_info *pc = address_space_pc(space, address);
    if (!pc)
        return intern(FRAME_UNKNOWN);
    size_t at = hash_mix(0, (uintptr_t)pc) % COUNT_OF(recent);
    if (recent[at].pc != pc)
        recent[at].function = name_function(pc);
    recent[at].pc = pc;
    return recent[at].function;
}

// A rank that has ended keeps the mappings that it had.
static void read_mappings(struct rank_samples *samples, pid_t tid) {
    AUTO(address_space_release) struct address_space space = {0};
    samples->knows_code = true;
    if (!address_space_open(&space, samples->pid)) {
        address_space_release(&space);
        if (!address_space_open(&space, tid))
            return;
    }
    struct address_space old = samples->space;
    samples->space = space;
    space = old;
}

static struct function_samples *entry_of(struct rank_samples *samples, const char *function,
                                         size_t event) {
    uint64_t hash = hash_mix(event, (uintptr_t)function);
    for (size_t cursor = 0, at;
         samples->functions.count && hash_index_next(&samples->by_function, hash, &cursor, &at);) {
        struct function_samples *entry = &samples->functions.items[at];
        if (entry->function == function && entry->event == event)
            return entry;
    }
    hash_index_add(&samples->by_function, hash, samples->functions.count);
    struct function_samples *entry = ARRAY_ADD(samples->functions);
    *entry = (struct function_samples){function, event};
    return entry;
}

static void count_sample(struct rank_samples *samples, pid_t tid, const struct thread_news *news) {
    if (!samples->knows_code)
        read_mappings(samples, tid);
    struct function_samples *entry =
        entry_of(samples, function_at(&samples->space, news->address), news->event);
    entry->samples++;
    entry->amount += news->amount;
}

// Returns false if the thread has ended.
static bool drain(struct rank_samples *samples, struct thread_sampler *thread) {
    bool lives = true;
    for (struct thread_news news; thread_sampler_next(thread, &news);) {
        if (news.kind == NEWS_SAMPLE)
            count_sample(samples, thread->tid, &news);
        samples->knows_threads &= news.kind != NEWS_THREAD && news.kind != NEWS_LOST;
        samples->knows_code &= news.kind != NEWS_CODE && news.kind != NEWS_LOST;
        lives &= news.kind != NEWS_END;
    }
    return lives;
}

static void add_times(struct event_reading *sum, const struct event_sampler *event) {
    struct event_reading reading =
        event->descriptor < 0 ? (struct event_reading){0} : perf_event_read(event->descriptor);
    sum->enabled += reading.enabled;
    sum->running += reading.running;
}

static void drop_thread(struct rank_samples *samples, struct thread_sampler *thread) {
    for (size_t i = 0; i < samples->count; i++)
        add_times(&samples->of_ended[i], &thread->events[i]);
    thread_sampler_close(thread);
    *thread = samples->threads.items[--samples->threads.count];
}

static bool has_thread(const struct rank_samples *samples, pid_t tid) {
    ARRAY_EACH (thread, samples->threads)
        if (thread->tid == tid)
            return true;
    return false;
}

// A new thread may have started others, or mapped code, before it was watched.
static void add_thread(struct rank_samples *samples, pid_t tid) {
    struct thread_sampler *thread = ARRAY_ADD(samples->threads);
    thread_sampler_open(thread, tid, samples->codes, samples->count);
    for (size_t i = 0; i < samples->count; i++)
        if (thread->events[i].failure && thread->events[i].failure != ESRCH)
            samples->failures[i] = thread->events[i].failure;
    samples->knows_threads = samples->knows_code = false;
}

static bool is_listed(const pid_t *tids, pid_t tid) {
    while (*tids && *tids != tid)
        tids++;
    return *tids;
}

static void find_threads(struct rank_samples *samples) {
    AUTO_FREE pid_t *tids = proc_list(proc_path(samples->pid, "task").text);
    for (size_t i = samples->threads.count; i-- > 0;)
        if (!is_listed(tids, samples->threads.items[i].tid)) {
            drain(samples, &samples->threads.items[i]);
            drop_thread(samples, &samples->threads.items[i]);
        }
    samples->knows_threads = true;
    for (const pid_t *tid = tids; *tid; tid++)
        if (!has_thread(samples, *tid))
            add_thread(samples, *tid);
}

void rank_samples_update(struct rank_samples *samples) {
    nanos now = clock_now();
    for (size_t i = samples->threads.count; i-- > 0;)
        if (drain(samples, &samples->threads.items[i]))
            thread_sampler_adapt(&samples->threads.items[i], now);
        else
            drop_thread(samples, &samples->threads.items[i]);
    if (!samples->knows_threads)
        find_threads(samples);
}

struct event_reading rank_samples_times(const struct rank_samples *samples, size_t event) {
    struct event_reading sum = samples->of_ended[event];
    ARRAY_EACH (thread, samples->threads)
        add_times(&sum, &thread->events[event]);
    return sum;
}

void rank_samples_release(struct rank_samples *samples) {
    ARRAY_EACH (thread, samples->threads)
        thread_sampler_close(thread);
    free(samples->threads.items);
    free(samples->functions.items);
    hash_index_release(&samples->by_function);
    address_space_release(&samples->space);
}
