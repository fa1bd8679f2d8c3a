#include "debugger-glue/client/gdb_group.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tree-merge/analysis/wording.h"

// sshd turns away logins once ten are under way.
enum { STARTS_PER_HOST = 8 };
#define POLL_TIME (SECOND / 4)
#define BATCHING_TIME SECOND          // for more of the same, before what is there is shown
#define GIVE_UP_TIME (2 * SECOND)     // until a second Ctrl-C gives up
#define SCRIPT_PATIENCE (10 * SECOND) // until a script is told why it may wait for good
#define QUIT_TIME (30 * SECOND)

static volatile sig_atomic_t interrupt_pending;

static void note_interrupt(int signal) {
    interrupt_pending = 1;
}

bool gdb_group_take_interrupt(void) {
    if (!interrupt_pending)
        return false;
    interrupt_pending = 0;
    return true;
}

// Waits for POLL_TIME at most, so a signal just before the poll is not missed for long.
static void read_members(struct gdb_group *group) {
    AUTO_FREE struct pollfd *sources = NEW(struct pollfd, group->members.count);
    for (size_t i = 0; i < group->members.count; i++)
        sources[i] = (struct pollfd){group->members.items[i].child.output, POLLIN, 0};
    poll(sources, group->members.count, POLL_TIME / MILLISECOND);
    for (size_t i = 0; i < group->members.count; i++)
        if (sources[i].revents)
            mi_session_read(&group->members.items[i]);
}

static rankset *busy_ranks(const struct gdb_group *group) {
    rankset *ranks = NULL;
    ARRAY_EACH (member, group->members)
        if (member->busy)
            rankset_add(&ranks, member->target->rank);
    return ranks;
}

static size_t count_busy(const struct gdb_group *group, const char *host) {
    size_t count = 0;
    ARRAY_EACH (member, group->members)
        count += member->busy && (!host || member->target->host == host);
    return count;
}

bool gdb_group_start(struct gdb_group *group, const struct debugged_job *job,
                     const target_list *targets) {
    group->job = job;
    signal(SIGPIPE, SIG_IGN);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    ARRAY_EACH (target, *targets)
        *ARRAY_ADD(group->members) =
            (struct mi_session){.target = target, .child = SUBPROCESS_NONE};
    for (; !interrupt_pending; read_members(group)) {
        ARRAY_EACH (member, group->members)
            if (!member->request && count_busy(group, member->target->host) < STARTS_PER_HOST)
                mi_session_start(member, job);
        if (!count_busy(group, NULL))
            return true;
    }
    return false;
}

void gdb_group_release(struct gdb_group *group) {
    ARRAY_EACH (member, group->members)
        if (member->busy)
            mi_session_drop(member);
        else
            mi_session_quit(member);
    interrupt_pending = 0;
    for (nanos end = clock_now() + QUIT_TIME;
         count_busy(group, NULL) && !interrupt_pending && clock_now() < end;)
        read_members(group);
    ARRAY_EACH (member, group->members)
        mi_session_release(member);
    memory_release(&group->members.items);
    group->members.count = 0;
}

struct mi_session *gdb_group_member(const struct gdb_group *group, uint32_t rank) {
    struct mi_session *member = group->members.items;
    while (member->target->rank != rank)
        member++;
    return member;
}

rankset *gdb_group_ranks(const struct gdb_group *group) {
    rankset *ranks = NULL;
    ARRAY_EACH (member, group->members)
        if (member->has_process)
            rankset_add(&ranks, member->target->rank);
    return ranks;
}

struct group_wait {
    struct gdb_group *group;
    struct gdb_wait_options options;
    size_t started;    // how many were busy at first
    nanos interrupted; // when, or 0
    bool reminded;
    nanos show_time;  // when to show what there is, or 0
    nanos first_stop; // when some rank had finished, or 0
    rankset *named;   // the busy ranks that the user was last told of
};

static void interrupt(struct group_wait *wait) {
    bool give_up = wait->interrupted && clock_now() > wait->interrupted + GIVE_UP_TIME;
    ARRAY_EACH (member, wait->group->members)
        if (member->busy && give_up)
            mi_session_drop(member);
        else if (member->busy && !member->interrupted)
            mi_session_interrupt(member);
    if (!wait->interrupted) {
        wait->interrupted = clock_now();
        rankset_release(&wait->named);
    }
}

// Once, when the interrupted command has had time to die.
static void remind(struct group_wait *wait) {
    if (!wait->interrupted || wait->reminded || clock_now() < wait->interrupted + GIVE_UP_TIME / 4)
        return;
    wait->reminded = true;
    ARRAY_EACH (member, wait->group->members)
        if (member->busy)
            mi_session_remind(member);
}

static void name_busy_ranks(struct group_wait *wait, const char *one, const char *several) {
    AUTO_RANKSET rankset *busy = busy_ranks(wait->group);
    if (!busy || rankset_equal(busy, wait->named))
        return;
    printf("%s %s\n", ranks_subject(busy).text, agree(busy, one, several));
    fflush(stdout);
    rankset_release(&wait->named);
    wait->named = TAKE(busy);
}

// In MPI one rank's breakpoint may keep the others from ever reaching theirs.
static void keep_user_informed(struct group_wait *wait) {
    bool running = false, news = false;
    ARRAY_EACH (member, wait->group->members) {
        running |= member->running;
        news |= strchr(member->answer.data ? member->answer.data : "", '\n') != NULL;
    }
    if (wait->interrupted && clock_now() > wait->interrupted + GIVE_UP_TIME)
        name_busy_ranks(wait, "does not answer; Ctrl-C gives up on it.",
                        "do not answer; Ctrl-C gives up on them.");
    if (wait->interrupted || !running || !news || !wait->options.show_so_far)
        return;
    if (!wait->show_time)
        wait->show_time = clock_now() + BATCHING_TIME;
    if (clock_now() < wait->show_time)
        return;
    wait->show_time = 0;
    wait->options.show_so_far(wait->options.context);
    name_busy_ranks(wait, "is running; Ctrl-C stops it.", "are running; Ctrl-C stops them.");
}

static void warn_script(struct group_wait *wait) {
    AUTO_RANKSET rankset *busy = busy_ranks(wait->group);
    if (!busy || wait->named || !wait->first_stop ||
        clock_now() < wait->first_stop + SCRIPT_PATIENCE ||
        !gdb_group_member(wait->group, rankset_first(busy))->running)
        return;
    error_print(0, "%s still %s, perhaps waiting for one that has stopped; see `continue-any`",
                ranks_phrase(busy).text, agree(busy, "runs", "run"));
    wait->named = TAKE(busy);
}

void gdb_group_wait(struct gdb_group *group, struct gdb_wait_options options) {
    struct group_wait wait = {group, options, .started = count_busy(group, NULL)};
    while (count_busy(group, NULL)) {
        read_members(group);
        bool asked = gdb_group_take_interrupt();
        if (asked && group->is_interactive)
            putchar('\n'); // after the terminal's ^C
        if (!wait.first_stop && count_busy(group, NULL) < wait.started)
            wait.first_stop = clock_now();
        if (asked || (options.until_first && wait.first_stop && !wait.interrupted))
            interrupt(&wait);
        remind(&wait);
        if (group->is_interactive)
            keep_user_informed(&wait);
        else
            warn_script(&wait);
    }
    rankset_release(&wait.named);
}

void gdb_group_run(struct gdb_group *group, const rankset *ranks, const char *command) {
    RANKSET_EACH (rank, ranks)
        mi_session_run(gdb_group_member(group, rank), command, false);
    gdb_group_wait(group, (struct gdb_wait_options){0});
}
