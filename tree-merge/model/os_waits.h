// What ranks wait for outside MPI: locks, threads, processes and files.
//
// Each host follows a rank's wait from owner to owner as far as it can see them, which gives a
// chain of steps. Ranks whose chains are alike share one entry. A chain that ends at a file lock
// is continued in the merged report, where `held_locks` has what the ranks of all hosts hold.
#pragma once

#include "tree-merge/model/tree.h"

enum os_wait_kind {
    OS_WAIT_NONE, // the thread computes, sleeps or is in MPI
    OS_WAIT_FILE_LOCK,
    OS_WAIT_CHILD, // for a process to end

    // For other threads:
    OS_WAIT_MUTEX,
    OS_WAIT_RWLOCK,
    OS_WAIT_GIL,      // Python's global interpreter lock
    OS_WAIT_CRITICAL, // to enter an OpenMP critical section
    OS_WAIT_OMP_LOCK,
    OS_WAIT_JOIN,
    OS_WAIT_TEAM, // at an OpenMP barrier, or at the end of a parallel region
    OS_WAIT_BARRIER,
    OS_WAIT_CONDITION,
    OS_WAIT_SEMAPHORE,
    OS_WAIT_FUTEX, // of a kind that is not known

    // On a descriptor or path:
    OS_WAIT_READ,
    OS_WAIT_WRITE,
    OS_WAIT_OPEN,
    OS_WAIT_POLL,
    OS_WAIT_CONNECT,
    OS_WAIT_ACCEPT,
    OS_WAIT_FILE, // any other call
    OS_WAIT_KIND_COUNT
};

// What a descriptor or path leads to.
enum os_medium {
    MEDIUM_NONE,
    MEDIUM_FILE,
    MEDIUM_FIFO,
    MEDIUM_PIPE,
    MEDIUM_TERMINAL,
    MEDIUM_DEVICE,
    MEDIUM_SOCKET,
    MEDIUM_OTHER, // an eventfd and its like
    MEDIUM_COUNT
};

// Who holds the lock, has to end, or has the other end of the pipe or socket.
enum os_owner {
    OWNER_UNKNOWN,  // for a file lock, see os_lock_holders()
    OWNER_STEP,     // the thread of step `owner_number`: the next, or else one that closes a cycle
    OWNER_RANK,     // rank `owner_number`
    OWNER_OUTSIDER, // the process `outsider`, which is no rank
    OWNER_ENDED,    // a thread that no longer exists
    OWNER_COUNT
};

// How the owner is known.
enum os_link {
    LINK_KNOWN,    // the kernel or the lock says so, and the wait cannot end without it
    LINK_ONE_OF,   // the same, but another could end the wait too
    LINK_INFERRED, // the lock keeps no owner, but this thread's code seems to have taken it
    LINK_BESIDE,   // nothing says that it is the owner: it is only the likeliest to look at
    LINK_COUNT
};

// The names in report.json.
extern const char *const os_wait_kind_names[OS_WAIT_KIND_COUNT];
extern const char *const os_medium_names[MEDIUM_COUNT];
extern const char *const os_owner_names[OWNER_COUNT];
extern const char *const os_link_names[LINK_COUNT];

#define LOCK_TO_END INT64_MAX

// A lock on a file, held or wanted.
struct file_lock {
    uint64_t file;        // equal on all hosts for locks that can exclude each other; 0 for no lock
    uint64_t first, last; // bytes
    bool exclusive;
};
bool file_locks_conflict(const struct file_lock *a, const struct file_lock *b);

// One thread, and what it waits for. Strings are interned, and NULL where unknown.
struct os_step {
    enum os_wait_kind kind;
    node_id node;        // its stack; ROOT if that could not be read
    const char *process; // its command, if it is not of the rank itself
    bool is_main;        // the main thread of its process
    bool timed;          // the wait may end by a timeout or an alarm

    const char *name; // a path, a socket's peer, or the name of a lock or critical section
    enum os_medium medium;
    const char *stream;      // "standard input", if the descriptor is one of the three
    const char *file_system; // "nfs4"
    bool has_more;           // a poll has other descriptors too
    struct file_lock lock;

    enum os_owner owner;
    enum os_link link;
    uint32_t owner_number;

    // These are of the entry's lowest rank.
    pid_t tid;
    const char *outsider; // "flock (pid 812 on n2)"
};

enum os_origin {
    ORIGIN_RANK,    // starts at the thread that would stand for the rank, mostly its main thread
    ORIGIN_THREAD,  // starts at another of its threads, which waits for a lock
    ORIGIN_SPAWNED, // starts at a process on the rank's host that MPI_Comm_spawn has started, and
                    // that is not known to be through MPI_Init. Any rank may have spawned it
    ORIGIN_COUNT
};
extern const char *const os_origin_names[ORIGIN_COUNT];

enum { OS_STEP_LIMIT = 8 };

// The last step that is a thread of the rank is its lead thread, in a chain of ORIGIN_RANK.
struct os_wait {
    rankset *ranks;
    enum os_origin origin;
    uint32_t ordinal; // among a rank's chains of that origin
    // Nothing but the last step's owner can let the first step go on: no step has a timeout or a
    // second way to end, and all other threads of these processes sleep until one of them acts.
    // If that owner is within the chain, the rank is deadlocked.
    bool closed;
    bool names_differ;           // the steps' names are those of the lowest rank
    ARRAY(struct os_step) steps; // at least one
};
typedef ARRAY(struct os_wait) os_wait_list;

static inline const struct os_step *os_wait_last(const struct os_wait *wait) {
    return &wait->steps.items[wait->steps.count - 1];
}

// Whether the chain is closed and needs nobody outside itself, so that it can never go on.
bool os_wait_is_deadlock(const struct os_wait *wait);
// Whether two chains differ at most in their names.
bool os_waits_are_alike(const struct os_wait *a, const struct os_wait *b);

struct held_lock {
    rankset *ranks;
    struct file_lock lock;
    const char *path;
    // The rank has a second thread that is awake or may wake, or a child that shares the lock.
    bool releasable;
    // The file system may keep its locks to one host.
    bool may_be_local;
};
typedef ARRAY(struct held_lock) held_lock_list;

struct report;

// The rank's chain of ORIGIN_RANK, or NULL.
const struct os_wait *report_os_wait(const struct report *report, uint32_t rank);

// The ranks that hold a lock which conflicts with `wanted`. The waiter needs all of them to let go.
// A rank that is among them and waits itself is not its own holder: its step would say so.
struct lock_holders {
    rankset *ranks;
    rankset *firm; // those that surely hold it, and keep it while their lead thread waits
    bool may_be_local;
};
struct lock_holders os_lock_holders(const struct report *report, const struct file_lock *wanted);
void lock_holders_release(struct lock_holders *holders);

// For a report that will not be merged further, if it has all ranks: drops the locks that nobody
// wants, and joins chains that differ only in their names, as with a file per rank.
void os_waits_condense(struct report *report);
