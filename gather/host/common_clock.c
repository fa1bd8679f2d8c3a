#include "gather/host/common_clock.h"

#include "common/log.h"

static bool read_server_clock(const struct notifier *notifier, const struct request *request,
                              struct common_clock *clock) {
    return notify_connectivity(notifier).sharing == SHARING_YES &&
           job_dir_written_at(&notifier->dir, request_key(REQUEST_KEY, request->number).text,
                              &clock->request_time) &&
           job_dir_clock_offset(&notifier->dir, &clock->offset);
}

struct common_clock common_clock_find(const struct notifier *notifier,
                                      const struct request *request, bool sent_here, nanos began) {
    struct common_clock clock = {0};
    if (read_server_clock(notifier, request, &clock)) {
        log_line("the file server's clock is %.3f s ahead of this host's",
                 (double)clock.offset / SECOND);
        return clock;
    }
    if (sent_here)
        return (struct common_clock){.request_time = request->time};
    nanos received = clock_wall() - (clock_now() - began);
    return (struct common_clock){request->time - received, request->time, request->time};
}
