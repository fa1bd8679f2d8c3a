// Whatever the words are, ATP's options would go right after a subcommand that takes them.
#include "common/subprocess.h"
#include "signal-handler/run/apptainer_options.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {"-d -c a.conf exec -ewB /a --env A=1 image.sif atp-run ./app",
                                  "run --writable -B/w - -- instance://one -w", NULL};
const unsigned fuzz_rounds = 10000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = memory_copy(data, size);
    AUTO(command_line_release) command_line line = {0};
    command_line_add(&line, "apptainer");
    for (char *rest = text, *word; (word = strsep(&rest, " "));)
        command_line_add(&line, word);
    struct apptainer_command command = apptainer_read_command(line.items);
    if (command.options)
        CHECK(command.options > line.items + 1 && command.options <= line.items + line.count &&
              text_among(command.options[-1], "exec run"));
    else
        CHECK(!command.obstacle && !command.has_atp_run);
    return 0;
}
