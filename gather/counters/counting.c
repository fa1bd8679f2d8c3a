#include "gather/counters/counting.h"

#include <errno.h>
#include <sys/resource.h>

#include "gather/counters/rank_samples.h"
#include "tree-merge/model/intern.h"

enum { OPENING_ATTEMPTS = 8 };

struct counted_rank {
    uint32_t rank;
    // A thread that is there at the start has a counter, which its later offspring add to.
    struct event_counters {
        ARRAY(int) descriptors;
        int failure; // an errno
    } events[EVENT_LIMIT];
    struct rank_samples samples;
};

struct counting {
    event_list events;
    const char *problems[EVENT_LIMIT]; // for all ranks
    ARRAY(struct counted_rank) ranks;
};

struct counting *counting_create(const char *list) {
    if (!list)
        return NULL;
    struct counting *counting = NEW(struct counting, 1);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    event_names_split(list, &counting->events, NULL);
    event_names_encode(counting->events);
    ARRAY_EACH (event, counting->events)
        counting->problems[event - counting->events.items] = event->state == EVENT_ENCODED
                                                                 ? perf_event_probe(&event->code)
                                                                 : intern(event->problem.text);
    return counting;
}

static void close_counters(struct counted_rank *rank) {
    for (struct event_counters *event = rank->events; event < rank->events + EVENT_LIMIT; event++) {
        ARRAY_EACH (descriptor, event->descriptors)
            descriptor_release(descriptor);
        free(event->descriptors.items);
        *event = (struct event_counters){0};
    }
}

static void open_counters(struct event_counters *event, const struct event_code *code,
                          const pid_t *tids) {
    for (; *tids && !event->failure; tids++) {
        int descriptor = perf_event_open_counter(code, *tids);
        if (descriptor >= 0)
            *ARRAY_ADD(event->descriptors) = descriptor;
        else if (errno != ESRCH)
            event->failure = errno;
    }
    if (!event->descriptors.count && !event->failure)
        event->failure = ESRCH;
}

static bool has_new_thread(const pid_t *before, const pid_t *after) {
    for (; *after; after++) {
        const pid_t *tid = before;
        while (*tid && *tid != *after)
            tid++;
        if (!*tid)
            return true;
    }
    return false;
}

// A thread that starts meanwhile may or may not have inherited a counter, so then all begins anew.
static void start_counters(struct counted_rank *rank, pid_t pid) {
    bool is_unsure = true;
    for (int attempt = 0; is_unsure && attempt < OPENING_ATTEMPTS; attempt++) {
        AUTO_FREE pid_t *before = proc_list(proc_path(pid, "task").text);
        close_counters(rank);
        for (size_t i = 0; i < rank->samples.count; i++)
            if (rank->samples.codes[i])
                open_counters(&rank->events[i], rank->samples.codes[i], before);
        AUTO_FREE pid_t *after = proc_list(proc_path(pid, "task").text);
        is_unsure = has_new_thread(before, after);
    }
}

static bool counts_anything(const struct counting *counting) {
    for (size_t i = 0; counting && i < counting->events.count; i++)
        if (!counting->problems[i])
            return true;
    return false;
}

void counting_add_rank(struct counting *counting, const struct target *target) {
    if (!counting)
        return;
    struct counted_rank *rank = ARRAY_ADD(counting->ranks);
    rank->rank = target->rank;
    rank->samples = (struct rank_samples){.pid = target->pid, .count = counting->events.count};
    for (size_t i = 0; i < counting->events.count; i++)
        rank->samples.codes[i] = counting->problems[i] ? NULL : &counting->events.items[i].code;
    start_counters(rank, target->pid);
    if (counts_anything(counting))
        rank_samples_update(&rank->samples);
}

void counting_update(struct counting *counting) {
    if (counts_anything(counting))
        ARRAY_EACH (rank, counting->ranks)
            rank_samples_update(&rank->samples);
}

