// A report: what is known of one incident. One host's part and the whole job's result have the same
// form, and report_merge is the only reduction. Strings are interned.
#pragma once

#include "common/clock.h"
#include "common/trigger.h"
#include "tree-merge/model/claims.h"
#include "tree-merge/model/exceptions.h"
#include "tree-merge/model/exit_reason.h"
#include "tree-merge/model/os_waits.h"
#include "tree-merge/model/profile.h"
#include "tree-merge/model/records/comm_records.h"
#include "tree-merge/model/tree.h"
#include "tree-merge/model/tuning/counters.h"
#include "tree-merge/model/tuning/loops.h"
#include "tree-merge/model/values.h"

// How the parts were collected. Of two that differ, a merge keeps the later in this list.
enum transport { TRANSPORT_LOCAL, TRANSPORT_PMIX, TRANSPORT_DIRECTORY, TRANSPORT_REMOTE_SHELL };
const char *transport_name(enum transport transport);

// The states of a rank. A report has the set of ranks that are in each.
enum rank_flag {
    RANK_FINISHED,        // had ended normally
    RANK_MOVING,          // changed its place or made progress while it was watched
    RANK_SPINNING,        // used the CPU, but stayed in one place
    RANK_BLOCKED,         // slept in the kernel
    RANK_STOPPED,         // by a signal
    RANK_TRACED,          // held by a debugger
    RANK_UNINTERRUPTIBLE, // in the kernel's state D
    RANK_DENIED,          // could not be read
    RANK_PROGRESSING,     // completed MPI calls while it was watched
    RANK_SETTLED,         // completed none for longer than it took all hosts to sample
    RANK_CORED,           // wrote a core file
    RANK_RECORDED,        // the report has its MPI records
    RANK_INEXACT,         // those records lack some of its messages
    RANK_ITEMIZED,     // they tell its messages one by one, as those of the first release did not
    RANK_PROFILED,     // counts in the profile's means
    RANK_GROWING,      // kept using more memory during the profile
    RANK_OVERWRITTEN,  // the program overwrote the memory that it shares with ATP
    RANK_UNSYMBOLIZED, // its host read no symbols, since an attempt with them had died
    RANK_COLLECTING,   // Python's garbage collector was at work
    RANK_FLAG_COUNT
};
const char *rank_flag_name(enum rank_flag flag);

// Ranks that failed in the same way at the same place.
struct failure {
    enum trigger trigger;
    const char *signal; // "SIGSEGV", or NULL
    node_id node;       // the innermost frame; ROOT if there is no stack
    rankset *ranks;
    nanos time;               // wall clock of the earliest
    const char *cause;        // of the lowest rank: "write to unmapped address 0x0"
    const char *source;       // the text of the failing line
    const char *message;      // the runtime's own message, or else the last words of a rank
    uint32_t message_rank;    // the lowest that has any
    const char *message_site; // "a.c:9": a line of the user's that it names, and the stack lacks
    uint64_t call_offset;     // for want of a line: where the lowest rank called the error wrapper
    bool causes_differ;
    struct exit_reason exit_reason; // without a signal, what the rank did
};

// Whether the message is likely to say why the ranks failed, and the cause does not say the same.
bool failure_message_tells(const struct failure *failure);

struct host {
    const char *name;
    rankset *ranks;
};

struct thread {
    pid_t tid;
    node_id node;
};

struct process {
    uint32_t rank;
    pid_t pid;
    uint64_t start;               // see struct proc_stat
    char state;                   // the kernel's letter for the lead thread; 0 if unknown
    const char *waits_in;         // the kernel function that it sleeps in
    int cpu_percent;              // -1 if unknown
    uint64_t rss, hwm, size;      // VmRSS, VmHWM and VmSize in KiB
    uint64_t samples[AREA_COUNT]; // in a profile
    struct rank_time time;        // likewise; all 0 in one of release 0.1.0
    const char *core;             // in a report that was made from core files: its own
    ARRAY(struct thread) threads; // the lead thread first
};

struct module {
    const char *path, *build_id;
};

// What the readers of files accept.
enum {
    REPORT_BYTE_LIMIT = 512 << 20,
    REPORT_NODE_LIMIT = 4 << 20,
    REPORT_DEPTH_LIMIT = 4096,
};

// Which run of the program it was, as its lowest rank began. What is not known is NULL or 0.
struct job_run {
    const char *const *arguments; // from intern_list
    const char *directory;
    const char *name; // as given to the scheduler
    nanos started;    // wall clock
};

#define NOT_COUNTED INT64_MAX

struct report {
    const char *job_id, *command;
    struct job_run run;
    uint32_t size;
    enum trigger trigger;
    enum transport transport;
    nanos time; // wall clock, or 0
    nanos idle; // since any rank last made progress; NOT_COUNTED if none was counting
    const char *core_directory; // NULL for the report's own
    struct tree tree;
    rankset *flags[RANK_FLAG_COUNT];

    // The sections: see sections.def.
    ARRAY(struct failure) failures;
    ARRAY(struct script_exception) exceptions;
    ARRAY(struct host) hosts;
    ARRAY(struct process) processes;
    ARRAY(struct module) modules;
    record_list records;
    os_wait_list os_waits;
    held_lock_list held_locks;
    struct profile profile;
    struct report *profile_so_far; // if a profiled job has failed or was ended; else NULL
    values_list values;
    struct counters counters;
    struct hot_loops loops;
    ARRAY(const char *) notes; // sentences for the end of the summary
    // Set by report_judge, and dropped by a merge.
    rankset *suspects;
    const char *verdict;
    const char *evidence;  // for a hang: a sentence on how sure the verdict is, and why
    const char *signature; // see analysis/signature.h; a report of version 0.1 has none
    bool proven;
    bool certain; // some ranks can never go on
    cause_list causes;
};

struct report *report_create(void);
void report_destroy(struct report **report);
#define AUTO_REPORT AUTO(report_destroy)

// Sorts the sections and joins their equal entries. Call it after adding to them.
void report_tidy(struct report *report);
// After the tree has been rebuilt: replaces every node id in the sections by moved[id].
void report_move_nodes(struct report *report, const node_id *moved);
// Adds `other`. Associative and commutative, and adding a part twice changes nothing.
void report_merge(struct report *report, const struct report *other);
// The same for many parts, in less time than one by one.
void report_merge_all(struct report *report, struct report *const *others, size_t count);

// Drops all that report_judge has set.
void report_forget_verdict(struct report *report);

void report_note(struct report *report, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Whether the report is judged and shown as a profile.
static inline bool report_is_profile(const struct report *report) {
    return report->trigger == TRIGGER_PROFILE;
}
// Whether its stacks are samples over time, so that a rank has many. That also holds for a profile
// that was merged with a failure, which is shown as the failure.
static inline bool report_was_sampled(const struct report *report) {
    return report->profile.interval != 0;
}

// Whether it was made from core files, and not of living ranks.
static inline bool report_is_of_cores(const struct report *report) {
    return report->processes.count && report->processes.items[0].core;
}

// The ranks of the hosts that have contributed.
rankset *report_covered(const struct report *report);
// The ranks that neither gave a stack nor had finished.
rankset *report_missing(const struct report *report);
// These return NULL if the report does not say.
const struct host *report_host_of(const struct report *report, uint32_t rank);
const struct failure *report_failure_of(const struct report *report, uint32_t rank);
// The failure that the verdict is about.
const struct failure *report_leading_failure(const struct report *report);
const struct process *report_process(const struct report *report, uint32_t rank);
const struct process *report_peak_process(const struct report *report); // by VmHWM
const char *report_build_id(const struct report *report, const char *path);
