// Wakes the hosts for a request at once, without a port and without polling faster.
//
// A host's bell is an empty file in the job's directory, which it keeps locked from byte N on while
// request N is yet to come. Once it has sent or received that request, it unlocks the byte. A few
// other hosts (policy/wake.h) each have a thread that waits for that byte. They then poll, find the
// request, and ring their own bells.
//
// A bell only says when to look. If one is missing, or locks do not reach other hosts, polling
// finds the request all the same.
#pragma once

#include <pthread.h>

#include "gather/host/notify.h"
#include "gather/policy/wake.h"

#define BELL_FILE "bell."

// This host's ear for another's bell.
struct listener {
    enum {
        LISTENER_SEEKS, // the bell has not been seen locked, or has been let go without a request
        LISTENER_WAITS,
        LISTENER_WOKEN,  // and the directory has yet to be asked why
        LISTENER_SERVES, // the request is there, and the agent will come to it
    } state;
    uint32_t source;
    nanos next_try, patience; // while it seeks
    int file;                 // otherwise:
    uint32_t number;          // of the request that it waits for
    nanos restart_at;         // of that wait, on NFS; 0 once that is done
    pthread_t thread;
    _Atomic pid_t tid;
    _Atomic bool has_waited, must_stop;
};

// Starts as {0}.
struct bell {
    bool is_placed, is_hung, is_on_nfs;
    struct ring_place place;
    enum phase phase; // of the lowest rank, when last tended
    int file;         // while it is hung
    uint32_t next;    // the first byte that is locked
    nanos next_try;   // while it is not
    struct listener listeners[RING_LEVELS];
    size_t listener_count;

    // Of whether an NFS server calls back when a lock is free.
    struct callback_trial {
        enum { CALLBACK_UNTRIED, CALLBACK_ON_TRIAL, CALLBACK_WORKS, CALLBACK_LACKS } state;
        nanos due;
        uint64_t switches;
    } trial;
};

// Whether a bell has just rung for the next request, so that the agent must poll.
bool bell_has_rung(struct bell *bell, const struct notifier *notifier);
// Tells the listeners of the requests that this host has come to know of.
void bell_ring(struct bell *bell, const struct notifier *notifier);
// Call it last whenever the agent wakes, and by the deadline. With `may_move` false, ranks are
// still joining, so the host's place in the ring is not known.
void bell_tend(struct bell *bell, const struct notifier *notifier, bool may_move);
nanos bell_deadline(const struct bell *bell);

// Whether the next host's bell is held, as far as is known. That ends when its agent does.
bool bell_hears_next_host(const struct bell *bell);
// Whether this host can count on being woken for a request.
bool bell_is_relied_on(const struct bell *bell, const struct notifier *notifier);

// Closes this host's file, as when that has been removed. bell_tend() makes a new one.
void bell_let_go(struct bell *bell);
// The directory cannot be removed through NFS while this host has a file in it open.
void bell_close(struct bell *bell, const struct notifier *notifier);
