#include "gather/loops/loop_notes.h"

#include "common/helpers/helper.h"
#include "common/log.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/frame_kind.h"
#include "tree-merge/model/intern.h"

#define USUAL_TIME (3 * SECOND)
#define TIME_WHEN_ASKED (90 * SECOND)
#define LEAST_TIME (300 * MILLISECOND)

static ARRAY(const char *) folders;

void loop_notes_add_folder(const char *folder) {
    *ARRAY_ADD(folders) = folder;
}

static bool has_own_code(const struct tree *tree) {
    ARRAY_EACH (node, tree->nodes)
        if (node->frame.module && node->frame.language == LANGUAGE_NATIVE &&
            frame_kind(&node->frame) == KIND_USER && !module_is_packaged(node->frame.module))
            return true;
    return false;
}

// The helper has two thirds of the time, so that it can still answer with what it has.
static struct report *ask_helper(const struct report *report, nanos time, struct error *error) {
    AUTO(command_line_release) command_line line = {0};
    AUTO(buffer_release) struct buffer input = {0}, output = {0};
    nanos deadline = clock_now() + time;
    command_line_add(&line, "atp-loops");
    command_line_add(&line, short_format("%d", (int)(time * 2 / 3 / MILLISECOND)).text);
    ARRAY_EACH (folder, folders)
        command_line_add(&line, *folder);
    report_pack(report, &input);
    return helper_run((const char *const *)line.items, &input, deadline, &output, error)
               ? report_unpack(output.data, output.size, error)
               : NULL;
}

bool loop_notes_add(struct report *report, nanos deadline) {
    nanos time = MIN(deadline - clock_now(), folders.count ? TIME_WHEN_ASKED : USUAL_TIME);
    if (!report_is_profile(report) || (report->loops.were_sought && !folders.count) ||
        time < LEAST_TIME || !tree_has_samples(&report->tree) || !has_own_code(&report->tree))
        return false;
    struct error error;
    AUTO_REPORT struct report *answer = ask_helper(report, time, &error);
    struct hot_loops found = {.were_sought = true};
    if (answer) {
        found = answer->loops;
        answer->loops = (struct hot_loops){0};
    } else {
        found.advice = intern_format("No notes on hot loops: %s.", error.text);
    }
    log_line("%zu hot loops have notes. %s", found.list.count, found.advice ?: "");
    free(report->loops.list.items);
    report->loops = found;
    return found.list.count || found.advice || folders.count;
}
