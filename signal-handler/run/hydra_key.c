#include "signal-handler/run/hydra_key.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

// The wire protocol of PMI 1, which the proxy answers at any time and which changes nothing.
#define QUESTION "cmd=get_my_kvsname\n"
#define ANSWER_FIELD "kvsname="

// There is no deadline: an answer that came late would be read by MPI_Init, which waits for the
// same proxy in any case.
static bool read_line(int proxy, char *line, size_t size) {
    size_t length = 0;
    for (char next; recv(proxy, &next, 1, 0) == 1;) {
        if (next == '\n') {
            line[length] = '\0';
            return true;
        }
        if (length + 1 < size)
            line[length++] = next;
    }
    return false;
}

// The proxy is outside the pid namespace, where its pid reads as 0.
static bool leads_outside(int descriptor) {
    struct ucred peer;
    return getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.pid == 0 && peer.uid == geteuid();
}

void hydra_key_find(const struct launch *launch) {
    uint64_t proxy;
    char line[512];
    if (launch->launcher != LAUNCHER_HYDRA || launch->tie != TIE_HOST_ONLY ||
        !text_number(getenv("PMI_FD"), INT_MAX, &proxy) || !leads_outside((int)proxy) ||
        send((int)proxy, QUESTION, strlen(QUESTION), MSG_NOSIGNAL) < 0 ||
        !read_line((int)proxy, line, sizeof line))
        return;
    char *name = strstr(line, ANSWER_FIELD);
    if (!name)
        return;
    name += strlen(ANSWER_FIELD);
    name[strcspn(name, " ")] = '\0';
    setenv(JOB_KEY_VARIABLE, name, true);
}
