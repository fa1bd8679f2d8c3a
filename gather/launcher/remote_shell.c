#include "gather/launcher/remote_shell.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/launcher/scheduler.h"

#define BLANKS " \t"

bool remote_is_here(const char *host) {
    size_t length = strlen(proc_host_name());
    return strncmp(host, proc_host_name(), length) == 0 && (!host[length] || host[length] == '.');
}

// In particular it cannot be taken for an option.
static bool is_host_name(const char *host) {
    for (const char *at = host; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == host || !strchr("-._:", *at)))
            return false;
    return *host != '\0';
}

// ATP_RSH is a program, whose path may have spaces, or else a program with options.
static void add_users_shell(command_line *line) {
    const char *setting = getenv("ATP_RSH");
    if (!setting || !*setting)
        return;
    AUTO_FREE char *program = path_of_command(setting);
    AUTO_FREE char *words = text_copy(setting);
    bool is_one_word = program && access(program, X_OK) == 0;
    for (char *rest = words, *word; (word = strsep(&rest, is_one_word ? "" : BLANKS));)
        if (*word)
            command_line_add(line, word);
}

static command_line choose_shell(const char *scheduler_job) {
    command_line line = {0};
    add_users_shell(&line);
    if (line.count)
        return line;
    const char *schedulers_own = scheduler_shell(scheduler_job);
    if (schedulers_own)
        command_line_add(&line, schedulers_own);
    else
        command_line_add_all(&line, (const char *[]){"ssh", "-oBatchMode=yes", NULL});
    return line;
}

// ssh and its like join the words, and hand them to a shell on the host.
static void add_ssh_arguments(command_line *line, const char *host, bool terminal,
                              const char *const *words) {
    if (terminal && strcmp(text_basename(line->items[0]), "ssh") == 0)
        command_line_add(line, "-t");
    command_line_add(line, host);
    for (; *words; words++) {
        AUTO_FREE char *quoted = text_quote(*words);
        command_line_add(line, quoted);
    }
}

command_line remote_command(const char *host, const char *scheduler_job, bool terminal,
                            const char *const *words) {
    command_line line = {0};
    if (!is_host_name(host))
        return line;
    if (remote_is_here(host)) {
        command_line_add_all(&line, words);
        return line;
    }
    line = choose_shell(scheduler_job);
    if (scheduler_add_shell_options(&line, scheduler_job, host, terminal))
        command_line_add_all(&line, words);
    else
        add_ssh_arguments(&line, host, terminal, words);
    return line;
}
