#include "tree-merge/hang.h"

#include "tree-merge/intern.h"
#include "tree-merge/wording.h"

void hang_judge(struct report *report) {
    AUTO(crowds_release) crowd_list crowds = crowds_find(report, NULL);
    AUTO(buffer_release) struct buffer text = {0};
    crowds_describe(report, crowds, false, &text);
    report->verdict = intern(text.data);
}

void hang_explain(const struct report *report, struct buffer *out) {
    if (report->verdict)
        buffer_format(out, "%s\n", report->verdict);
}
