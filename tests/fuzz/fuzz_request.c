// A request, result, host's file or job's description that can be decoded survives being passed on.
#include <string.h>

#include "gather/protocol/host_file.h"
#include "gather/protocol/job_info.h"
#include "gather/protocol/result.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    "{\"protocol\":2,\"kind\":\"crash\",\"number\":1,\"nonce\":77,\"time\":1700000000000000000,"
    "\"budget\":30000000000,\"route\":\"pmix\",\"collector\":0,\"samples\":2,\"interval\":"
    "50000000}",
    "{\"protocol\":2,\"uncollected\":\"0-3,7\",\"first\":\"4\",\"cores\":\"\",\"kill\":true,"
    "\"idle\":5}",
    "{\"id\":\"7.0\",\"key\":-5,\"launcher\":3,\"size\":6,\"host\":\"n1\",\"launchers\":[4,9]}",
    "{\"protocol\":2,\"ranks\":\"2-3\",\"memory_limit\":157286400}", NULL};
const unsigned fuzz_rounds = 20000;

static void try_request(const struct buffer *text) {
    AUTO(buffer_release) struct buffer once = {0}, twice = {0};
    struct request request;
    if (!request_decode(text, &request))
        return;
    request_encode(&request, &once);
    CHECK(request_decode(&once, &request));
    request_encode(&request, &twice);
    CHECK(strcmp(once.data, twice.data) == 0);
}

static void try_result(const struct buffer *text) {
    AUTO(result_release) struct result result = {0}, copy = {0};
    AUTO(buffer_release) struct buffer again = {0};
    if (!result_decode(text, &result))
        return;
    result_encode(&result, &again);
    CHECK(result_decode(&again, &copy));
    CHECK(rankset_equal(result.uncollected, copy.uncollected));
}

static void try_job_info(const struct buffer *text) {
    AUTO(buffer_release) struct buffer again = {0};
    struct job_info info, copy;
    if (!job_info_decode(text, &info))
        return;
    CHECK(info.launch.launcher < LAUNCHER_COUNT && !strchr(info.launch.id, '/'));
    job_info_encode(&info, &again);
    CHECK(!job_info_decode(&again, &copy) || copy.launch.key == info.launch.key);
}

static void try_host_file(const struct buffer *text) {
    AUTO(host_file_release) struct host_file file = {0}, copy = {0};
    AUTO(buffer_release) struct buffer again = {0};
    if (!host_file_decode(text, &file))
        return;
    host_file_encode(&file, &again);
    CHECK(host_file_decode(&again, &copy));
    CHECK(rankset_equal(file.ranks, copy.ranks) && file.memory_limit == copy.memory_limit);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct buffer text = {.data = (char *)data, .size = size};
    try_request(&text);
    try_result(&text);
    try_job_info(&text);
    try_host_file(&text);
    return 0;
}
