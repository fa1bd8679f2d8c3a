// Whatever Grid Engine's commands print, what is read from it is in range, and an id names no other
// folder.
#include <string.h>

#include "gather/launcher/scheduler.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    " 1 0.5 job u r 12/31/2026 07:14:43 all.q@n1 SLAVE 7\n Full jobname: job\n Granted PE: mpi 2\n"
    " Hard Resources: h_rt=20 (0.0)\n all.q@n1 SLAVE 7\ncontrol_slaves TRUE\n",
    " 2 0.5 job u r 01/01/1970 00:00:00 all.q@n2 MASTER\n h_rt=9999:00:00\n", NULL};
const unsigned fuzz_rounds = 10000;

static struct buffer answer;

// The linker puts this in the place of running a command.
char *print_answer(const char *const *words, nanos deadline) __asm__("__wrap_subprocess_output");
char *print_answer(const char *const *words, nanos deadline) {
    return text_format("%.*s", (int)answer.size, answer.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    answer = (struct buffer){.data = (char *)data, .size = size};
    scheduler_entry_list entries = {0};
    grid_engine_driver.list(&entries);
    ARRAY_EACH (entry, entries) {
        const char *id = entry->launch.id;
        CHECK(!id[strspn(id, "0123456789_")] && entry->started >= 0);
        free(grid_engine_driver.hosts(id));
        AUTO_FREE char *end = grid_engine_driver.end_time(id, 0);
        CHECK(!end || *end != '-');
        grid_engine_driver.shell_can_enter(id);
    }
    free(entries.items);
    return 0;
}
