#include "tree-merge/analysis/os_wording.h"

#include <ctype.h>
#include <inttypes.h>

#include "tree-merge/analysis/wording.h"
#include "tree-merge/model/call_site.h"

// What an owner is to a wait.
enum relation { HOLDS, MUST_END, HAS_OTHER_END, IS_UNRELATED };

// After "waits" or "is blocked". A lock with a name takes `named` before that.
static const struct kind_words {
    enum relation relation;
    const char *plain, *named;
} words_of[OS_WAIT_KIND_COUNT] = {
    [OS_WAIT_FILE_LOCK] = {HOLDS, "for", NULL},
    [OS_WAIT_CHILD] = {MUST_END, "for a child process", NULL},
    [OS_WAIT_MUTEX] = {HOLDS, "for a mutex", "for the mutex"},
    [OS_WAIT_RWLOCK] = {HOLDS, "for a read-write lock", "for the read-write lock"},
    [OS_WAIT_GIL] = {HOLDS, "for Python's GIL", NULL},
    [OS_WAIT_CRITICAL] = {HOLDS, "to enter an OpenMP critical section",
                          "to enter the OpenMP critical section"},
    [OS_WAIT_OMP_LOCK] = {HOLDS, "for an OpenMP lock", "for the OpenMP lock"},
    [OS_WAIT_JOIN] = {MUST_END, "for a thread to end", NULL},
    [OS_WAIT_TEAM] = {IS_UNRELATED, "for the rest of an OpenMP team", NULL},
    [OS_WAIT_BARRIER] = {IS_UNRELATED, "at a barrier for threads", NULL},
    [OS_WAIT_CONDITION] = {IS_UNRELATED, "on a condition variable", NULL},
    [OS_WAIT_SEMAPHORE] = {IS_UNRELATED, "on a semaphore", NULL},
    [OS_WAIT_FUTEX] = {IS_UNRELATED, "for a lock or an event", NULL},
    [OS_WAIT_READ] = {HAS_OTHER_END, "reading from", NULL},
    [OS_WAIT_WRITE] = {HAS_OTHER_END, "writing to", NULL},
    [OS_WAIT_OPEN] = {HAS_OTHER_END, "opening", NULL},
    [OS_WAIT_POLL] = {HAS_OTHER_END, "polling", NULL},
    [OS_WAIT_CONNECT] = {HAS_OTHER_END, "connecting to", NULL},
    [OS_WAIT_ACCEPT] = {HAS_OTHER_END, "accepting a connection at", NULL},
    [OS_WAIT_FILE] = {HAS_OTHER_END, "on", NULL},
};

struct telling {
    const struct report *report;
    const struct os_wait *wait;
    const rankset *ranks;
    bool has_ids; // the chain's pids and thread ids are those of `ranks`
    struct buffer *out;
};

void file_lock_describe(const struct file_lock *lock, const char *path, struct buffer *out) {
    buffer_add(out, "a lock on ");
    if (lock->file && lock->last != LOCK_TO_END)
        buffer_format(out, "bytes %" PRIu64 "-%" PRIu64 " of ", lock->first, lock->last);
    else if (lock->file && lock->first)
        buffer_format(out, "the bytes from %" PRIu64 " of ", lock->first);
    buffer_add(out, path ? path : "a file");
}

static void add_medium(const struct os_step *step, struct buffer *out) {
    static const struct {
        const char *plain, *named;
    } nouns[MEDIUM_COUNT] = {
        [MEDIUM_NONE] = {"a descriptor", ""},
        [MEDIUM_FILE] = {"a file", ""},
        [MEDIUM_FIFO] = {"a FIFO", "the FIFO "},
        [MEDIUM_PIPE] = {"a pipe", "the pipe "},
        [MEDIUM_TERMINAL] = {"a terminal", "the terminal "},
        [MEDIUM_DEVICE] = {"a device", "the device "},
        [MEDIUM_SOCKET] = {"a socket", "a socket connected to "},
        [MEDIUM_OTHER] = {"a descriptor", ""},
    };
    bool is_address = step->kind == OS_WAIT_CONNECT || step->kind == OS_WAIT_ACCEPT;
    if (step->stream)
        buffer_format(out, "%s, ", step->stream);
    if (step->name)
        buffer_format(out, "%s%s", is_address ? "" : nouns[step->medium].named, step->name);
    else
        buffer_add(out, nouns[step->medium].plain);
    if (step->file_system)
        buffer_format(out, " (file system %s)", step->file_system);
    buffer_add(out, step->has_more ? " and other descriptors" : "");
    buffer_add(out, step->stream ? "," : "");
}

