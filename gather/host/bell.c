#include "gather/host/bell.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "common/log.h"
#include "gather/protocol/host_file.h"
#include "signal-handler/shm/agent_protocol.h"

// A bell is sought again after these times, and then after twice as long each time.
#define FIRST_PATIENCE (20 * MILLISECOND)
#define PATIENCE_AFTER_SILENCE SECOND
#define REHANGING_POLLS 40
#define STOP_PATIENCE (100 * MILLISECOND)
#define STOP_SIGNAL SIGUSR1
// A client that expects no callback asks again 1, 3, 7 and 15 s into a wait, and sleeps twice for
// each. One that does sleeps through to NFS_LOCK_RETRY.
#define TRIAL_START (2 * SECOND)
#define TRIAL_TIME (15 * SECOND)
enum { RETRYING_SWITCHES = 4, LISTENER_STACK = 256 << 10 };

static struct short_string name_of(uint32_t number) {
    return host_file_name(BELL_FILE, number);
}

// Unless the launcher numbers its hosts, a bell has the number of its host's lowest rank. The
// others' are guessed from the ranks here, which is right for blocks and for round robin.
static struct ring_place find_place(const struct local_ranks *ranks) {
    if (ranks->launch.host_count)
        return (struct ring_place){ranks->launch.host_index, 1, ranks->launch.host_count};
    const struct local_rank *list = ranks->list.items;
    uint32_t lowest = list[0].target.rank, block = 1;
    while (block < ranks->list.count && list[block].target.rank == lowest + block)
        block++;
    uint32_t period = block < ranks->list.count ? list[block].target.rank - lowest : 0;
    return (struct ring_place){lowest, block, period > lowest ? period : ranks->launch.size};
}

static void interrupt(int signal) {
}

static void *wait_for_byte(void *argument) {
    struct listener *listener = argument;
    struct flock byte = {.l_type = F_RDLCK, .l_start = listener->number, .l_len = 1};
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, STOP_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    listener->tid = (pid_t)syscall(SYS_gettid);
    while (!listener->must_stop && fcntl(listener->file, F_OFD_SETLKW, &byte) != 0 &&
           errno == EINTR)
        continue;
    listener->has_waited = true;
    kill(getpid(), WAKE_SIGNAL);
    return NULL;
}

static void seek_after(struct listener *listener, nanos patience) {
    listener->state = LISTENER_SEEKS;
    listener->patience = patience;
    listener->next_try = clock_now() + patience;
}

static void lose_bell(struct listener *listener) {
    job_dir_close(&listener->file);
    seek_after(listener, MAX(2 * listener->patience, PATIENCE_AFTER_SILENCE));
}

static void start_waiting(struct listener *listener, uint32_t number) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, LISTENER_STACK);
    sigaction(STOP_SIGNAL, &(struct sigaction){.sa_handler = interrupt}, NULL);
    listener->state = LISTENER_WAITS;
    listener->number = number;
    listener->restart_at = wake_next_poll(listener->source, NFS_LOCK_RETRY, clock_now());
    listener->has_waited = listener->must_stop = false;
    if (pthread_create(&listener->thread, &attributes, wait_for_byte, listener) != 0)
        lose_bell(listener);
    pthread_attr_destroy(&attributes);
}

static bool has_stopped_waiting(struct listener *listener) {
    if (listener->state != LISTENER_WAITS || !listener->has_waited)
        return false;
    pthread_join(listener->thread, NULL);
    listener->state = LISTENER_WOKEN;
    return true;
}

// False if a thread is held up by its file server.
static bool keep_listeners(struct bell *bell, size_t count) {
    nanos deadline = clock_now() + STOP_PATIENCE;
    for (; bell->listener_count > count; bell->listener_count--) {
        struct listener *listener = &bell->listeners[bell->listener_count - 1];
        listener->must_stop = true;
        while (listener->state == LISTENER_WAITS && !has_stopped_waiting(listener)) {
            if (clock_now() > deadline)
                return false;
            pthread_kill(listener->thread, STOP_SIGNAL);
            clock_pause(MILLISECOND / 10);
        }
        if (listener->state != LISTENER_SEEKS)
            job_dir_close(&listener->file);
    }
    return true;
}

