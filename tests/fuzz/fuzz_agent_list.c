// Whatever names other programs give their sockets, only addresses of the agents' form come out.
#include <sys/mman.h>

#include "common/files.h"
#include "signal-handler/libatp/link/agent_list.h"
#include "tests/fuzz/fuzz.h"

#define NAME "atp.0123456789abcdef.00000abc"

const char *const fuzz_seeds[] = {
    "Num       RefCount Protocol Flags    Type St Inode Path\n"
    "0000000000000000: 00000002 00000000 00010000 0005 01 81234 @" NAME "\n"
    "0000000000000000: 00000003 00000000 00000000 0005 03 81240 @" NAME "\n"
    "0000000000000000: 00000002 00000000 00010000 0001 01   977 /run/" NAME "\n",
    NULL};
const unsigned fuzz_rounds = 5000;

static void check_agent(const struct listed_agent *agent, void *count) {
    struct sockaddr_un any;
    CHECK(agent->size == agent_address(0, 0, &any));
    CHECK(memcmp(agent->address.sun_path, "\0atp.", sizeof "atp.") == 0);
    *(size_t *)count += strcmp(agent->address.sun_path + 1, NAME) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_CLOSE int table = memfd_create("table", 0);
    size_t count = 0;
    CHECK(file_write_all(table, data, size) && lseek(table, 0, SEEK_SET) == 0);
    agent_list_read(table, check_agent, &count);
    if (size == strlen(fuzz_seeds[0]) && memcmp(data, fuzz_seeds[0], size) == 0)
        CHECK(count == 1);
    return 0;
}
