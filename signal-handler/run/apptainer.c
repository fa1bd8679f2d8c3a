// atp-apptainer: takes ATP into an Apptainer container whose image need not have it. Outside, it
// adds ATP's files to the command line. Inside, apptainer.sh runs it for the environment.
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "common/container.h"
#include "common/files.h"
#include "common/settings.h"
#include "common/subprocess.h"
#include "signal-handler/run/apptainer_options.h"
#include "signal-handler/run/fork_agent.h"
#include "signal-handler/run/preload_env.h"

#define INSIDE "/.atp" // apptainer.sh has this too
#define INSIDE_OPTION "--inside"
// Apptainer runs this folder's scripts in order, the image's own among them.
#define ENVIRONMENT_SCRIPT "/.singularity.d/env/99-zz-atp.sh"
#define SETTINGS_VARIABLE "ATP_PACKED_SETTINGS"
// The agent needs the image's C library, since its loader is the image's.
#define GLIBC_LIBRARIES "libc.so* libm.so* libdl.so* libpthread.so* librt.so*"
#define LIST_TIME (10 * SECOND)

enum { EXIT_CANNOT_RUN = 126 };

static void print_export(const char *name) {
    AUTO_FREE char *value = text_quote(getenv(name));
    printf("export %s=%s\n", name, value);
}

static int print_environment(void) {
    const char *packed = getenv(SETTINGS_VARIABLE);
    preload_unpack_settings(packed ? packed : "");
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        if (getenv(setting->variable))
            print_export(setting->variable);
    if (getenv(LAUNCH_VARIABLE))
        print_export(LAUNCH_VARIABLE);
    return EXIT_SUCCESS;
}

static bool add_bind(command_line *binds, const char *source, const char *target,
                     struct error *error) {
    if (strpbrk(source, ",:"))
        return error_set(error, "Apptainer cannot bind %s, which has a comma or colon", source);
    AUTO_FREE char *option = text_format("--bind=%s:%s", source, target);
    command_line_add(binds, option);
    return true;
}

static bool bind_own_file(command_line *binds, const char *relative, const char *target,
                          struct error *error) {
    AUTO_FREE char *source = path_beside_program(relative);
    return add_bind(binds, source, target, error);
}

static bool has_bind(const command_line *binds, const char *target) {
    ARRAY_EACH (bind, *binds)
        if (text_ends(*bind, target))
            return true;
    return false;
}

// The loader lists them as "NAME => PATH (ADDRESS)". The program's RPATH leads to their new place.
static bool bind_libraries(command_line *binds, const char *program, struct error *error) {
    AUTO_FREE char *path = path_beside_program(program);
    AUTO_FREE char *list =
        subprocess_output((const char *[]){"/usr/bin/env", "-u", "LD_PRELOAD",
                                           "LD_TRACE_LOADED_OBJECTS=1", path, NULL},
                          clock_now() + LIST_TIME);
    for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
        char *name = line + strspn(line, "\t "), *arrow = strstr(line, " => /"),
             *address = strrchr(line, ' ');
        if (!arrow || address < arrow + strlen(" => "))
            continue;
        *arrow = *address = '\0';
        struct short_string target = short_format(INSIDE "/atp-libraries/%s:ro", name);
        if (!text_among(name, GLIBC_LIBRARIES) && !has_bind(binds, target.text) &&
            !add_bind(binds, arrow + strlen(" => "), target.text, error))
            return false;
    }
    return true;
}

// Summaries name these, so they keep their paths. Apptainer binds the working directory by itself.
static bool bind_directory(command_line *binds, const char *variable, struct error *error) {
    const char *value = getenv(variable);
    if (!value || !*value)
        return true;
    AUTO_FREE char *path = path_absolute(value);
    setenv(variable, path, true);
    // One that cannot be made is the agent's to complain of, when it is needed.
    return !directory_make(path, NULL) || add_bind(binds, path, path, error);
}

static bool bind_all(command_line *binds, struct error *error) {
    struct settings settings;
    settings_read(&settings, NULL);
    AUTO_FREE char *state = settings_state_dir(&settings);
    setenv("ATP_STATE_DIR", state, true);
    return bind_own_file(binds, ".", INSIDE "/atp:ro", error) &&
           bind_own_file(binds, "../" LIBRARY_NAME, INSIDE "/" LIBRARY_NAME ":ro", error) &&
           bind_own_file(binds, "apptainer.sh", ENVIRONMENT_SCRIPT ":ro", error) &&
           bind_libraries(binds, "atp-agent", error) &&
           (!settings.profile || bind_libraries(binds, "atp-loops", error)) &&
           (!settings.trace || bind_libraries(binds, "atp-trace", error)) &&
           (!settings.counters || bind_libraries(binds, "atp-events", error)) &&
           bind_directory(binds, "ATP_STATE_DIR", error) &&
           bind_directory(binds, "ATP_OUTPUT_DIR", error) &&
           bind_directory(binds, "ATP_CORE_FILE_DIRECTORY", error) &&
           bind_directory(binds, "ATP_LOG", error);
}

static bool speaks_for_job(void) {
    struct launch launch;
    launch_identify(environ, getpid(), &launch);
    return launch.rank == 0;
}

// With this prefix a variable passes --cleanenv too.
static void send_variable(const char *program, const char *name, const char *value) {
    bool is_apptainer = strcmp(text_basename(program), "apptainer") == 0;
    setenv(short_format("%sENV_%s", is_apptainer ? "APPTAINER" : "SINGULARITY", name).text, value,
           true);
}

// Packed, since Apptainer puts such values through a shell.
static void send_settings(const char *program) {
    AUTO_FREE char *packed = preload_pack_settings();
    send_variable(program, SETTINGS_VARIABLE, packed);
    if (speaks_for_job())
        send_variable(program, "ATP_SPEAKS", "1");
}

static void say_left_out(const char *reason) {
    AUTO_FREE char *safe = text_escape(reason, "");
    if (speaks_for_job())
        fprintf(stderr, "ATP: cannot get into the container: %s. Run atp-run inside it.\n", safe);
}

// The options to add, if ATP is to go in and can.
static command_line plan_entry(const char *program, struct apptainer_command command) {
    command_line binds = {0};
    struct error error;
    if (!command.options || command.has_atp_run)
        return binds;
    if (command.obstacle || !bind_all(&binds, &error)) {
        say_left_out(command.obstacle ? command.obstacle : error.text);
        command_line_release(&binds);
        return (command_line){0};
    }
    send_settings(program);
    return binds;
}

static int run_apptainer(const char *program, char **words) {
    struct apptainer_command command = apptainer_read_command(words);
    // The host's paths mean nothing inside.
    if (preload_remove_library())
        unsetenv(APPTAINER_VARIABLE);
    fork_agent_uninstall();
    AUTO(command_line_release) command_line binds = plan_entry(program, command);
    AUTO(command_line_release) command_line line = {0};
    command_line_add(&line, words[0]);
    for (char **word = words + 1; *word; word++) {
        if (word == command.options && binds.count)
            command_line_add_all(&line, (const char *const *)binds.items);
        command_line_add(&line, *word);
    }
    execv(program, line.items);
    return error_print(EXIT_CANNOT_RUN, "cannot run %s: %s", program, strerror(errno));
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], INSIDE_OPTION) == 0)
        return print_environment();
    if (argc == 0 || !getenv(APPTAINER_VARIABLE))
        return error_print(EXIT_USAGE, "this program is started by ATP itself; see atp(7)");
    AUTO_FREE char *program = text_copy(getenv(APPTAINER_VARIABLE));
    return run_apptainer(program, argv);
}