// The user's own line says most. In a program without symbols, only the call says anything.
static struct short_string place_of(const struct report *report, const struct os_step *step) {
    struct call_site where = call_site_of(&report->tree, step->node);
    if (where.user_frame && !where.user_frame->function && where.call)
        return frame_name(where.call);
    bool is_call_told = step->kind != OS_WAIT_NONE && step->kind != OS_WAIT_FILE &&
                        step->kind != OS_WAIT_FUTEX && !where.in_mpi;
    if (is_call_told && where.user_frame)
        where.call = NULL;
    return call_site_phrase(where);
}

static void add_idle_predicate(const struct report *report, const struct os_step *step,
                               bool is_plural, struct buffer *out) {
    struct call_site where = call_site_of(&report->tree, step->node);
    if (step->node == ROOT) {
        buffer_add(out, "gave no stack");
    } else if (call_site_sleeps(where) && where.user_frame && where.user_frame->function) {
        where.call = NULL;
        buffer_format(out, "%s in %s", is_plural ? "sleep" : "sleeps",
                      call_site_phrase(where).text);
    } else {
        buffer_format(out, "%s in %s", is_plural ? "are" : "is", place_of(report, step).text);
    }
}

// "waits for the mutex 'table' in store at a.c:12".
static void add_predicate(const struct telling *telling, const struct os_step *step,
                          bool is_plural) {
    const struct kind_words *words = &words_of[step->kind];
    struct buffer *out = telling->out;
    if (step->kind == OS_WAIT_NONE) {
        add_idle_predicate(telling->report, step, is_plural, out);
        return;
    }
    if (words->relation == HAS_OTHER_END) {
        buffer_format(out, "%s blocked %s ", is_plural ? "are" : "is", words->plain);
        add_medium(step, out);
    } else if (words->named && step->name) {
        buffer_format(out, "%s %s '%s'", is_plural ? "wait" : "waits", words->named, step->name);
    } else {
        buffer_format(out, "%s %s", is_plural ? "wait" : "waits", words->plain);
    }
    if (step->kind == OS_WAIT_FILE_LOCK) {
        buffer_add(out, " ");
        file_lock_describe(&step->lock, step->name, out);
    }
    if (step->node != ROOT)
        buffer_format(out, " in %s", place_of(telling->report, step).text);
}

// "thread 812", "the main thread" or "the process 'sort' (pid 813)", as `from` would call it.
static struct short_string name_of(const struct telling *telling, const struct os_step *step,
                                   const struct os_step *from) {
    if (step->process && step->process != from->process)
        return telling->has_ids && step->is_main
                   ? short_format("the process '%s' (pid %d)", step->process, step->tid)
                   : short_format("the process '%s'", step->process);
    if (from->process && !step->process)
        return short_format("the rank");
    if (step->is_main)
        return short_format("the main thread");
    return telling->has_ids ? short_format("thread %d", step->tid) : short_format("another thread");
}

static void open_sentence(struct buffer *out, const char *words) {
    buffer_format(out, " %c%s", toupper((unsigned char)words[0]), words + 1);
}

// Returns whether it is a plural.
static bool add_first_subject(const struct telling *telling, const struct os_step *step) {
    const rankset *ranks = telling->ranks;
    const struct host *host = report_host_of(telling->report, rankset_first(ranks));
    if (step->process && telling->has_ids && host)
        buffer_format(telling->out, "The spawned process '%s' (%s, %s %d) ", step->process,
                      host->name, step->is_main ? "pid" : "thread", step->tid);
    else if (step->process)
        buffer_format(telling->out, "The spawned process '%s' ", step->process);
    else if (!step->is_main && telling->has_ids)
        buffer_format(telling->out, "Thread %d of %s ", step->tid, ranks_phrase(ranks).text);
    else if (!step->is_main)
        buffer_format(telling->out, "A thread of %s%s ", agree(ranks, "", "each of "),
                      ranks_phrase(ranks).text);
    else
        buffer_format(telling->out, "%s ", ranks_subject(ranks).text);
    return !step->process && step->is_main && rankset_count(ranks) > 1;
}

static const char *link_verb(const struct os_step *step) {
    if (words_of[step->kind].relation == HAS_OTHER_END)
        return "has the other end";
    if (step->link == LINK_INFERRED)
        return step->kind == OS_WAIT_CRITICAL ? "seems to be inside it" : "seems to hold it";
    return "holds it";
}

