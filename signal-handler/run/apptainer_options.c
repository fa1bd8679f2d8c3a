#include "signal-handler/run/apptainer_options.h"

#include <stdlib.h>

#include "common/text.h"

// The options of Apptainer 1.4's exec and run that take a value.
#define VALUED_LETTERS "BHoSW"
#define VALUED_OPTIONS \
    "--add-caps --app --apply-cgroups --authfile --bind --blkio-weight --blkio-weight-device " \
    "--cpu-shares --cpus --cpuset-cpus --cpuset-mems --cwd --dns --docker-host --drop-caps --env " \
    "--env-file --fusemount --home --hostname --memory --memory-reservation --memory-swap " \
    "--mount --netns-path --network --network-args --no-mount --overlay --pem-path --pids-limit " \
    "--pwd --scratch --security --workdir"

// Without an overlay, a bind to a path that the image lacks is a fatal error.
#define IS_WRITABLE "it is opened with --writable"

static char **skip_global_options(char **words) {
    while (*words && (*words)[0] == '-')
        words += text_among(*words, "-c --config") && words[1] ? 2 : 1;
    return words;
}

// Of a word such as "-ewB/scratch", how many characters come before a letter that has a value.
static size_t flags_length(const char *word) {
    return word[1] == '-' ? 0 : strcspn(word, VALUED_LETTERS);
}

static bool takes_next_word(const char *word) {
    size_t flags = flags_length(word);
    return flags ? word[flags] && !word[flags + 1] : text_among(word, VALUED_OPTIONS);
}

static bool asks_to_write(const char *word) {
    return memchr(word, 'w', flags_length(word)) || text_among(word, "--writable --writable=*");
}

struct apptainer_command apptainer_read_command(char **words) {
    words = skip_global_options(words + 1);
    if (!*words || !text_among(*words, "exec run"))
        return (struct apptainer_command){0};
    struct apptainer_command command = {.options = ++words};
    if (getenv("APPTAINER_WRITABLE") || getenv("SINGULARITY_WRITABLE"))
        command.obstacle = IS_WRITABLE;
    for (; *words && (*words)[0] == '-'; words += takes_next_word(*words) && words[1] ? 2 : 1)
        if (asks_to_write(*words))
            command.obstacle = IS_WRITABLE;
    if (*words && text_starts(*words, "instance://"))
        command.obstacle = "it is an instance that is running already";
    for (; *words; words++)
        command.has_atp_run |= strcmp(text_basename(*words), "atp-run") == 0;
    return command;
}
