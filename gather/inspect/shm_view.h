// The agent's only way to a rank's shared memory. The application may have overwritten any of it,
// so every value that leaves this module has been checked. A NULL view stands for a rank that runs
// without ATP: it has nothing to tell, and ignores what it is told.
#pragma once

#include <signal.h>
#include <unistd.h>

#include "common/error.h"
#include "common/launch.h"
#include "signal-handler/shm/fault.h"
#include "signal-handler/shm/rank_state.h"
#include "signal-handler/shm/stack_trace.h"

struct shm_view;
struct recorder_shm;
struct timing;
struct uncaught_exception;

// Maps the memory that a rank has sent. Fails if it is not of this version of ATP.
struct shm_view *shm_view_open(int descriptor, struct error *error);
void shm_view_close(struct shm_view **view);

// What the rank said of itself as it joined. `view` must not be NULL.
const struct launch *shm_launch(const struct shm_view *view);
uint64_t shm_entry_point(const struct shm_view *view);

struct rank_status {
    enum phase phase;
    bool is_worker;        // it is at work without MPI, so it must not end but by exit(0)
    bool counted;          // a standstill of `progress` means that the rank makes none
    bool calls_progress;   // it has called atp_progress()
    uint64_t progress;     // changes whenever the rank gets something done
    uint64_t failed_polls; // tests and probes that found nothing
    bool in_call;          // a thread is in an MPI call that is recorded
    bool held_at_start;
    bool abandoned;      // the process has left for another job
    bool failed;         // it has announced a failure
    bool awaits_release; // and has not been let go yet
    bool exited;         // by exit() or its relatives
    nanos terminated_at; // its last SIGTERM by the monotonic clock, or 0
    bool raised[EVENT_COUNT], awaits_answer[EVENT_COUNT];
    bool overwritten; // now or earlier
};
// While the memory is overwritten, this keeps the last phase and says that nothing is counted.
struct rank_status shm_status(struct shm_view *view);

struct rank_failure {
    struct fault fault;
    char message[FAULT_MESSAGE_SIZE];
};
// NULL unless the rank has announced one. It holds until the next call for this view.
const struct rank_failure *shm_failure(struct shm_view *view);
// The stack that the failing thread has unwound itself. Waits a moment if it is still at it.
bool shm_failure_trace(struct shm_view *view, struct trace *trace);
// Lets a failing rank die.
void shm_release(struct shm_view *view);

// The end of what the rank has printed, in whole lines.
struct rank_output {
    char text[OUTPUT_STREAM_COUNT][OUTPUT_TAIL_SIZE + 1];
    nanos times[OUTPUT_STREAM_COUNT]; // of the last writes, by the monotonic clock
};
// Up to `mark`, or with NULL up to now.
void shm_output(const struct shm_view *view, const struct output_mark *mark,
                struct rank_output *output);

// A copy, with terminated strings, that the caller frees. NULL unless one has ended the script.
struct uncaught_exception *shm_uncaught_exception(const struct shm_view *view);

// Gives in turn each fault that the application's handlers work on, if `*slot` starts at 0.
bool shm_next_handled_fault(const struct shm_view *view, size_t *slot,
                            struct handled_fault *handled);
// Announces one as the rank's failure. False if the rank has one already.
bool shm_announce_handled_fault(struct shm_view *view, const struct handled_fault *handled);

// Has a thread unwind itself in a signal handler. After a failure it may still answer, so no other
// thread of the rank should be asked.
bool shm_command_unwind(struct shm_view *view, pid_t pid, pid_t tid, struct trace *trace);

void shm_answer(struct shm_view *view, enum rank_event_kind event);
// Lets a rank that is held before main go on.
void shm_end_start_hold(struct shm_view *view);
// Tells the process that another one is the rank. It joins again when it starts MPI or fails.
void shm_refuse(struct shm_view *view);
// From the first call to the second, the rank waits before it enters or leaves MPI_Finalize. The
// first returns false if it is too late for that.
bool shm_begin_pmix_questions(struct shm_view *view);
void shm_end_pmix_questions(struct shm_view *view);
// While this is set, the rank also waits at the end of MPI_Finalize.
void shm_set_pmix_must_finalize(struct shm_view *view, bool must);
// Returns when the rank has come to that point, which may be never. `view` must not be NULL.
void shm_await_pmix_close(struct shm_view *view);
// A profiled rank raises EVENT_PROFILE_END.
void shm_set_profiled(struct shm_view *view, bool profiled);

// These are NULL if the rank keeps none, or they cannot be trusted. The rank goes on writing them,
// so their readers must check each index as they use it.
const struct recorder_shm *shm_recorder(const struct shm_view *view);
const struct timing *shm_timing(const struct shm_view *view);
bool shm_thread_is_in_call(const struct shm_view *view, pid_t tid);
// Notes how far the rank has got by now, so that a report can say for how long it has been in a
// loop.
void shm_add_checkpoint(struct shm_view *view, nanos now);
// Turning the timing of calls on clears it, unless it is on already.
void shm_set_timing(struct shm_view *view, bool on);