static void add_next_step(const struct telling *telling, const struct os_step *from,
                          const struct os_step *step) {
    struct short_string name = name_of(telling, step, from);
    if (from != step - 1)
        buffer_format(telling->out, " Under that, %s ", name.text);
    else if (from->link == LINK_BESIDE)
        buffer_format(telling->out, " Meanwhile %s ", name.text);
    else if (words_of[from->kind].relation == MUST_END)
        buffer_format(telling->out, " %s %s, which ",
                      from->link == LINK_ONE_OF ? "One of them is" : "That is", name.text);
    else
        open_sentence(telling->out, short_format("%s %s, and ", name.text, link_verb(from)).text);
    add_predicate(telling, step, false);
    buffer_add(telling->out, ".");
}

static void add_cycle(const struct telling *telling, const struct os_step *step) {
    const struct os_step *owner = &telling->wait->steps.items[step->owner_number];
    const char *self = rankset_count(telling->ranks) > 1 ? "Each" : "It";
    struct buffer *out = telling->out;
    if (words_of[step->kind].relation == MUST_END)
        buffer_format(out, " That is %s.", name_of(telling, owner, step).text);
    else if (owner != step)
        open_sentence(
            out, short_format("%s %s.", name_of(telling, owner, step).text, link_verb(step)).text);
    else if (step->kind == OS_WAIT_FILE_LOCK)
        buffer_format(out, " %s holds that lock itself, through another descriptor.", self);
    else if (words_of[step->kind].relation == HAS_OTHER_END)
        buffer_format(out, " %s has the other end itself.", self);
    else
        buffer_format(out, " %s %s already, and so waits for itself.", self, link_verb(step));
}

static void add_outsider(const struct telling *telling, const struct os_step *step) {
    AUTO(lock_holders_release)
    struct lock_holders holders = os_lock_holders(telling->report, &step->lock);
    if (holders.ranks) // hosts that share a kernel see each other's ranks
        return;
    if (!telling->has_ids)
        buffer_format(telling->out, " For rank %u, the", rankset_first(telling->wait->ranks));
    buffer_format(telling->out, "%s process %s %s.", telling->has_ids ? " The" : "", step->outsider,
                  words_of[step->kind].relation == MUST_END ? "is that child" : link_verb(step));
}

static void add_ending(const struct telling *telling) {
    const struct os_step *last = os_wait_last(telling->wait);
    struct buffer *out = telling->out;
    if (last->owner == OWNER_STEP)
        add_cycle(telling, last);
    else if (last->owner == OWNER_RANK)
        buffer_format(out, " Rank %u %s.", last->owner_number, link_verb(last));
    else if (last->owner == OWNER_OUTSIDER)
        add_outsider(telling, last);
    else if (last->owner == OWNER_ENDED)
        buffer_add(out, " The thread that locked it no longer exists.");
    else if (os_wait_is_deadlock(telling->wait))
        buffer_add(out, " No thread of that process is left to wake it.");
}

static bool only_waits_for_next(const struct os_wait *wait, const struct os_step *step) {
    const struct os_step *last = os_wait_last(wait);
    bool is_in_cycle = last->owner == OWNER_STEP && wait->steps.items + last->owner_number <= step;
    return step != last && !is_in_cycle;
}

static bool only_joins(const struct os_wait *wait, const struct os_step *step) {
    return (step->kind == OS_WAIT_JOIN || step->kind == OS_WAIT_TEAM) &&
           only_waits_for_next(wait, step);
}

static bool is_shell_between(const struct os_wait *wait, const struct os_step *step) {
    return step->kind == OS_WAIT_CHILD && step[-1].kind == OS_WAIT_CHILD &&
           step->link == LINK_KNOWN && only_waits_for_next(wait, step);
}

void os_wait_describe(const struct report *report, const struct os_wait *wait, const rankset *ranks,
                      struct buffer *out) {
    struct telling telling = {
        report, wait, ranks,
        rankset_count(ranks) == 1 && rankset_first(ranks) == rankset_first(wait->ranks), out};
    const struct os_step *start = wait->steps.items, *first = start, *last = os_wait_last(wait);
    while (only_joins(wait, first))
        first++;
    bool is_plural = add_first_subject(&telling, first);
    add_predicate(&telling, first, is_plural);
    buffer_add(out, ".");
    for (const struct os_step *from = first, *step = first + 1; step <= last; step++) {
        if (is_shell_between(wait, step))
            continue;
        add_next_step(&telling, from, step);
        from = step;
    }
    add_ending(&telling);
    if (first != start && start->is_main) {
        buffer_add(out, " The main thread ");
        add_predicate(&telling, start, false);
        buffer_add(out, ".");
    }
    if (!rankset_covers(wait->ranks, ranks) || (wait->names_differ && !telling.has_ids))
        buffer_format(out, " The names are those of rank %u.", rankset_first(wait->ranks));
}
