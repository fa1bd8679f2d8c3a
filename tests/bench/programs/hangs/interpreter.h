// The interpreter of the generated programs that tests/bench/hangs judges. Each step of a script
// names a source line, so the calls are compiled once for each line, by PLACE.
#pragma once

#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/file.h>
#include <unistd.h>

enum { MOST_RANKS = 6, MOST_AT_ONCE = 16 };

// The arguments of any call. `sent` and `taken` are buffers, and `peer` is also a root or a target.
struct call {
    int function;
    void *sent, *taken;
    int count, capacity, peer, tag, source, source_tag, color, key;
    int sends[MOST_RANKS], takes[MOST_RANKS], offsets[MOST_RANKS];
    MPI_Datatype type;
    MPI_Op op;
    MPI_Comm comm, *made;
    MPI_Win *window;
    int file, lock;
    char name[32];
    int request_count, index;
    MPI_Request requests[MOST_AT_ONCE];
    int done; // a test that finds nothing clears it
    const volatile int *woken;
};

#define SEND c->sent, c->count, c->type, c->peer, c->tag, c->comm
#define ENVELOPE c->source, c->source_tag, c->comm
#define RECEIVE c->taken, c->capacity, c->type, ENVELOPE
#define REDUCTION c->sent, c->taken, c->count, c->type, c->op
#define BLOCKS c->sent, c->count, c->type, c->taken, c->count, c->type
#define VECTORS c->sent, c->sends, c->offsets, c->type, c->taken, c->takes, c->offsets, c->type
#define REQUESTS c->request_count, c->requests
#define LOCK_TYPE (c->lock ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED)
#define WHOLE_FILE(type) \
    &(struct flock) { \
        .l_type = (type) \
    }
#define MPI(X, name, ...) X(name, name(__VA_ARGS__))

// clang-format off
#define CALLS(X) \
    MPI(X, MPI_Send, SEND) \
    MPI(X, MPI_Ssend, SEND) \
    MPI(X, MPI_Isend, SEND, c->requests) \
    MPI(X, MPI_Issend, SEND, c->requests) \
    MPI(X, MPI_Send_init, SEND, c->requests) \
    MPI(X, MPI_Ssend_init, SEND, c->requests) \
    MPI(X, MPI_Recv, RECEIVE, MPI_STATUS_IGNORE) \
    MPI(X, MPI_Irecv, RECEIVE, c->requests) \
    MPI(X, MPI_Recv_init, RECEIVE, c->requests) \
    MPI(X, MPI_Sendrecv, c->sent, c->count, c->type, c->peer, c->tag, RECEIVE, MPI_STATUS_IGNORE) \
    MPI(X, MPI_Probe, ENVELOPE, MPI_STATUS_IGNORE) \
    MPI(X, MPI_Iprobe, ENVELOPE, &c->done, MPI_STATUS_IGNORE) \
    MPI(X, MPI_Start, c->requests) \
    MPI(X, MPI_Startall, REQUESTS) \
    MPI(X, MPI_Wait, c->requests, MPI_STATUS_IGNORE) \
    MPI(X, MPI_Waitall, REQUESTS, MPI_STATUSES_IGNORE) \
    MPI(X, MPI_Waitany, REQUESTS, &c->index, MPI_STATUS_IGNORE) \
    MPI(X, MPI_Test, c->requests, &c->done, MPI_STATUS_IGNORE) \
    MPI(X, MPI_Testall, REQUESTS, &c->done, MPI_STATUSES_IGNORE) \
    MPI(X, MPI_Testany, REQUESTS, &c->index, &c->done, MPI_STATUS_IGNORE) \
    MPI(X, MPI_Barrier, c->comm) \
    MPI(X, MPI_Ibarrier, c->comm, c->requests) \
    MPI(X, MPI_Bcast, c->sent, c->count, c->type, c->peer, c->comm) \
    MPI(X, MPI_Ibcast, c->sent, c->count, c->type, c->peer, c->comm, c->requests) \
    MPI(X, MPI_Reduce, REDUCTION, c->peer, c->comm) \
    MPI(X, MPI_Allreduce, REDUCTION, c->comm) \
    MPI(X, MPI_Iallreduce, REDUCTION, c->comm, c->requests) \
    MPI(X, MPI_Gather, BLOCKS, c->peer, c->comm) \
    MPI(X, MPI_Scatter, BLOCKS, c->peer, c->comm) \
    MPI(X, MPI_Allgather, BLOCKS, c->comm) \
    MPI(X, MPI_Alltoall, BLOCKS, c->comm) \
    MPI(X, MPI_Alltoallv, VECTORS, c->comm) \
    MPI(X, MPI_Ialltoallv, VECTORS, c->comm, c->requests) \
    MPI(X, MPI_Comm_dup, c->comm, c->made) \
    MPI(X, MPI_Comm_split, c->comm, c->color, c->key, c->made) \
    MPI(X, MPI_Comm_set_name, c->comm, c->name) \
    MPI(X, MPI_Win_allocate, 64, 1, MPI_INFO_NULL, c->comm, c->taken, c->window) \
    MPI(X, MPI_Win_free, c->window) \
    MPI(X, MPI_Win_lock, LOCK_TYPE, c->peer, 0, *c->window) \
    MPI(X, MPI_Win_unlock, c->peer, *c->window) \
    MPI(X, MPI_Win_lock_all, 0, *c->window) \
    MPI(X, MPI_Win_unlock_all, *c->window) \
    X(MPI_Finalize, MPI_Finalize()) \
    X(flock, flock(c->file, c->lock ? LOCK_EX : LOCK_SH)) \
    X(flock_unlock, flock(c->file, LOCK_UN)) \
    X(fcntl, fcntl(c->file, F_SETLKW, WHOLE_FILE(c->lock ? F_WRLCK : F_RDLCK))) \
    X(fcntl_unlock, fcntl(c->file, F_SETLK, WHOLE_FILE(F_UNLCK))) \
    X(sleep, while (!*c->woken) usleep(50000)) \
    X(spin, while (!*c->woken) continue) \
    X(stop, raise(SIGSTOP))

#define AS_CONSTANT(name, statement) CALL_##name,
enum { CALLS(AS_CONSTANT) CALL_COUNT };

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is no expression
#define AS_CASE(name, statement) case CALL_##name: statement; break;
#define PLACE(line) static void place_##line(struct call *c) { switch (c->function) { CALLS(AS_CASE) } }
// clang-format on

// By line.
extern void (*const places[])(struct call *);

// From nap.c: how often this rank has found nothing to do, in all and in its present step.
extern volatile int *nap_turns;
extern int nap_streak;
