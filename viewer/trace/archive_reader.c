#include "viewer/trace/archive_reader.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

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

OTF2_Reader *archive_open(const char *anchor) {
    die_quietly();
    // The library does not notice a short read, and goes on into whatever its buffer held. In a
    // fresh mapping that is zeros, and never the events of the rank before.
    mallopt(M_MMAP_THRESHOLD, OTF2_CHUNK_SIZE_MIN);
    OTF2_Error_RegisterCallback(keep_quiet, NULL);
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    return reader && OTF2_Reader_SetSerialCollectiveCallbacks(reader) == OTF2_SUCCESS ? reader
                                                                                      : NULL;
}
