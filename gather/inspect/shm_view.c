#include "gather/inspect/shm_view.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/memory.h"
#include "signal-handler/shm/rank_shm.h"

// How long a failing thread, and one that is commanded to, may take to unwind itself.
#define LONG_WAIT (3600 * SECOND)
#define OWN_UNWIND_TIME (300 * MILLISECOND)
#define COMMANDED_UNWIND_TIME SECOND

struct shm_view {
    struct rank_shm *shm;
    struct launch launch;
    uint64_t entry;
    enum phase phase; // the last that was valid
    bool overwritten;
    struct rank_failure failure;
};

struct shm_view *shm_view_open(int descriptor, struct error *error) {
    struct stat status;
    struct rank_shm *shm = MAP_FAILED;
    if (fstat(descriptor, &status) == 0 && status.st_size == sizeof *shm)
        shm = mmap(NULL, sizeof *shm, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (shm == MAP_FAILED) {
        error_set(error, "its shared memory is of another version of ATP, or cannot be mapped");
        return NULL;
    }
    struct shm_view *view = NEW(struct shm_view, 1);
    *view = (struct shm_view){.shm = shm, .launch = shm->launch, .entry = shm->entry};
    if (!rank_shm_is_intact(shm) || view->launch.rank >= view->launch.size ||
        (unsigned)view->launch.launcher >= LAUNCHER_COUNT) {
        error_set(error, "its shared memory is overwritten, or of another version of ATP");
        shm_view_close(&view);
    }
    return view;
}

void shm_view_close(struct shm_view **view) {
    if (*view)
        munmap((*view)->shm, sizeof *(*view)->shm);
    memory_release(view);
}

const struct launch *shm_launch(const struct shm_view *view) {
    return &view->launch;
}

uint64_t shm_entry_point(const struct shm_view *view) {
    return view->entry;
}

static bool is_intact(const struct shm_view *view) {
    return view && rank_shm_is_intact(view->shm) && view->shm->phase <= PHASE_ENDED;
}

// A bool that holds anything but 0 or 1 must not be loaded as one.
static bool is_set(const volatile void *flag) {
    return __atomic_load_n((const volatile uint8_t *)flag, __ATOMIC_ACQUIRE) == 1;
}

static bool has_failed(const struct rank_shm *shm) {
    uint32_t stage = shm->stage;
    return stage == STAGE_ANNOUNCED || stage == STAGE_UNWOUND;
}

static void read_events(const struct rank_shm *shm, struct rank_status *status) {
    for (int event = 0; event < EVENT_COUNT; event++) {
        uint32_t state = shm->events[event];
        status->raised[event] = state == EVENT_RAISED || state == EVENT_ANSWERED;
        status->awaits_answer[event] = state == EVENT_RAISED;
    }
}

// A running rank is counted by its recorder, which has a record for at least one thread.
static bool has_lost_counters(const struct rank_shm *shm, enum phase phase) {
    return phase >= PHASE_RUNNING && is_set(&shm->counted) && !shm->recorder.threads_used;
}

static bool is_in_call(const struct recorder_shm *recorder) {
    for (uint32_t i = 0; i < recorder->threads_used && i < MPI_THREAD_LIMIT; i++)
        if (recorder->threads[i].frame)
            return true;
    return false;
}

// Whether the memory between the magic numbers holds what no rank would have written.
static bool is_implausible(const struct shm_view *view, enum phase phase) {
    const struct rank_shm *shm = view->shm;
    uint32_t stage = shm->stage;
    bool went_back = view->phase >= PHASE_RUNNING && phase < view->phase;
    return went_back || has_lost_counters(shm, phase) ||
           (stage != STAGE_NONE && !crash_stage_is_set(stage)) || shm->entry != view->entry;
}

struct rank_status shm_status(struct shm_view *view) {
    if (!view)
        return (struct rank_status){0};
    const struct rank_shm *shm = view->shm;
    uint32_t phase = shm->phase;
    bool intact = is_intact(view) && phase <= PHASE_ENDED;
    view->overwritten |= !intact || is_set(&shm->repaired) || is_implausible(view, phase);
    if (!intact)
        return (struct rank_status){.phase = view->phase, .overwritten = true};
    // Only a start that fails leads back to an earlier phase.
    phase = view->phase = view->phase >= PHASE_RUNNING ? MAX(view->phase, phase) : phase;
    nanos terminated_at = shm->terminated_at;
    struct rank_status status = {
        .phase = phase,
        .is_worker = is_set(&shm->is_worker) && phase_is_workers(phase, view->launch.launcher),
        .counted = is_set(&shm->counted) && !has_lost_counters(shm, phase),
        .calls_progress = shm->own_progress != 0,
        .progress = phase + shm->own_progress + recorder_completed(&shm->recorder),
        .failed_polls = recorder_failed_polls(&shm->recorder),
        .in_call = phase == PHASE_ENDING || is_in_call(&shm->recorder),
        .held_at_start = shm->held_at_start == 1 && phase == PHASE_LOADED,
        .abandoned = shm->abandoned == FLAG_SET,
        .failed = has_failed(shm),
        .awaits_release = has_failed(shm) && shm->released != 1,
        .exited = is_set(&shm->exited),
        .terminated_at = terminated_at > 0 && terminated_at <= clock_now() ? terminated_at : 0,
        .overwritten = view->overwritten};
    read_events(shm, &status);
    return status;
}

const struct rank_failure *shm_failure(struct shm_view *view) {
    if (!is_intact(view) || !has_failed(view->shm))
        return NULL;
    struct rank_failure *failure = &view->failure;
    failure->fault = view->shm->fault;
    if ((unsigned)failure->fault.trigger >= TRIGGER_COUNT ||
        !trigger_is_failure(failure->fault.trigger))
        failure->fault.trigger = TRIGGER_CRASH;
    if ((unsigned)failure->fault.exit_kind > BY_MPI_ERROR)
        failure->fault.exit_kind = BY_SIGNAL;
    memcpy(failure->message, view->shm->message, sizeof failure->message - 1);
    return failure;
}

static bool copy_trace(const struct trace *shared, struct trace *trace) {
    trace->depth = MIN(shared->depth, TRACE_DEPTH_LIMIT);
    trace->top = shared->top;
    trace->complete = is_set(&shared->complete);
    memcpy(trace->pcs, shared->pcs, sizeof trace->pcs);
    memcpy(trace->sps, shared->sps, sizeof trace->sps);
    return trace->depth > 0;
}

bool shm_failure_trace(struct shm_view *view, struct trace *trace) {
    if (!is_intact(view))
        return false;
    struct rank_shm *shm = view->shm;
    if (shm->released != 1)
        futex_wait(&shm->stage, STAGE_ANNOUNCED, OWN_UNWIND_TIME);
    return shm->stage == STAGE_UNWOUND && copy_trace(&shm->trace, trace);
}

void shm_release(struct shm_view *view) {
    if (view)
        futex_post(&view->shm->released, 1);
}

// What was printed after `end` has overwritten the oldest of the text.
static void copy_tail(const struct output_tail *tail, uint64_t end, char *text) {
    uint64_t size = tail->size, start = size - MIN(size, OUTPUT_TAIL_SIZE);
    bool is_in_cut_line = start > 0;
    for (uint64_t at = start; at < MIN(end, size); at++) {
        char byte = tail->text[at % OUTPUT_TAIL_SIZE];
        if (byte && !is_in_cut_line)
            *text++ = byte;
        is_in_cut_line &= byte != '\n';
    }
    *text = '\0';
}

void shm_output(const struct shm_view *view, const struct output_mark *mark,
                struct rank_output *output) {
    *output = (struct rank_output){0};
    if (!is_intact(view) || view->overwritten)
        return;
    struct output_mark end = mark ? *mark : output_mark_of(view->shm->output);
    for (enum output_stream stream = 0; stream < OUTPUT_STREAM_COUNT; stream++) {
        copy_tail(&view->shm->output[stream], end.sizes[stream], output->text[stream]);
        output->times[stream] = MAX(end.times[stream], 0);
    }
}

struct uncaught_exception *shm_uncaught_exception(const struct shm_view *view) {
    if (!view || !is_intact(view) || view->shm->has_uncaught != FLAG_SET)
        return NULL;
    struct uncaught_exception *copy = memory_copy(&view->shm->uncaught, sizeof *copy);
    copy->type[sizeof copy->type - 1] = copy->message[sizeof copy->message - 1] = '\0';
    for (struct uncaught_frame *at = copy->frames; at < copy->frames + UNCAUGHT_FRAME_LIMIT; at++)
        at->function[sizeof at->function - 1] = at->file[sizeof at->file - 1] = '\0';
    return copy;
}

bool shm_next_handled_fault(const struct shm_view *view, size_t *slot,
                            struct handled_fault *handled) {
    while (view && *slot < HANDLING_SLOTS) {
        pid_t tid = view->shm->handling.tids[*slot];
        const struct handled_fault *shared = &view->shm->handling.faults[(*slot)++];
        if (tid <= 0 || !is_intact(view))
            continue;
        *handled = *shared;
        if (handled->fault.tid == tid && handled->since > 0 && handled->since <= clock_now())
            return true;
    }
    return false;
}

bool shm_announce_handled_fault(struct shm_view *view, const struct handled_fault *handled) {
    if (!is_intact(view))
        return false;
    struct rank_shm *shm = view->shm;
    uint32_t stage = shm->stage;
    if (crash_stage_is_set(stage) ||
        !atomic_compare_exchange_strong(&shm->stage, &stage, STAGE_CLAIMED))
        return false;
    shm->released = 0;
    shm->fault = handled->fault;
    if (handled->fault.signal != SIGABRT) // only that has left a message
        shm->message[0] = '\0';
    shm->trace.depth = 0;
    shm->stage = STAGE_UNWOUND;
    return true;
}

bool shm_command_unwind(struct shm_view *view, pid_t pid, pid_t tid, struct trace *trace) {
    if (!is_intact(view))
        return false;
    _Atomic uint32_t *answered = &view->shm->commanded.tid;
    siginfo_t command = {.si_signo = COMMAND_SIGNAL, .si_code = SI_QUEUE};
    command.si_value.sival_int = COMMAND_UNWIND;
    *answered = 0;
    if (syscall(SYS_rt_tgsigqueueinfo, pid, tid, COMMAND_SIGNAL, &command) != 0)
        return false;
    nanos deadline = clock_now() + COMMANDED_UNWIND_TIME;
    while (!*answered && clock_now() < deadline)
        futex_wait(answered, 0, deadline - clock_now());
    if ((pid_t)*answered != tid)
        return false;
    copy_trace(&view->shm->commanded.trace, trace);
    return true;
}

void shm_answer(struct shm_view *view, enum rank_event_kind event) {
    if (view && view->shm->events[event] == EVENT_RAISED)
        futex_post(&view->shm->events[event], EVENT_ANSWERED);
}

void shm_end_start_hold(struct shm_view *view) {
    if (view)
        futex_post(&view->shm->held_at_start, 0);
}

void shm_refuse(struct shm_view *view) {
    if (view)
        view->shm->refused = FLAG_SET;
    shm_release(view);
}

// The rank does the same in the opposite order, so at least one of the two sees the other.
bool shm_begin_pmix_questions(struct shm_view *view) {
    if (view)
        view->shm->pmix.asking = FLAG_SET;
    return !view || view->shm->pmix.closed != FLAG_SET;
}

void shm_end_pmix_questions(struct shm_view *view) {
    if (view)
        futex_post(&view->shm->pmix.asking, 0);
}

void shm_set_pmix_must_finalize(struct shm_view *view, bool must) {
    if (view)
        futex_post(&view->shm->pmix.must_finalize, must ? FLAG_SET : 0);
}

void shm_await_pmix_close(struct shm_view *view) {
    for (uint32_t seen; (seen = view->shm->pmix.closed) != FLAG_SET;)
        futex_wait(&view->shm->pmix.closed, seen, LONG_WAIT);
}

void shm_set_profiled(struct shm_view *view, bool profiled) {
    if (view)
        view->shm->profiled = profiled ? FLAG_SET : 0;
}

static bool is_trusted(const struct shm_view *view) {
    return is_intact(view) && !view->overwritten && !is_set(&view->shm->repaired);
}

const struct recorder_shm *shm_recorder(const struct shm_view *view) {
    return is_trusted(view) && is_set(&view->shm->recorder.recording) ? &view->shm->recorder : NULL;
}

bool shm_thread_is_in_call(const struct shm_view *view, pid_t tid) {
    const struct recorder_shm *recorder = shm_recorder(view);
    for (uint32_t i = 0; recorder && i < recorder->threads_used && i < MPI_THREAD_LIMIT; i++)
        if (recorder->threads[i].tid == tid)
            return recorder->threads[i].frame;
    return false;
}

const struct timing *shm_timing(const struct shm_view *view) {
    return is_trusted(view) ? &view->shm->recorder.timing : NULL;
}

// A full list loses the checkpoint that is closest to the next, compared with its age.
static void drop_checkpoint(struct checkpoints *checkpoints, nanos now) {
    struct checkpoint *list = checkpoints->list;
    size_t chosen = 1;
    double least = 1;
    for (size_t i = 1; i + 1 < CHECKPOINT_COUNT; i++) {
        double share = ((double)list[i + 1].time - (double)list[i - 1].time) /
                       ((double)now - (double)list[i - 1].time);
        chosen = share < least ? i : chosen;
        least = MIN(least, share);
    }
    memmove(&list[chosen], &list[chosen + 1], (CHECKPOINT_COUNT - 1 - chosen) * sizeof *list);
}

void shm_add_checkpoint(struct shm_view *view, nanos now) {
    if (!shm_recorder(view))
        return;
    struct recorder_shm *recorder = &view->shm->recorder;
    uint32_t count = recorder->checkpoints.count;
    if (count >= CHECKPOINT_COUNT) {
        drop_checkpoint(&recorder->checkpoints, now);
        count = CHECKPOINT_COUNT - 1;
    }
    recorder->checkpoints.list[count] = (struct checkpoint){now, recorder->threads[0].completed};
    recorder->checkpoints.count = count + 1;
}

void shm_set_timing(struct shm_view *view, bool on) {
    if (!view)
        return;
    struct timing *timing = &view->shm->recorder.timing;
    if (on && !is_set(&timing->on))
        memset(timing, 0, sizeof *timing);
    timing->on = on;
}
