#include "gather/worker/vanished_rank.h"

#include <sys/wait.h>

#include "gather/host/memory_monitor.h"
#include "gather/snapshot/fault_describe.h"
#include "gather/snapshot/last_words.h"
#include "gather/snapshot/recorder_mpi.h"
#include "tree-merge/model/intern.h"

enum { LOADER_STATUS = 127 };

static const struct target *find_twin(const struct local_ranks *ranks,
                                      const struct local_rank *rank) {
    ARRAY_EACH (other, ranks->list)
        if (!other->gone && other->command == rank->command)
            return &other->target;
    return NULL;
}

static int fatal_signal(const struct local_rank *rank) {
    return rank->has_status && WIFSIGNALED(rank->status) ? WTERMSIG(rank->status) : 0;
}

static bool has_exited(const struct local_rank *rank) {
    return rank->has_status && WIFEXITED(rank->status);
}

static void add_clause(struct buffer *text, const char *clause) {
    buffer_format(text, "%s%s", text->size ? "; " : "", clause);
}

static void explain_memory(const struct local_rank *rank, struct buffer *text) {
    bool may_be_oom_kill = !rank->has_status || fatal_signal(rank) == SIGKILL;
    if (rank->rss && !has_exited(rank))
        add_clause(text, short_format("it last used %s", size_phrase(rank->rss << 10).text).text);
    bool has_cgroup = rank->cgroup.version != CGROUP_NONE;
    if (may_be_oom_kill && rank->out_of_memory)
        add_clause(text, memory_monitor_blame(has_cgroup, cgroup_memory_limit(&rank->cgroup)).text);
    else if (may_be_oom_kill)
        add_clause(text, short_format("its %s has counted no kill by the out-of-memory killer",
                                      has_cgroup ? "cgroup" : "host")
                             .text);
}

static const char *explain(const struct local_ranks *ranks, const struct local_rank *rank) {
    AUTO(buffer_release) struct buffer text = {0};
    if (!rank->has_status)
        add_clause(&text, "ATP could not see its exit status");
    else if (has_exited(rank) && WEXITSTATUS(rank->status) == LOADER_STATUS)
        add_clause(&text, "the dynamic loader gives that status when a function is missing");
    explain_memory(rank, &text);
    bool unfinished;
    const char *call = recorder_last_call(rank->target.shm, find_twin(ranks, rank), &unfinished);
    if (call)
        add_clause(&text,
                   intern_format(unfinished ? "it was in %s" : "its last MPI call was %s", call));
    return intern(text.data);
}

static struct exit_reason exit_reason_of(const struct local_rank *rank) {
    if (has_exited(rank))
        return exit_reason_make(REASON_EARLY_EXIT, WEXITSTATUS(rank->status));
    return rank->has_status ? (struct exit_reason){0} : exit_reason_make(REASON_VANISHED, 0);
}

struct failure vanished_rank_describe(const struct local_ranks *ranks,
                                      const struct local_rank *rank) {
    AUTO_FREE struct rank_output *output = NEW(struct rank_output, 1);
    shm_output(rank->target.shm, NULL, output);
    return (struct failure){.trigger = TRIGGER_KILLED,
                            .signal = fault_signal_name(fatal_signal(rank)),
                            .exit_reason = exit_reason_of(rank),
                            .cause = explain(ranks, rank),
                            .message = last_words_last_line(output),
                            .message_rank = rank->target.rank,
                            .ranks = rankset_range(rank->target.rank, rank->target.rank + 1),
                            .time = rank->vanished};
}
