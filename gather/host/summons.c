#include "gather/host/summons.h"

#include <inttypes.h>

#include "common/container.h"
#include "common/files.h"
#include "common/log.h"
#include "gather/launcher/scheduler.h"
#include "signal-handler/shm/agent_protocol.h"

void summons_send(const struct launch *launch, uint32_t number) {
    AUTO(command_line_release) command_line line = scheduler_on_step_hosts(launch);
    if (!line.count) {
        log_line("the other hosts cannot be told of request %u", number);
        return;
    }
    AUTO_FREE char *program = path_beside_program("atp-agent");
    command_line_add_all(&line, (const char *[]){program, SUMMONS_OPTION,
                                                 short_format("%" PRIx64, launch->key).text,
                                                 short_format("%u", number).text, NULL});
    struct subprocess process;
    struct subprocess_options quiet = {
        .input = STREAM_NULL, .output = STREAM_NULL, .errors = STREAM_NULL};
    struct error error;
    if (subprocess_start(&process, (const char *const *)line.items, quiet, &error))
        log_line("telling the other hosts of request %u in a step of its own", number);
    else
        log_line("%s", error.text);
}

int summons_deliver(const char *key, const char *number) {
    struct sockaddr_un address;
    socklen_t size = agent_address(strtoull(key, NULL, 16), container_mark(), &address);
    AUTO_CLOSE int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct short_string message = short_format("%c%s", MESSAGE_SUMMONS, number);
    // A host without an agent is no reason for the scheduler to end the step on the others.
    if (connect(link, (struct sockaddr *)&address, size) == 0 && trusted_peer(link))
        send(link, message.text, strlen(message.text), MSG_NOSIGNAL);
    return EXIT_SUCCESS;
}

uint32_t summons_read(const char *body, size_t size) {
    uint64_t number;
    return text_number(short_format("%.*s", (int)size, body).text, INT32_MAX, &number) ? number : 0;
}
