#include "gather/snapshot/snapshot_values.h"

#include "gather/inspect/lead_thread.h"

enum values_outcome snapshot_values_read(struct report *report, struct rank_capture *rank,
                                         const struct rank_failure *failure, nanos deadline) {
    const struct captured_thread *lead = lead_thread(rank, LEAD_FOR_SNAPSHOT);
    const struct process *process = report_process(report, rank->target.rank);
    if (!lead || !process || !process->threads.count ||
        process->threads.items[0].tid != lead->capture.tid)
        return VALUES_READ;
    struct values_thread thread = {
        .space = &rank->space, .tid = lead->capture.tid, .python = &lead->python};
    if (failure && failure->fault.tid == thread.tid) {
        thread.registers = failure->fault.registers;
        thread.signal_context = failure->fault.context;
        if (!thread.signal_context)
            thread.vector = lead->capture.vector;
    } else if (lead->capture.result != CAPTURE_NOTHING) {
        thread.registers = lead->capture.registers;
        thread.vector = lead->capture.vector;
        thread.stack = &lead->capture.stack;
    } else {
        return VALUES_READ;
    }
    return rank_values_read(report, process->rank, process->threads.items[0].node, &thread,
                            deadline);
}

static enum values_outcome read_rank(struct report *report, struct rank_capture *rank,
                                     nanos deadline) {
    return snapshot_values_read(report, rank, shm_failure(rank->target.shm), deadline);
}

static struct rank_capture *find_rank(struct rank_capture *ranks, size_t count, uint32_t rank) {
    for (size_t i = 0; i < count; i++)
        if (ranks[i].target.rank == rank)
            return &ranks[i];
    return NULL;
}

// A blocked thread was read as it slept, without most of its registers. It is stopped for them if
// it would not notice. Returns whether that was done, and found it at the same place.
static bool take_registers(struct rank_capture *rank, nanos deadline) {
    struct capture *capture = &lead_thread(rank, LEAD_FOR_SNAPSHOT)->capture;
    struct registers before = capture->registers;
    if (capture->result != CAPTURE_PEEKED || shm_failure(rank->target.shm))
        return false;
    capture_peek(capture, &rank->space);
    if (capture->may_stop)
        capture_stop(&(struct stop_request){capture, &rank->space}, 1, deadline);
    return capture->result == CAPTURE_STOPPED &&
           capture->registers.value[REGISTER_SP] == before.value[REGISTER_SP];
}

void snapshot_values_add(struct report *report, struct rank_capture *ranks, size_t count,
                         nanos time) {
    nanos deadline = clock_now() + time;
    rank_order wanted = values_wanted_ranks(report);
    ARRAY(struct rank_capture *) lacking = {0};
    bool is_late = false;
    ARRAY_EACH (number, wanted) {
        struct rank_capture *rank = find_rank(ranks, count, *number);
        enum values_outcome outcome = rank ? read_rank(report, rank, deadline) : VALUES_READ;
        is_late |= outcome == VALUES_LATE;
        if (outcome == VALUES_LACK_REGISTERS)
            *ARRAY_ADD(lacking) = rank;
    }
    // The second reading replaces the first, so it must have time to finish.
    ARRAY_EACH (rank, lacking)
        if (clock_now() < deadline - time / 2 && take_registers(*rank, deadline - time / 2))
            read_rank(report, *rank, deadline);
    if (is_late)
        report_note(report,
                    "Some values of variables are left out, since reading them took too long.");
    free(wanted.items);
    free(lacking.items);
}
