#include "signal-handler/libatp/link/agent_list.h"

#include <stddef.h>
#include <string.h>

// A row is "SOCKET: REFERENCES PROTOCOL FLAGS TYPE STATE INODE NAME". Each connection to an agent
// has a row with the same name, but other flags.
#define BEFORE_FLAGS ": 00000000 00000000 "
#define LISTENS "00010000"
enum { ROW_LIMIT = 128 };

static bool is_listener(const char *row, size_t length) {
    size_t flags = strcspn(row, ":") + strlen(BEFORE_FLAGS);
    return flags < length && strncmp(row + flags, LISTENS, strlen(LISTENS)) == 0;
}

// All agents' names are equally long. The table shows their leading zero byte as "@".
static bool read_row(const char *row, size_t length, struct listed_agent *agent) {
    agent->size = agent_address(0, 0, &agent->address);
    size_t name_length = agent->size - offsetof(struct sockaddr_un, sun_path);
    if (length <= name_length || !is_listener(row, length))
        return false;
    const char *name = row + length - name_length;
    memcpy(agent->address.sun_path + 1, name + 1, name_length - 1);
    return strncmp(name - 1, AGENT_SOCKET_PREFIX, strlen(AGENT_SOCKET_PREFIX)) == 0;
}

void agent_list_read(int table, void (*visit)(const struct listed_agent *, void *), void *context) {
    char block[4096], row[ROW_LIMIT + 1];
    size_t length = 0;
    struct listed_agent agent;
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(table, block, sizeof block))) > 0;)
        for (const char *byte = block; byte < block + size; byte++) {
            if (*byte != '\n') {
                row[length] = *byte;
                length += length < ROW_LIMIT;
                continue;
            }
            row[length] = '\0';
            if (length < ROW_LIMIT && read_row(row, length, &agent))
                visit(&agent, context);
            length = 0;
        }
}
