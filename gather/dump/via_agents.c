#include "gather/dump/ask.h"

#include <errno.h>

#include "common/duration.h"
#include "common/log.h"
#include "gather/dump/interrupt.h"
#include "gather/protocol/client_reply.h"
#include "gather/protocol/unix_socket.h"
#include "gather/transport/fallback_parts.h"
#include "signal-handler/shm/agent_protocol.h"
#include "tree-merge/json/json.h"

#define NOTICEABLE_WAIT SECOND
#define COUNTDOWN_INTERVAL (500 * MILLISECOND)

void ask_show_progress(const char *line) {
    static nanos first_asked;
    static bool shown;
    first_asked = first_asked ? first_asked : clock_now();
    if (line ? isatty(STDERR_FILENO) && clock_now() > first_asked + NOTICEABLE_WAIT : shown)
        fprintf(stderr, "\r%s\033[K", line ? line : "");
    shown = line && isatty(STDERR_FILENO);
}

static int send_request(const struct running_job *job, const struct request *request) {
    AUTO_CLOSE int link = job_connect(job->job_info.launch.key);
    AUTO(buffer_release) struct buffer message = {0};
    int ends[2];
    buffer_format(&message, "%c", MESSAGE_REQUEST);
    request_encode(request, &message);
    if (link < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    if (!socket_send_descriptor(link, &message, ends[1]))
        descriptor_release(&ends[0]);
    close(ends[1]);
    return ends[0];
}

// Takes the first number that is free.
static bool broadcast(const struct job_dir *dir, struct request *request) {
    for (request->number = request_next_number(dir); !request_broadcast(dir, request);
         request->number++)
        if (errno != EEXIST)
            return false;
    return true;
}

// If the first host is silent, the others leave their parts in the directory.
static struct report *merge_fallback_parts(struct reply_path path) {
    AUTO(reduction_release) struct reduction reduction;
    reduction_init(&reduction, NULL, 0, path.number, (struct schedule){0});
    fallback_parts_scan(path.dir, path.number, &reduction);
    struct report *report = reduction.parts.count ? report_create() : NULL;
    if (report)
        reduction_finish(&reduction, report);
    return report;
}

// Fills in the path on which the reply will come. Its socket is the caller's to close.
static bool submit(const struct running_job *job, struct request request, struct reply_path *path) {
    request.route = job->job_info.route;
    request.time = clock_wall();
    path->socket = job->reach == JOB_LOCAL ? send_request(job, &request) : -1;
    if (path->socket < 0 && !broadcast(path->dir, &request))
        return false;
    path->number = request.number;
    log_line("sent %s %s", request_type(&request)->name,
             path->socket < 0 ? "through the directory" : "to this host's agent");
    return true;
}

static struct agents_answer ask_once(const struct running_job *job, const struct job_dir *dir,
                                     struct request request, struct error *error) {
    AUTO(buffer_release) struct buffer packed = {0};
    struct reply_path path = {.dir = dir};
    const struct launch *launch = &job->job_info.launch;
    if (!submit(job, request, &path)) {
        error_system(error, "cannot write in %s", dir->path);
        return (struct agents_answer){0};
    }
    AUTO_CLOSE int socket = path.socket;
    // A local agent may have to finish other requests first, and closes the socket if it dies.
    nanos deadline = clock_now() + (socket < 0 ? request.budget * 85 / 100 : 3 * request.budget);
    uint32_t ranks = 0;
    while (!packed.size && clock_now() < deadline && !interrupt_is_pending() &&
           reply_await(path, &ranks, &packed))
        ask_show_progress(short_format("Waiting for hosts: %u of %u ranks have answered",
                                       MIN(ranks, launch->size), launch->size)
                              .text);
    ask_show_progress(NULL);
    if (packed.size)
        return (struct agents_answer){.report = report_unpack(packed.data, packed.size, error)};
    if (ranks == REPLY_INTERRUPTED || interrupt_is_pending()) {
        error_set(error,
                  "job %s has failed or been told to end meanwhile; look for a report in the job's "
                  "output",
                  launch->id);
        return (struct agents_answer){.interrupted = true};
    }
    error_set(error, "the agents of job %s did not answer; it may have ended", launch->id);
    return (struct agents_answer){.report = socket < 0 ? merge_fallback_parts(path) : NULL};
}

// Returns false if the job has ended, or atp-dump is to.
static bool wait_while_sampling(const struct running_job *job, const char *state_dir,
                                nanos duration) {
    for (nanos end = clock_now() + duration; clock_now() < end;) {
        if (interrupt_is_pending() || !job_is_running(job, state_dir))
            return false;
        nanos left = (end - clock_now()) / SECOND * SECOND;
        ask_show_progress(short_format("Sampling: %s left", duration_format(left).text).text);
        clock_pause(MIN(end - clock_now(), COUNTDOWN_INTERVAL));
    }
    return true;
}

// The agents start on one request and answer on another, and serve the job as usual in between.
static struct agents_answer ask_for_profile(const struct running_job *job, const char *state_dir,
                                            const struct job_dir *dir, struct request request,
                                            struct error *error) {
    struct request start = request;
    start.kind = REQUEST_PROFILE_START;
    start.kill = false;
    struct agents_answer started = ask_once(job, dir, start, error);
    if (!started.report)
        return started;
    report_destroy(&started.report);
    bool is_complete = wait_while_sampling(job, state_dir, request.duration);
    ask_show_progress(NULL);
    if (is_complete)
        return ask_once(job, dir, request, error);
    error_set(error, "job %s has ended; if it ended normally, the profile is in its output",
              job->job_info.launch.id);
    return (struct agents_answer){.interrupted = true};
}

struct agents_answer ask_agents(const struct running_job *job, const char *state_dir,
                                struct request request, struct error *error) {
    AUTO(job_dir_release) struct job_dir dir;
    job_dir_init(&dir, state_dir, &job->job_info.launch);
    interrupt_defer();
    struct agents_answer answer = request.kind == REQUEST_PROFILE_FETCH
                                      ? ask_for_profile(job, state_dir, &dir, request, error)
                                      : ask_once(job, &dir, request, error);
    struct reply_path path = {.dir = &dir};
    if (interrupt_is_pending() && submit(job, request_cancelling(&request), &path))
        descriptor_release(&path.socket);
    interrupt_deliver();
    return answer;
}