static void add_problem(struct report *report, const char *event, uint32_t rank, const char *reason,
                        bool has_total) {
    struct counter_problem *problem = ARRAY_ADD(report->counters.problems);
    *problem = (struct counter_problem){.event = event, .reason = reason, .has_total = has_total};
    rankset_add(&problem->ranks, rank);
}

// Each thread's count is scaled by its own times.
static struct event_reading read_total(const struct event_counters *event) {
    struct event_reading total = {0};
    ARRAY_EACH (descriptor, event->descriptors) {
        struct event_reading reading = perf_event_read(*descriptor);
        total.value += event_reading_scaled(reading);
        total.enabled += reading.enabled;
        total.running += reading.running;
    }
    return total;
}

static const char *sampling_problem(int cause) {
    if (cause == ENOMEM)
        return intern("too many threads for ulimit -l and kernel.perf_event_mlock_kb");
    return cause == EOPNOTSUPP ? intern("this machine cannot sample it") : perf_event_reason(cause);
}

static void report_functions(const struct counted_rank *rank, size_t index, const char *event,
                             struct report *report) {
    struct event_reading reading = rank_samples_times(&rank->samples, index);
    if (rank->samples.failures[index])
        add_problem(report, event, rank->rank, sampling_problem(rank->samples.failures[index]),
                    true);
    ARRAY_EACH (entry, rank->samples.functions) {
        reading.value = entry->amount;
        if (entry->event == index)
            *ARRAY_ADD(report->counters.functions) =
                (struct function_count){event, entry->function, entry->samples,
                                        weight_of(event_reading_scaled(reading), rank->rank)};
    }
}

static void report_event(const struct counting *counting, const struct counted_rank *rank,
                         size_t index, struct report *report) {
    const struct named_event *named = &counting->events.items[index];
    struct counted_event event = {.name = intern(named->name), .position = index};
    struct event_reading total = read_total(&rank->events[index]);
    const char *problem = counting->problems[index];
    if (!problem && rank->events[index].failure)
        problem = perf_event_reason(rank->events[index].failure);
    if (!problem && total.enabled && !total.running)
        problem = intern("no hardware counter was ever free");
    if (problem) {
        add_problem(report, event.name, rank->rank, problem, false);
    } else {
        event.generic = intern(event_generic_name(&named->code).text);
        event.lacks_user = named->code.excludes_user;
        event.lacks_kernel = named->code.excludes_kernel;
        event.paused_percent =
            total.running < total.enabled
                ? (uint32_t)(100.5 - 100 * (double)total.running / (double)total.enabled)
                : 0;
        event.weight = weight_of(total.value, rank->rank);
        *ARRAY_ADD(report->counters.ranks) =
            (struct rank_count){rank->rank, event.name, total.value};
        report_functions(rank, index, event.name, report);
    }
    *ARRAY_ADD(report->counters.events) = event;
}

void counting_report(struct counting *counting, struct report *report) {
    counting_update(counting);
    for (size_t i = 0; counting && i < counting->events.count; i++)
        ARRAY_EACH (rank, counting->ranks)
            report_event(counting, rank, i, report);
}

void counting_destroy(struct counting *counting) {
    if (!counting)
        return;
    ARRAY_EACH (rank, counting->ranks) {
        close_counters(rank);
        rank_samples_release(&rank->samples);
    }
    free(counting->ranks.items);
    free(counting->events.items);
    free(counting);
}

void counting_note_ignored(const char *list, struct report *report) {
    event_list events = {0};
    if (list && report->flags[RANK_PROFILED])
        event_names_split(list, &events, NULL);
    ARRAY_EACH (event, events)
        if (!counters_event(&report->counters, intern(event->name)))
            *ARRAY_ADD(report->counters.problems) = (struct counter_problem){
                .event = intern(event->name),
                .reason = intern("the job has its own profile; give --counters to atp-run"),
                .ranks = rankset_share(report->flags[RANK_PROFILED])};
    free(events.items);
    report_tidy(report);
}
