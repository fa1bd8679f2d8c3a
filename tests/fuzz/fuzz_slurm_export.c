// Whatever srun's or sbatch's command line and script hold, only an --export list may change, and
// it keeps what the user wrote unless that was NONE.
#include <sys/mman.h>

#include "common/files.h"
#include "signal-handler/libatp/link/warning.h"
#include "signal-handler/libatp/slurm_export.h"
#include "signal-handler/libatp/state.h"
#include "tests/fuzz/fuzz.h"

// The first line has the arguments, and the rest is the script.
const char *const fuzz_seeds[] = {
    "-N 2 --export=A,'B=1,2' -l ./app --export=NONE : --export LD_PRELOAD=x.so ./other\n",
    "-J name\n#!/bin/sh\n#SBATCH -N2 --export=NONE # why\n#SBATCH --export \"A,B\"\nsrun app\n",
    NULL};
const unsigned fuzz_rounds = 10000;

struct rank rank;

void warn(const char *first, ...) {
}

static void check_word(const char *before, char *after, const char *previous) {
    if (after == before)
        return;
    CHECK(text_starts(before, "--export=") || strcmp(previous, "--export") == 0);
    CHECK(text_starts(after, before) || strcasestr(before, "NONE"));
    free(after);
}

static void check_command(const char *program, char *const *words, size_t count) {
    AUTO_FREE char **changed = NEW(char *, count + 1);
    memcpy(changed, words, count * sizeof *words);
    changed[count] = NULL;
    unsetenv("SBATCH_EXPORT");
    slurm_export_include_atp(program, changed);
    for (size_t i = 1; i < count; i++)
        check_word(words[i], changed[i], words[i - 1]);
    CHECK(!changed[count]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = memory_copy(data, size);
    char *script = text, *line = strsep(&script, "\n");
    AUTO_CLOSE int file = memfd_create("script", 0);
    CHECK(file >= 0 && (!script || file_write_all(file, script, strlen(script))));
    struct short_string path = short_format("/proc/self/fd/%d", file);
    ARRAY(char *) words = {0};
    *ARRAY_ADD(words) = "launcher";
    for (char *word; (word = strsep(&line, " "));)
        *ARRAY_ADD(words) = word;
    *ARRAY_ADD(words) = path.text;
    check_command("srun", words.items, words.count);
    check_command("sbatch", words.items, words.count);
    free(words.items);
    return 0;
}
