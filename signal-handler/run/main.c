// atp-run: runs a launcher or one rank with ATP loaded.
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/helpers/event_names.h"
#include "common/launch.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/proc.h"
#include "common/settings.h"
#include "common/subprocess.h"
#include "signal-handler/run/fork_agent.h"
#include "signal-handler/run/hydra_key.h"
#include "signal-handler/run/load_check.h"
#include "signal-handler/run/preload_check.h"
#include "signal-handler/run/preload_env.h"
#include "signal-handler/run/rank_command.h"
#include "signal-handler/run/stderr_append.h"

// As env(1) has them, so that they are told apart from the command's own.
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };
// What getopt_long returns for the first setting: more than any short option.
enum { FIRST_SETTING = 256 };

static void print_help(void) {
    puts("Usage: atp-run [OPTION...] COMMAND...\n"
         "Runs a job so that it reports its crashes and hangs. COMMAND is a launcher, a script\n"
         "that runs one, or a single rank:\n"
         "  atp-run mpirun -np 6 ./solver        mpirun -np 6 atp-run ./solver\n");
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        printf("  --%-24s %s\n",
               short_format("%s%s%s", setting->option, setting->argument ? "=" : "",
                            setting->argument ? setting->argument : "")
                   .text,
               setting->help);
    puts("  --check[=MPI_LIBRARY]      test ATP on this cluster, with COMMAND as the launcher\n"
         "  --help, --version\n\n"
         "Defaults are in parentheses. Each option is also a variable: --output-dir is\n"
         "ATP_OUTPUT_DIR. See atp(7).");
}

// Returns the MPI library for --check, or NULL without that option.
static const char *read_options(int argc, char **argv) {
    const char *checked_library = NULL;
    ARRAY(struct option) options = {0};
    for (int i = 0; setting_table[i].variable; i++)
        *ARRAY_ADD(options) =
            (struct option){setting_table[i].option,
                            setting_table[i].argument ? required_argument : optional_argument, NULL,
                            FIRST_SETTING + i};
    *ARRAY_ADD(options) = (struct option){"check", optional_argument, NULL, 'c'};
    *ARRAY_ADD(options) = (struct option){"help", no_argument, NULL, 'h'};
    *ARRAY_ADD(options) = (struct option){"version", no_argument, NULL, 'V'};
    *ARRAY_ADD(options) = (struct option){0};
    for (int option; (option = getopt_long(argc, argv, "+h", options.items, NULL)) != -1;) {
        if (option >= FIRST_SETTING) {
            setenv(setting_table[option - FIRST_SETTING].variable, optarg ? optarg : "1", true);
            continue;
        }
        if (option == 'c') {
            checked_library = optarg && *optarg ? optarg : "auto";
            continue;
        }
        if (option == 'h')
            print_help();
        else if (option == 'V')
            puts("atp-run " ATP_VERSION);
        exit(option == '?' ? error_print(EXIT_OWN_FAILURE, "see atp-run --help") : EXIT_SUCCESS);
    }
    free(options.items);
    return checked_library;
}

// Ranks may start in other directories, and with another idea of where home is.
static void pin_directories(const struct settings *settings) {
    AUTO_FREE char *state = settings_state_dir(settings);
    AUTO_FREE char *output = settings_output_dir(settings);
    if (settings->output_dir)
        setenv("ATP_OUTPUT_DIR", output, true);
    AUTO_FREE char *cores = settings->core_dir ? path_absolute(settings->core_dir) : NULL;
    if (cores)
        setenv("ATP_CORE_FILE_DIRECTORY", cores, true);
    setenv("ATP_STATE_DIR", state, true);
}

static bool start_log(const struct settings *settings, struct error *error) {
    AUTO_FREE char *directory = settings->log_dir ? path_absolute(settings->log_dir) : NULL;
    if (!directory)
        return true;
    setenv("ATP_LOG", directory, true);
    directory_make(directory, NULL); // if this fails, the log says why it cannot be written
    return log_start(directory, "atp-run", error);
}

static void log_command(const char *command) {
    for (char **entry = environ; *entry; entry++)
        if (text_among(*entry, "ATP_* LD_PRELOAD=*"))
            log_line("%s", *entry);
    log_line("running %s", command);
}

