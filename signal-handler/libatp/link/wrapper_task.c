#include "signal-handler/libatp/link/wrapper_task.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>

#include "common/log.h"
#include "common/memory.h"
#include "signal-handler/libatp/link/agent_list.h"
#include "signal-handler/libatp/state.h"

enum { AGENTS_AWAITED = 64 };

static pid_t task;
static struct short_string if_handled, if_fatal; // the messages

struct announcement {
    const char *message;
    int connections[AGENTS_AWAITED];
    size_t count;
};

// The end of the batch script is that of all the job's steps, and of the sruns that print for them.
bool wrapper_task_identify(void) {
    if (launch_task(environ) != getpid())
        return false;
    task = getpid();
    if_handled = short_format("%c%s", MESSAGE_SIGTERM, launch_step_name(environ).text);
    if_fatal = if_handled;
    char *batch = strstr(if_fatal.text, "." BATCH_STEP);
    if (batch)
        batch[1] = '\0';
    return true;
}

// Which agents are below this process cannot be told from their names, so each decides for itself.
static void tell_agent(const struct listed_agent *agent, void *context) {
    struct announcement *news = context;
    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_told = connect(link, (const struct sockaddr *)&agent->address, agent->size) == 0 &&
                   trusted_peer(link) &&
                   send(link, news->message, strlen(news->message), MSG_NOSIGNAL) > 0;
    if (is_told && news->count < AGENTS_AWAITED)
        news->connections[news->count++] = link;
    else
        descriptor_release(&link);
}

void wrapper_task_announce_sigterm(bool is_fatal) {
    AUTO_CLOSE int table = task == getpid() ? open(SOCKET_TABLE, O_RDONLY | O_CLOEXEC) : -1;
    if (table < 0)
        return;
    log_pieces("got SIGTERM in the ranks' place", NULL);
    struct announcement news = {.message = is_fatal ? if_fatal.text : if_handled.text};
    agent_list_read(table, tell_agent, &news);
    nanos deadline = clock_now() + MIN(LONGEST_SIGTERM_WAIT, rank.settings.max_analysis_time);
    for (size_t i = 0; i < news.count; i++) {
        struct pollfd answer = {news.connections[i], POLLIN, 0};
        while (is_fatal && clock_now() < deadline && poll(&answer, 1, clock_timeout(deadline)) <= 0)
            continue;
        close(answer.fd);
    }
}
