// A text is refused with a reason, or gives a duration of up to a year.
#include "common/duration.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {"90", "1.5s", "200ms", "5min", "1h", "2d", "0:05:00", NULL};
const unsigned fuzz_rounds = 50000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = memory_copy(data, size);
    struct error error = {""};
    nanos duration = -1;
    if (duration_parse(text, 60 * SECOND, &duration, &error))
        CHECK(duration >= 0 && duration <= SECOND * 86400 * 366 &&
              duration_format(duration).text[0]);
    else
        CHECK(duration == -1 && error.text[0]);
    return 0;
}