// Some file systems keep each host's locks to itself. So only a lock that was seen held counts.
static void seek(struct listener *listener, const struct notifier *notifier) {
    struct short_string name = name_of(listener->source);
    if (job_dir_find_lock(&notifier->dir, name.text, &listener->file) != LOCK_HELD) {
        seek_after(listener, MAX(2 * listener->patience, FIRST_PATIENCE));
        return;
    }
    start_waiting(listener, notifier->next);
    log_line("listening to %s", name.text);
}

// All hosts begin to wait at once, and would then all repeat their requests at once too.
static void stagger_retries(struct listener *listener) {
    if (!listener->restart_at || clock_now() < listener->restart_at)
        return;
    listener->restart_at = 0;
    pthread_kill(listener->thread, STOP_SIGNAL);
}

static void tend_listener(const struct bell *bell, struct listener *listener,
                          const struct notifier *notifier) {
    if (listener->state == LISTENER_WAITS) {
        if (bell->is_on_nfs)
            stagger_retries(listener);
    } else if (listener->state == LISTENER_SEEKS) {
        if (clock_now() >= listener->next_try)
            seek(listener, notifier);
    } else if (listener->number < notifier->next) {
        listener->patience = 0;
        start_waiting(listener, notifier->next);
    } else if (listener->state == LISTENER_WOKEN) {
        listener->state = LISTENER_SERVES;
        if (job_dir_get(&notifier->dir, request_key(REQUEST_KEY, listener->number).text, NULL))
            return;
        log_line("%s was let go without a request", name_of(listener->source).text);
        lose_bell(listener);
    }
}

bool bell_has_rung(struct bell *bell, const struct notifier *notifier) {
    bool has_rung = false;
    for (size_t i = 0; i < bell->listener_count; i++) {
        struct listener *listener = &bell->listeners[i];
        if (has_stopped_waiting(listener) && listener->number == notifier->next) {
            log_line("woken by %s", name_of(listener->source).text);
            has_rung = true;
        }
    }
    return has_rung;
}

void bell_let_go(struct bell *bell) {
    if (bell->is_hung)
        job_dir_close(&bell->file);
    bell->is_hung = false;
}

void bell_ring(struct bell *bell, const struct notifier *notifier) {
    if (!bell->is_hung || bell->next == notifier->next)
        return;
    if (job_dir_unlock(&notifier->dir, bell->file, notifier->next))
        bell->next = notifier->next;
    else if (!job_dir_is_stalled())
        bell_let_go(bell);
}

static void hang(struct bell *bell, const struct notifier *notifier) {
    struct short_string name = name_of(bell->place.own);
    bell->file = job_dir_put_locked(&notifier->dir, name.text, &(struct buffer){0});
    bell->is_hung = bell->file >= 0;
    bell->next = 1;
    if (bell->is_hung)
        return;
    if (!bell->next_try)
        log_line("cannot lock %s, so other hosts will have to poll", name.text);
    bell->next_try = clock_now() + REHANGING_POLLS * request_poll_interval(
                                                         local_ranks_job_hosts(notifier->ranks));
}

// It is closed first, or NFS would keep it under another name.
static void take_down(struct bell *bell, const struct notifier *notifier) {
    if (!bell->is_hung)
        return;
    bell_let_go(bell);
    job_dir_delete(&notifier->dir, name_of(bell->place.own).text);
}

static bool are_waits_useful(const struct bell *bell, const struct local_ranks *ranks) {
    return !bell->is_on_nfs || (wake_affords_nfs_waits(local_ranks_job_hosts(ranks)) &&
                                bell->trial.state != CALLBACK_LACKS);
}

// The lifeline needs the next host's bell in any case.
static size_t listeners_allowed(const struct bell *bell, const struct local_ranks *ranks) {
    return are_waits_useful(bell, ranks) ? RING_LEVELS : ranks->launch.host_count > 0;
}

static void move(struct bell *bell, const struct notifier *notifier) {
    struct ring_place place = find_place(notifier->ranks);
    if ((bell->is_placed && memcmp(&place, &bell->place, sizeof place) == 0) ||
        !keep_listeners(bell, 0))
        return;
    if (place.own != bell->place.own)
        take_down(bell, notifier);
    if (!bell->is_placed)
        bell->is_on_nfs = job_dir_is_on_nfs(&notifier->dir);
    bell->is_placed = true;
    bell->place = place;
    uint32_t sources[RING_LEVELS];
    size_t count = ring_sources(place, sources);
    bell->listener_count = MIN(count, listeners_allowed(bell, notifier->ranks));
    for (size_t i = 0; i < bell->listener_count; i++)
        bell->listeners[i] = (struct listener){.source = sources[i]};
}

