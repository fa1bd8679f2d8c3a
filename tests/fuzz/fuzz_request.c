// A request or an outcome that can be decoded survives being passed on.
#include <string.h>

#include "gather/protocol/request.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    "{\"number\":1,\"nonce\":77,\"trigger\":\"crash\",\"time\":1700000000000000000,"
    "\"budget\":30000000000,\"pmix\":true,\"collector\":0,\"samples\":2,\"interval\":50000000}",
    "{\"uncollected\":\"0-3,7\",\"first\":\"4\",\"cores\":\"\",\"kill\":true,\"idle\":5}", NULL};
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

static void try_outcome(const struct buffer *text) {
    AUTO(outcome_release) struct outcome outcome = {0}, copy = {0};
    AUTO(buffer_release) struct buffer again = {0};
    if (!outcome_decode(text, &outcome))
        return;
    outcome_encode(&outcome, &again);
    CHECK(outcome_decode(&again, &copy));
    CHECK(rankset_equal(outcome.uncollected, copy.uncollected));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct buffer text = {.data = (char *)data, .size = size};
    try_request(&text);
    try_outcome(&text);
    return 0;
}