static bool prepare(char **words, struct error *error) {
    struct settings settings;
    const char *enabled = getenv("ATP_ENABLED");
    setenv("ATP_ENABLED", "1", !enabled || !*enabled);
    if (!settings_read(&settings, error))
        return false;
    if (!settings.enabled)
        return true;
    if (settings.counters && !event_names_check(settings.counters, error))
        return error_set(error, "--counters: %s", error->text);
    if (settings.trace && !HAVE_OTF2)
        return error_set(error, "--trace: this ATP was built without the OTF2 library");
    if (!start_log(&settings, error))
        return false;
    pin_directories(&settings);
    stderr_append_if_needed();
    struct launch launch;
    launch_identify(environ, getpid(), &launch);
    hydra_key_find(&launch);
    // Unless this is one of several ranks, the command may be a launcher, or run some. A job
    // script may have set RANK for any purpose.
    if (launch.size == 1 || launch.launcher == LAUNCHER_OTHER_TORCH) {
        struct short_string mark =
            short_format("%s:%d:%" PRIx64, proc_host_name(), getpid(), clock_wall());
        setenv(LAUNCH_VARIABLE, mark.text, true);
        fork_agent_install(words);
        preload_send();
    }
    unsetenv(RANK_VARIABLE);
    setenv(COMMAND_VARIABLE, short_format("%d", getpid()).text, true);
    return preload_library(error);
}

static bool is_enabled(void) {
    return text_order(getenv("ATP_ENABLED"), "1") == 0;
}

static void check_loading(const char *command, char *const *words) {
    AUTO_FREE char *path = is_enabled() ? path_of_command(command) : NULL;
    if (path)
        load_check(path, words);
}

static void announce(char *const *words) {
    if (is_enabled())
        preload_check(words);
    log_command(words[0]);
}

static int cannot_run(const char *command, int cause) {
    return error_print(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s",
                       command, strerror(cause));
}

// What mpirun --index-argv-by-rank has added to our name, and would have added to the command's.
// start-rank.sh adds it to the option.
static const char *name_suffix(char *const *argv) {
    const char *suffix = strrchr(argv[0], '-');
    uint64_t rank;
    return suffix && text_number(suffix + 1, RANK_LIMIT, &rank) ? suffix
                                                                : argv[1] + strlen(RANK_OPTION);
}

// The job has started, so no trouble of ATP's own may stop the rank.
static int run_as_fork_agent(char **argv) {
    struct error error;
    bool has_own_agent = argv[3] && strcmp(argv[2], OWN_AGENT_OPTION) == 0;
    char **words = argv + 2 + has_own_agent;
    const char *name = words[0];
    AUTO_FREE char *path =
        has_own_agent ? rank_command_find_agent(name) : rank_command_find_program(name);
    if (!path)
        return cannot_run(name, ENOENT);
    preload_receive();
    setenv(COMMAND_VARIABLE, short_format("%d", getpid()).text, true);
    if (!preload_library(&error))
        error_print(0, "%s", error.text);
    words[0] = path;
    announce(words);
    AUTO_FREE char *first_word = text_format("%s%s", name, name_suffix(argv));
    words[0] = first_word;
    check_loading(path, words);
    execvp(path, words); // which gives a script without #! to the shell
    return cannot_run(name, errno);
}

static int run_check(const char *library, char *const *launcher) {
    if (!launcher[0])
        return error_print(EXIT_OWN_FAILURE, "no launcher given; try: atp-run --check srun -N2");
    AUTO_FREE char *check = path_beside_program(BIN_TO_LIB "/atp/atp-check");
    AUTO_FREE char *self = path_beside_program("atp-run");
    AUTO(command_line_release) command_line line = {0};
    command_line_add_all(&line, (const char *[]){check, self, library, NULL});
    command_line_add_all(&line, (const char *const *)launcher);
    execv(check, line.items);
    return error_print(EXIT_OWN_FAILURE, "cannot run %s: %s", check, strerror(errno));
}

int main(int argc, char **argv) {
    load_check_resume(argv);
    if (argc > 2 && text_starts(argv[1], RANK_OPTION))
        return run_as_fork_agent(argv);
    const char *checked_library = read_options(argc, argv);
    char **words = argv + optind;
    if (checked_library)
        return run_check(checked_library, words);
    struct error error;
    if (!words[0])
        return error_print(EXIT_OWN_FAILURE, "no command given; try: atp-run mpirun -np 4 ./app");
    if (!prepare(words, &error))
        return error_print(EXIT_OWN_FAILURE, "%s", error.text);
    announce(words);
    check_loading(words[0], words);
    execvp(words[0], words);
    return cannot_run(words[0], errno);
}
