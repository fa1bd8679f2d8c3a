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
#define PROCESS(rank, work, peers) \
    "{\"rank\":" rank ",\"work_us\":" work ",\"waited_us\":60,\"waited_for\":" peers "}"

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
    HEAD("request") "\"records\":["
        RECORD("member", "0-5", "\"number\":6")
        RECORD("receive", "0", "\"peer\":1,\"tag\":2,\"bytes\":8,\"incomplete\":true")
        RECORD("unreceived", "0", "\"peer\":1,\"tag\":3,\"count\":2,\"bytes\":16")
        RECORD("unlisted", "1", "\"peer\":2,\"count\":1")
        RECORD("open_send", "1", "\"peer_offset\":-1,\"tag\":3,\"done\":true")
        RECORD("open_receive", "1", "\"any_peer\":true,\"tag\":-1,\"unposted\":true")
        RECORD("unstarted_send", "1", "\"peer\":0,\"tag\":2")
        RECORD("unstarted_receive", "2", "\"peer\":3")
        RECORD("target", "2-3", "\"peer\":4")
        RECORD("window_lock", "2-4", "\"peer\":4,\"exclusive\":true")
        RECORD("leader", "5", "\"peer\":4,\"tag\":9")
        RECORD("loop", "4", "\"count\":7,\"microseconds\":50")
        RECORD("lost_probe", "5", "\"peer\":1")
        RECORD("shared_request", "3", "\"peer\":1") "{}]}",
    HEAD("timeout") "\"records\":["
        RECORD("member", "0-5", "\"number\":6")
        RECORD("join", "0-4", "\"number\":3")
        RECORD("collective", "0-3", "\"number\":3,\"count\":2,\"datatype\":\"d\",\"bytes\":16")
        RECORD("collective", "4", "\"number\":3,\"count\":4,\"operation\":\"o\",\"bytes\":32")
        RECORD("gives", "0-2", "\"number\":3,\"any_peer\":true,\"bytes\":8")
        RECORD("takes", "3", "\"number\":3,\"peer\":1,\"bytes\":4")
        RECORD("call_count", "0-4", "\"number\":1,\"count\":3,\"site\":\"a.c:1\"")
        RECORD("concurrent", "5", "\"started_call\":\"d\"")
        RECORD("null_buffer", "5", "\"bytes\":8")
        RECORD("communicators", "5", "\"number\":9,\"count\":8")
        RECORD("opaque", "5", "\"polls\":true") "{}]}",
    HEAD("profile") "\"profile\":{\"interval_us\":10},\"measures\":["
        MEASURE("area", "\"area\":\"mpi\"")
        MEASURE("function", "\"name\":\"f\"")
        MEASURE("line", "\"area\":\"mpi\",\"place\":\"a.c:1\"")
        MEASURE("call", "\"count\":3,\"bytes\":9,\"sizes\":[1,2]")
        MEASURE("instance", "\"count\":1,\"number\":4")
        MEASURE("work", "\"rank_count\":6")
        MEASURE("loss", "\"loss\":\"late_sender\",\"name\":\"c\"")
        MEASURE("loss", "\"loss\":\"serial\",\"place\":\"a.c:2\"")
        MEASURE("crowding", "\"name\":\"why\"")
        MEASURE("thread", "\"name\":\"f\"")
        MEASURE("resident", "\"number\":1") "{}],\"processes\":["
        PROCESS("0", "90", "[]") ","
        PROCESS("1", "20", "[[0,40],[2,5]]") ","
        PROCESS("2", "10", "[[1,50]]") "]}",
    HEAD("crash") "\"profile_so_far\":" HEAD("profile") "\"measures\":[]}}",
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
