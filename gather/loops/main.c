// atp-loops MILLISECONDS [FOLDER...]: reads a packed profile, and writes a packed report that holds
// only its hot loops. See loop_notes.h.
#include <unistd.h>

#include "common/files.h"
#include "gather/loops/hot_loops.h"
#include "tree-merge/json/json.h"

int main(int argc, char **argv) {
    AUTO(buffer_release) struct buffer input = {0}, output = {0};
    struct error error;
    uint64_t milliseconds;
    if (argc < 2 || !text_number(argv[1], INT32_MAX, &milliseconds))
        return error_print(EXIT_USAGE, "only ATP's own programs run this one");
    nanos deadline = clock_now() + (nanos)milliseconds * MILLISECOND;
    if (!file_read_descriptor(STDIN_FILENO, REPORT_BYTE_LIMIT, &input))
        return error_print(EXIT_FAILURE, "cannot read the profile: %m");
    AUTO_REPORT struct report *profile = report_unpack(input.data, input.size, &error);
    if (!profile)
        return error_print(EXIT_FAILURE, "%s", error.text);
    AUTO_REPORT struct report *answer = report_create();
    answer->size = profile->size;
    answer->loops.were_sought = true;
    hot_loops_find(profile, (const char *const *)argv + 2, deadline, &answer->loops);
    report_pack(answer, &output);
    return file_write_all(STDOUT_FILENO, output.data, output.size) ? EXIT_SUCCESS : EXIT_FAILURE;
}
