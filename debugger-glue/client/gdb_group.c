#include "debugger-glue/client/gdb_group.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tree-merge/analysis/wording.h"

// sshd turns away logins once ten are under way.
enum { STARTS_PER_HOST = 8 };
#define TICK (SECOND / 4)
#define GATHER_TIME SECOND            // for more of the same, before what is there is shown
#define STUBBORN_TIME (2 * SECOND)    // until a second Ctrl-C gives up
#define SCRIPT_PATIENCE (10 * SECOND) // until a script is told why it may wait for good
#define QUIT_TIME (30 * SECOND)

static volatile sig_atomic_t interrupt_pending;

static void note_interrupt(int signal) {
    interrupt_pending = 1;
}

bool team_take_interrupt(void) {
    if (!interrupt_pending)
        return false;
    interrupt_pending = 0;
    return true;
}

// Waits a tick at most, so a signal just before the poll is not missed for long.
static void read_members(struct team *team) {
    AUTO_FREE struct pollfd *sources = NEW(struct pollfd, team->members.count);
    for (size_t i = 0; i < team->members.count; i++)
        sources[i] = (struct pollfd){team->members.items[i].child.output, POLLIN, 0};
    poll(sources, team->members.count, TICK / MILLISECOND);
    for (size_t i = 0; i < team->members.count; i++)
        if (sources[i].revents)
            debugger_read(&team->members.items[i]);
}

static rankset *busy_ranks(const struct team *team) {
    rankset *ranks = NULL;
    ARRAY_EACH (member, team->members)
        if (member->busy)
            rankset_add(&ranks, member->subject->rank);
    return ranks;
}

static size_t count_busy(const struct team *team, const char *host) {
    size_t count = 0;
    ARRAY_EACH (member, team->members)
        count += member->busy && (!host || member->subject->host == host);
    return count;
}

bool team_start(struct team *team, const struct job *job, const subject_list *subjects) {
    team->job = job;
    signal(SIGPIPE, SIG_IGN);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    ARRAY_EACH (subject, *subjects)
        *ARRAY_ADD(team->members) =
            (struct debugger){.subject = subject, .child = {.input = -1, .output = -1}};
    for (; !interrupt_pending; read_members(team)) {
        ARRAY_EACH (member, team->members)
            if (!member->request && count_busy(team, member->subject->host) < STARTS_PER_HOST)
                debugger_start(member, job);
        if (!count_busy(team, NULL))
            return true;
    }
    return false;
}

void team_release(struct team *team) {
    ARRAY_EACH (member, team->members)
        if (member->busy)
            debugger_drop(member);
        else
            debugger_quit(member);
    interrupt_pending = 0;
    for (nanos end = clock_now() + QUIT_TIME;
         count_busy(team, NULL) && !interrupt_pending && clock_now() < end;)
        read_members(team);
    ARRAY_EACH (member, team->members)
        debugger_release(member);
    memory_release(&team->members.items);
    team->members.count = 0;
}

struct debugger *team_member(const struct team *team, uint32_t rank) {
    struct debugger *member = team->members.items;
    while (member->subject->rank != rank)
        member++;
    return member;
}

rankset *team_ranks(const struct team *team) {
    rankset *ranks = NULL;
    ARRAY_EACH (member, team->members)
        if (member->has_process)
            rankset_add(&ranks, member->subject->rank);
    return ranks;
}

struct wait {
    struct team *team;
    struct team_watch watch;
    size_t started;    // how many were busy at first
    nanos interrupted; // when, or 0
    bool reminded;
    nanos show_time;  // when to show what there is, or 0
    nanos first_stop; // when some rank had finished, or 0
    rankset *named;   // the busy ranks that the user was last told of
};

static void interrupt(struct wait *wait) {
    bool give_up = wait->interrupted && clock_now() > wait->interrupted + STUBBORN_TIME;
    ARRAY_EACH (member, wait->team->members)
        if (member->busy && give_up)
            debugger_drop(member);
        else if (member->busy && !member->interrupted)
            debugger_interrupt(member);
    if (!wait->interrupted) {
        wait->interrupted = clock_now();
        rankset_release(&wait->named);
    }
}

// Once, when the interrupted command has had time to die.
static void remind(struct wait *wait) {
    if (!wait->interrupted || wait->reminded || clock_now() < wait->interrupted + STUBBORN_TIME / 4)
        return;
    wait->reminded = true;
    ARRAY_EACH (member, wait->team->members)
        if (member->busy)
            debugger_remind(member);
}

static void name_busy_ranks(struct wait *wait, const char *one, const char *several) {
    AUTO_RANKSET rankset *busy = busy_ranks(wait->team);
    if (!busy || rankset_equal(busy, wait->named))
        return;
    printf("%s %s\n", ranks_subject(busy).text, agree(busy, one, several));
    fflush(stdout);
    rankset_release(&wait->named);
    wait->named = TAKE(busy);
}

// In MPI one rank's breakpoint may keep the others from ever reaching theirs.
static void keep_user_informed(struct wait *wait) {
    bool running = false, news = false;
    ARRAY_EACH (member, wait->team->members) {
        running |= member->running;
        news |= strchr(member->answer.data ? member->answer.data : "", '\n') != NULL;
    }
    if (wait->interrupted && clock_now() > wait->interrupted + STUBBORN_TIME)
        name_busy_ranks(wait, "does not answer; Ctrl-C gives up on it.",
                        "do not answer; Ctrl-C gives up on them.");
    if (wait->interrupted || !running || !news || !wait->watch.show_so_far)
        return;
    if (!wait->show_time)
        wait->show_time = clock_now() + GATHER_TIME;
    if (clock_now() < wait->show_time)
        return;
    wait->show_time = 0;
    wait->watch.show_so_far(wait->watch.context);
    name_busy_ranks(wait, "is running; Ctrl-C stops it.", "are running; Ctrl-C stops them.");
}

static void warn_script(struct wait *wait) {
    AUTO_RANKSET rankset *busy = busy_ranks(wait->team);
    if (!busy || wait->named || !wait->first_stop ||
        clock_now() < wait->first_stop + SCRIPT_PATIENCE ||
        !team_member(wait->team, rankset_first(busy))->running)
        return;
    complain(0, "%s still %s, perhaps waiting for one that has stopped; see `continue-any`",
             ranks_phrase(busy).text, agree(busy, "runs", "run"));
    wait->named = TAKE(busy);
}

void team_wait(struct team *team, struct team_watch watch) {
    struct wait wait = {team, watch, .started = count_busy(team, NULL)};
    while (count_busy(team, NULL)) {
        read_members(team);
        bool asked = team_take_interrupt();
        if (asked && team->talkative)
            putchar('\n'); // after the terminal's ^C
        if (!wait.first_stop && count_busy(team, NULL) < wait.started)
            wait.first_stop = clock_now();
        if (asked || (watch.until_first && wait.first_stop && !wait.interrupted))
            interrupt(&wait);
        remind(&wait);
        if (team->talkative)
            keep_user_informed(&wait);
        else
            warn_script(&wait);
    }
    rankset_release(&wait.named);
}

void team_run(struct team *team, const rankset *ranks, const char *command) {
    RANKSET_EACH (rank, ranks)
        debugger_run(team_member(team, rank), command, false);
    team_wait(team, (struct team_watch){0});
}
