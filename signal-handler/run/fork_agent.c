#include "signal-handler/run/fork_agent.h"

#include "common/files.h"
#include "common/launch.h"
#include "common/memory.h"
#include "signal-handler/run/mca_parameter.h"
#include "signal-handler/run/preload_env.h"

#define AGENT_DIRECTIVE "exec-agent="
#define START_SCRIPT "start-rank.sh"

// A launcher may split the wrapper's command at spaces, and put it through a remote shell in double
// quotes. So a path that would need quoting goes as a pattern, with * for each awkward character,
// by which sh finds a script that runs atp-run.
static char *rank_wrapper(void) {
    AUTO_FREE char *program = path_beside_program("atp-run");
    AUTO_FREE char *word = text_quote(program);
    if (strcmp(word, program) == 0)
        return text_format("%s " RANK_OPTION, program);
    preload_forward("ATP_RUN", program);
    AUTO_FREE char *pattern = path_beside_program(BIN_TO_LIB "/atp/" START_SCRIPT);
    for (char *at = pattern; *at; at++) {
        AUTO_FREE char *letter = text_quote((char[]){*at, '\0'});
        if (letter[1])
            *at = '*';
    }
    return text_format("/bin/sh -c .\t%s sh", pattern);
}

// `own` may be NULL.
static char *wrap(const char *wrapper, const char *own) {
    if (!own || !*own)
        return text_copy(wrapper);
    return strstr(own, wrapper) ? text_copy(own)
                                : text_format("%s " OWN_AGENT_OPTION " %s", wrapper, own);
}

static char **find_launcher(char **words) {
    while (*words && !launch_is_launcher(text_basename(*words)))
        words++;
    return words;
}

// As in: --mca orte_fork_agent AGENT
static void wrap_parameter_option(char **words, const char *name, const char *wrapper) {
    for (; words[0] && words[1] && words[2]; words++)
        if (text_among(words[0], "-mca --mca -gmca --gmca --prtemca") &&
            strcmp(words[1], name) == 0)
            words[2] = wrap(wrapper, words[2]);
}

// As in Open MPI 5's: --runtime-options exec-agent=AGENT
static void wrap_runtime_option(char **words, const char *wrapper) {
    for (; words[0] && words[1]; words++) {
        const char *directive = strcasestr(words[1], AGENT_DIRECTIVE);
        if (!directive || !text_among(words[0], "--runtime-options --rtos"))
            continue;
        const char *own = directive + strlen(AGENT_DIRECTIVE);
        AUTO_FREE char *both = wrap(wrapper, own);
        words[1] = text_format("%.*s%s", (int)(own - words[1]), words[1], both);
    }
}

void fork_agent_install(char **words) {
    AUTO_FREE char *wrapper = rank_wrapper();
    char **launcher = find_launcher(words);
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++) {
        const char *variable = launcher_injection(each)->wrapper_variable;
        if (!variable)
            continue;
        AUTO_FREE char *own = mca_parameter_read(variable, *launcher ? *launcher : "mpirun");
        AUTO_FREE char *both = wrap(wrapper, own);
        setenv(variable, both, true);
        wrap_parameter_option(launcher, mca_parameter_name(variable), wrapper);
    }
    wrap_runtime_option(launcher, wrapper);
}

void fork_agent_uninstall(void) {
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++) {
        const char *variable = launcher_injection(each)->wrapper_variable;
        const char *agent = variable ? getenv(variable) : NULL;
        const char *own = agent ? strstr(agent, " " OWN_AGENT_OPTION " ") : NULL;
        if (own)
            setenv(variable, own + strlen(" " OWN_AGENT_OPTION " "), true);
        else if (agent && (text_ends(agent, RANK_OPTION) || strstr(agent, START_SCRIPT)))
            unsetenv(variable);
    }
}
