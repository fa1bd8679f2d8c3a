// Whatever Slurm's commands print, what is read from it is in range, and an id names no other
// folder.
#include <string.h>

#include "gather/launcher/scheduler.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    "1.batch|1|0:05|batch\n1.0|8|1-02:03:04|a|b\n2.0|3|0:04|orted\n3_4.0|2|0:01|task\n",
    "17.1+0|2|0:05|ocean\n18.1|3|0:05|air\n17+1|18\n SrunHost:Pid=n1:77 \n",
    "1700000000|10000-23:59:59\n1700000003|0:02\n", "n[1-2],n4\nn3\n", NULL};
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
    slurm_driver.list(&entries);
    ARRAY_EACH (entry, entries)
        CHECK(!strchr(entry->launch.id, '/') && entry->started <= clock_wall());
    free(entries.items);
    nanos now;
    CHECK(!slurm_driver.clock("1", 0, &now) || now > 0);
    free(slurm_driver.hosts("17.1"));
    free(slurm_driver.end_time("1", 0));
    slurm_driver.step_of(77);
    return 0;
}
