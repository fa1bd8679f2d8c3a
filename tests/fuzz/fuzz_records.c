// Any records and measures that can be read can be judged, summed up and written again.
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/json/json.h"
#include "tree-merge/render/summary.h"

#define HEAD(trigger) \
    "{\"format\":\"atp-report\",\"version\":1,\"job\":{\"size\":6},\"trigger\":\"" trigger "\"," \
    "\"activity\":{\"recorded\":\"0-5\",\"settled\":\"0-5\",\"profiled\":\"0-5\"}," \
    "\"nodes\":[{\"id\":0},{\"id\":1,\"parent\":0,\"function\":\"f\",\"ranks\":\"0-5\"," \
    "\"samples\":9}],"
#define RECORD(kind, ranks, rest) \
    "{\"kind\":\"" kind "\",\"ranks\":\"" ranks "\",\"call\":\"c\",\"group\":1," rest "},"
#define MEASURE(kind, rest) "{\"kind\":\"" kind "\",\"sum\":9,\"min\":1,\"max\":5," rest "},"

// clang-format off
const char *const fuzz_seeds[] = {
    HEAD("request") "\"records\":["
        RECORD("member", "0-5", "\"number\":6")
        RECORD("send", "0-1", "\"peer_offset\":1")
        RECORD("sent", "0-1", "\"peer_offset\":1,\"tally\":\"0x100000001\"")
        RECORD("receive", "2", "\"peer\":0,\"tag\":2")
        RECORD("posted", "2", "\"peer\":0,\"tally\":1")
        RECORD("receive", "3", "\"any_peer\":true,\"any\":true")
        RECORD("join", "4-5", "\"number\":2")
        RECORD("collective", "4", "\"number\":2")
        RECORD("collective", "5", "\"number\":1,\"peer\":3") "{}]}",
    HEAD("profile") "\"profile\":{\"interval_us\":10},\"measures\":["
        MEASURE("area", "\"area\":\"mpi\"")
        MEASURE("function", "\"name\":\"f\"")
        MEASURE("line", "\"area\":\"mpi\",\"place\":\"a.c:1\"")
        MEASURE("call", "\"count\":3,\"bytes\":9,\"sizes\":[1,2]")
        MEASURE("instance", "\"count\":1,\"number\":4")
        MEASURE("resident", "\"number\":1") "{}]}",
    NULL};
// clang-format on
const unsigned fuzz_rounds = 20000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { LARGEST_JOB = 1 << 12 };
    AUTO_REPORT struct report *report = report_read_json((const char *)data, size, NULL);
    AUTO(buffer_release) struct buffer summary = {0}, json = {0};
    if (!report || report->size > LARGEST_JOB)
        return 0;
    report_judge(report);
    CHECK(!report->suspects || rankset_last(report->suspects) < report->size);
    summary_write(report, SUMMARY_WHOLE, &summary);
    report_write_json(report, &json);
    AUTO_REPORT struct report *copy = report_read_json(json.data, json.size, NULL);
    CHECK(copy);
    return 0;
}
