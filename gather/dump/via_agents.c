#include "gather/dump/ask.h"

#include <errno.h>

#include "common/log.h"
#include "gather/protocol/client_reply.h"
#include "gather/protocol/unix_socket.h"
#include "gather/transport/fallback_parts.h"
#include "signal-handler/shm/agent_protocol.h"
#include "tree-merge/json/json.h"

#define NOTICEABLE_WAIT SECOND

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
    number_list numbers = job_dir_numbers(dir, REQUEST_KEY ".");
    request->number = 1;
    ARRAY_EACH (number, numbers)
        request->number = MAX(request->number, *number + 1);
    free(numbers.items);
    for (; !request_broadcast(dir, request); request->number++)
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

struct report *ask_agents(const struct running_job *job, const char *state_dir,
                          struct request request, struct error *error) {
    AUTO(job_dir_release) struct job_dir dir;
    AUTO(buffer_release) struct buffer packed = {0};
    job_dir_init(&dir, state_dir, &job->job_info.launch);
    request.route = job->job_info.route;
    AUTO_CLOSE int socket = job->reach == JOB_LOCAL ? send_request(job, &request) : -1;
    if (socket < 0 && !broadcast(&dir, &request)) {
        error_system(error, "cannot write in %s", dir.path);
        return NULL;
    }
    log_line("sent %s %s", request_type(&request)->name,
             socket < 0 ? "through the directory" : "to this host's agent");
    // A local agent may have to finish other requests first, and closes the socket if it dies.
    nanos deadline = clock_now() + (socket < 0 ? request.budget * 85 / 100 : 3 * request.budget);
    struct reply_path path = {socket, &dir, request.number};
    for (uint32_t ranks = 0;
         !packed.size && clock_now() < deadline && reply_await(path, &ranks, &packed);)
        ask_show_progress(short_format("Waiting for hosts: %u of %u ranks have answered", ranks,
                                       job->job_info.launch.size)
                              .text);
    ask_show_progress(NULL);
    error_set(error, "the agents of job %s did not answer; it may have ended",
              job->job_info.launch.id);
    return packed.size  ? report_unpack(packed.data, packed.size, error)
           : socket < 0 ? merge_fallback_parts(path)
                        : NULL;
}
