#include "gather/conclusion.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

#include "tree-merge/verdict.h"

void conclusion_prepare(struct conclusion *conclusion, const struct incident *incident,
                        bool may_print) {
    *conclusion = (struct conclusion){
        .incident = incident,
        .store = {incident->output_dir, incident->roster->launch.id, incident->bell.nonce},
        .job_stderr = may_print ? roster_borrow_stderr(incident->roster) : -1,
    };
}

void conclusion_release(struct conclusion *conclusion) {
    descriptor_release(&conclusion->job_stderr);
}

// The descriptor is shared with a rank, and may be non-blocking.
static void print(int descriptor, const struct buffer *text) {
    struct pollfd watched = {descriptor, POLLOUT, 0};
    for (size_t done = 0; descriptor >= 0 && done < text->size && poll(&watched, 1, 1000) > 0;) {
        ssize_t length = write(descriptor, text->data + done, MIN(text->size - done, PIPE_BUF));
        if (length < 0 && errno != EAGAIN)
            return;
        done += MAX(length, 0);
    }
}

void conclusion_publish(struct conclusion *conclusion, struct report *report) {
    AUTO(buffer_release) struct buffer summary = {0};
    report_judge(report);
    free(store_report(&conclusion->store, report, &summary));
    print(conclusion->job_stderr, &summary);
    conclusion_release(conclusion);
}

void conclusion_leave_part(struct conclusion *conclusion, struct report *part) {
    report_judge(part);
    store_part(&conclusion->store, part, NULL);
}
