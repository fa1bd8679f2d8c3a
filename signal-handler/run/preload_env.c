#include "signal-handler/run/preload_env.h"

#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/launch.h"
#include "common/memory.h"
#include "common/settings.h"

// Open MPI passes variables with this prefix to every rank.
#define CARRIED "OMPI_"

static void add_to_list(const char *variable, const char *item, bool in_front) {
    const char *list = getenv(variable);
    if (list && strstr(list, item))
        return;
    AUTO_FREE char *longer = !list || !*list ? text_copy(item)
                             : in_front      ? text_format("%s:%s", item, list)
                                             : text_format("%s:%s", list, item);
    setenv(variable, longer, true);
}

bool preload_library(struct error *error) {
    AUTO_FREE char *directory = path_beside_program(BIN_TO_LIB);
    AUTO_FREE char *library = text_format("%s/" LIBRARY_NAME, directory);
    if (access(library, R_OK) != 0)
        return error_system(error, "cannot read %s", library);
    if (strpbrk(directory, ":;$"))
        return error_set(error, "the loader cannot use %s: move ATP to a path without : ; or $",
                         directory);
    // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. The link in the private
    // directory keeps other libraries of the same prefix off the search path.
    if (strchr(directory, ' ')) {
        AUTO_FREE char *private = text_format("%s/atp", directory);
        add_to_list("LD_LIBRARY_PATH", private, false);
    }
    add_to_list("LD_PRELOAD", strchr(directory, ' ') ? LIBRARY_NAME : library, true);
    // AddressSanitizer refuses to start behind a preloaded library unless it is told not to mind.
    add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0", true);
    return true;
}

// Open MPI splits the agent's command at spaces and puts it through a remote shell in double
// quotes. An awkward path therefore goes as a pattern, for sh to find a script that runs atp-run.
static char *rank_agent(void) {
    AUTO_FREE char *program = path_beside_program("atp-run");
    AUTO_FREE char *word = text_quote(program);
    if (strcmp(word, program) == 0)
        return text_format("%s " RANK_OPTION, program);
    setenv(CARRIED "ATP_RUN", program, true);
    AUTO_FREE char *pattern = path_beside_program(BIN_TO_LIB "/atp/start-rank.sh");
    for (char *at = pattern; *at; at++) {
        AUTO_FREE char *letter = text_quote((char[]){*at, '\0'});
        if (letter[1])
            *at = '*';
    }
    return text_format("/bin/sh -c .\t%s sh", pattern);
}

static void carry(const char *variable) {
    struct short_string name = short_format(CARRIED "%s", variable);
    const char *value = getenv(variable);
    if (value)
        setenv(name.text, value, true);
    else
        unsetenv(name.text);
}

static void receive(const char *variable) {
    const char *value = getenv(short_format(CARRIED "%s", variable).text);
    if (value)
        setenv(variable, value, false);
}

static void for_each_carried(void (*act)(const char *variable)) {
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        act(setting->variable);
    act(LAUNCH_VARIABLE);
}

void preload_through_launchers(void) {
    static const char *const variables[] = {"OMPI_MCA_orte_fork_agent",
                                            "PRTE_MCA_odls_base_exec_agent"};
    AUTO_FREE char *agent = rank_agent();
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *own = getenv(variables[i]);
        AUTO_FREE char *both = own && *own ? text_format("%s %s", agent, own) : text_copy(agent);
        if (!own || !strstr(own, agent))
            setenv(variables[i], both, true);
    }
    for_each_carried(carry);
}

void preload_receive(void) {
    for_each_carried(receive);
}