// All hosts come out of MPI_Init together, however far apart they started.
static void note_phase(struct bell *bell, enum phase phase) {
    for (size_t i = 0; i < bell->listener_count; i++)
        if (phase == PHASE_RUNNING && bell->phase != phase &&
            bell->listeners[i].state == LISTENER_SEEKS)
            seek_after(&bell->listeners[i], 0);
    bell->phase = phase;
}

static uint64_t context_switches(const struct listener *listener) {
    char status[4096];
    file_peek(proc_path(listener->tid, "status").text, status, sizeof status);
    return proc_status_field(status, "voluntary_ctxt_switches", 10);
}

// Without callbacks, a wait costs as much as polling, and ends later. No call tells whether there
// are any, but the client's retries show in how often the waiting thread is scheduled.
static void try_callbacks(struct bell *bell) {
    struct callback_trial *trial = &bell->trial;
    const struct listener *listener = &bell->listeners[0];
    if (!bell->is_on_nfs || !bell->listener_count || trial->state > CALLBACK_ON_TRIAL)
        return;
    if (listener->state != LISTENER_WAITS || listener->restart_at) {
        *trial = (struct callback_trial){0};
    } else if (!trial->due) {
        trial->due = clock_now() + TRIAL_START;
    } else if (clock_now() >= trial->due && trial->state == CALLBACK_UNTRIED) {
        trial->state = CALLBACK_ON_TRIAL;
        trial->switches = context_switches(listener);
        trial->due = clock_now() + TRIAL_TIME;
    } else if (clock_now() >= trial->due) {
        bool retries = context_switches(listener) >= trial->switches + RETRYING_SWITCHES;
        trial->state = retries ? CALLBACK_LACKS : CALLBACK_WORKS;
        log_line("the NFS server %s when a lock is free",
                 retries ? "does not call back" : "is to call back");
    }
}

// Slurm would kill the agent first, and srun would have every host's bell to remove.
static bool is_about_to_be_killed(const struct local_ranks *ranks) {
    ARRAY_EACH (rank, ranks->list)
        if (rank->phase < PHASE_ENDING)
            return false;
    return launch_kills_agents(&ranks->launch);
}

// The containers of a host share its NFS client and are killed at any moment, so their open files
// would keep the directory from being removed.
void bell_tend(struct bell *bell, const struct notifier *notifier, bool may_move) {
    const struct local_ranks *ranks = notifier->ranks;
    if (notifier->sharing != SHARING_YES || ranks->launch.is_contained)
        return;
    if (may_move && !job_dir_is_stalled())
        move(bell, notifier);
    if (is_about_to_be_killed(ranks))
        take_down(bell, notifier);
    else if (bell->is_placed && !bell->is_hung && clock_now() >= bell->next_try)
        hang(bell, notifier);
    bell_ring(bell, notifier);
    note_phase(bell, local_ranks_lowest(ranks)->phase);
    for (size_t i = 0; i < bell->listener_count; i++)
        tend_listener(bell, &bell->listeners[i], notifier);
    try_callbacks(bell);
    keep_listeners(bell, listeners_allowed(bell, ranks));
}

nanos bell_deadline(const struct bell *bell) {
    nanos deadline = INT64_MAX;
    for (size_t i = 0; i < bell->listener_count; i++)
        if (bell->listeners[i].state == LISTENER_SEEKS)
            deadline = MIN(deadline, bell->listeners[i].next_try);
    return deadline;
}

bool bell_hears_next_host(const struct bell *bell) {
    return bell->listener_count && bell->listeners[0].state != LISTENER_SEEKS;
}

bool bell_is_relied_on(const struct bell *bell, const struct notifier *notifier) {
    return bell_hears_next_host(bell) && are_waits_useful(bell, notifier->ranks);
}

void bell_close(struct bell *bell, const struct notifier *notifier) {
    if (bell->is_hung && launch_kills_agents(&notifier->ranks->launch))
        take_down(bell, notifier);
    bell_let_go(bell);
    keep_listeners(bell, 0);
}
