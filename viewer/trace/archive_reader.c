#include "viewer/trace/archive_reader.h"

#include <signal.h>
#include <sys/resource.h>

#include "common/clock.h"
#include "common/memory.h"

// The library's messages name its own source lines. The callers have better words.
static OTF2_ErrorCode keep_quiet(void *unused, const char *file, uint64_t line,
                                 const char *function, OTF2_ErrorCode code, const char *format,
                                 va_list arguments) {
    return code;
}

// The viewer's handlers would write to the terminal, which here is the pipe.
static void die_quietly(void) {
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

void archive_allow_time_for(uint64_t bytes) {
    enum { SPARE_SECONDS = 2, BYTES_PER_SECOND = 1 << 20 };
    struct rlimit limit;
    getrlimit(RLIMIT_CPU, &limit);
    rlim_t used = clock_read(CLOCK_PROCESS_CPUTIME_ID) / SECOND;
    limit.rlim_cur = MIN(used + SPARE_SECONDS + bytes / BYTES_PER_SECOND, limit.rlim_max);
    setrlimit(RLIMIT_CPU, &limit);
}

OTF2_Reader *archive_open(const char *anchor) {
    die_quietly();
    archive_allow_time_for(0);
    memory_keep_freed(); // the library clears two new buffers for each lane
    OTF2_Error_RegisterCallback(keep_quiet, NULL);
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    return reader && OTF2_Reader_SetSerialCollectiveCallbacks(reader) == OTF2_SUCCESS ? reader
                                                                                      : NULL;
}
