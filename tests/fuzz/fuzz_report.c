// A report that can be read can be merged, judged and written in every form, and read again.
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/dot/dot.h"
#include "tree-merge/json/json.h"
#include "tree-merge/render/summary.h"

static const char minimal[] =
    "{\"format\":\"atp-report\",\"version\":1,\"job\":{\"id\":\"4711\",\"size\":6},"
    "\"trigger\":\"crash\",\"failures\":[{\"ranks\":\"4\",\"signal\":\"SIGSEGV\",\"node\":2}],"
    "\"hosts\":[{\"name\":\"n3\",\"ranks\":\"4-5\",\"pids\":[2214,2215]}],"
    "\"nodes\":[{\"id\":0,\"function\":\"/\",\"ranks\":\"0-5\"},"
    "{\"id\":1,\"parent\":0,\"function\":\"main\",\"file\":\"a.c\",\"line\":3,\"ranks\":\"0-5\"},"
    "{\"id\":2,\"parent\":1,\"function\":\"f<int>(int)\",\"inlined\":true,\"ranks\":\"4\"},"
    "{\"id\":3,\"parent\":0,\"function\":\"worker\",\"ranks\":\"0-4:2\"}]}";

static const char full[] =
    "{\"format\":\"atp-report\",\"version\":1,\"job\":{\"size\":9,\"command\":\"./a\"},"
    "\"trigger\":\"timeout\",\"transport\":\"pmix\",\"time_us\":5,\"finished\":\"8\","
    "\"verdict\":{\"suspects\":\"1\",\"text\":\"It hangs.\"},\"notes\":[\"A note.\"],"
    "\"activity\":{\"blocked\":\"0-2\",\"moving\":\"3\"},"
    "\"failures\":[{\"ranks\":\"1\",\"trigger\":\"abort\",\"node\":3,\"cause\":\"c\","
    "\"source\":\"s\"},{\"ranks\":\"2-3\",\"causes_differ\":true},{\"ranks\":\"5\",\"node\":1}],"
    "\"hosts\":[{\"name\":\"n1\",\"ranks\":\"0-3\"},{\"name\":\"n2\",\"ranks\":\"5\"}],"
    "\"modules\":[{\"path\":\"/a\",\"build_id\":\"c0ffee\"}],"
    "\"processes\":[{\"rank\":1,\"pid\":7,\"state\":\"S\",\"threads\":[[7,3],[8,5]]}],"
    "\"stacks\":[{\"node\":3,\"lead\":true,\"ranks\":\"1\"},{\"node\":5,\"ranks\":\"1\"},"
    "{\"node\":4,\"lead\":true,\"ranks\":\"0,2-3\"}],"
    "\"nodes\":[{\"id\":0},{\"id\":1,\"parent\":0,\"function\":\"_start\"},"
    "{\"id\":2,\"parent\":1,\"module\":\"/a\",\"offset\":\"0x12\",\"function_offset\":\"0x10\"},"
    "{\"id\":3,\"parent\":2,\"function\":\"[recursion]\",\"omitted\":20},"
    "{\"id\":4,\"parent\":2,\"function\":\"MPI_Recv\",\"module\":\"libmpi.so\"},"
    "{\"id\":5,\"parent\":0,\"function\":\"poll\",\"module\":\"libc.so.6\"}]}";

static const char os_waits[] =
    "{\"format\":\"atp-report\",\"version\":1,\"job\":{\"size\":4},\"trigger\":\"request\","
    "\"hosts\":[{\"name\":\"n1\",\"ranks\":\"0-3\"}],"
    "\"activity\":{\"blocked\":\"0-3\",\"recorded\":\"0-3\",\"settled\":\"0-3\"},"
    "\"os_waits\":[{\"ranks\":\"0-1\",\"closed\":true,\"steps\":[{\"kind\":\"join\",\"node\":1,"
    "\"main\":true,\"owner\":\"step\",\"owner_number\":1},{\"kind\":\"file_lock\",\"node\":2,"
    "\"name\":\"/a\",\"lock\":\"0x7\",\"exclusive\":true,\"last_byte\":9}]},"
    "{\"ranks\":\"2\",\"steps\":[{\"kind\":\"child\",\"node\":1,\"owner\":\"step\","
    "\"owner_number\":1,\"link\":\"one_of\"},{\"kind\":\"write\",\"node\":2,\"process\":\"sh\","
    "\"medium\":\"pipe\",\"stream\":\"standard output\",\"owner\":\"step\"}]},"
    "{\"ranks\":\"3\",\"steps\":[{\"kind\":\"mutex\",\"node\":2,\"owner\":\"rank\","
    "\"owner_number\":1}]},{\"ranks\":\"3\",\"origin\":\"spawned\",\"steps\":[{\"kind\":\"read\","
    "\"node\":2,\"process\":\"w\",\"owner\":\"outsider\",\"outsider\":\"o\"}]}],"
    "\"held_locks\":[{\"ranks\":\"2\",\"path\":\"/a\",\"lock\":\"0x7\",\"first_byte\":3}],"
    "\"stacks\":[{\"node\":2,\"lead\":true,\"ranks\":\"0-3\"}],"
    "\"nodes\":[{\"id\":0},{\"id\":1,\"parent\":0,\"function\":\"main\"},"
    "{\"id\":2,\"parent\":1,\"function\":\"flock\",\"module\":\"libc.so.6\"}]}";

const char *const fuzz_seeds[] = {minimal, full, os_waits, NULL};
const unsigned fuzz_rounds = 5000;

static void try_text_writers(const struct report *report) {
    AUTO(buffer_release) struct buffer text = {0};
    summary_write(report, SUMMARY_SCREEN, &text);
    summary_write(report, SUMMARY_WHOLE, &text);
    report_write_dot(report, true, &text);
    report_write_dot(report, false, &text);
    AUTO_FREE char *safe = text_escape(text.data, "\n\t");
    CHECK(strlen(safe) == text.size);
}

static void try_round_trips(const struct report *report) {
    AUTO(buffer_release) struct buffer json = {0}, packed = {0};
    report_write_json(report, &json);
    report_pack(report, &packed);
    AUTO_REPORT struct report *copy = report_read_json(json.data, json.size, NULL);
    AUTO_REPORT struct report *part = report_unpack(packed.data, packed.size, NULL);
    CHECK(copy && part);
    report_merge(copy, part);
    CHECK(copy->tree.nodes.count == report->tree.nodes.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { LARGEST_JOB = 1 << 16 }; // .dot spells ranks out, so larger jobs only slow the search
    struct error error = {""};
    AUTO_REPORT struct report *report = report_read_json((const char *)data, size, &error);
    CHECK(report || error.text[0]);
    if (!report || report->size > LARGEST_JOB)
        return 0;
    try_text_writers(report);
    report_judge(report);
    try_text_writers(report);
    try_round_trips(report);
    return 0;
}
