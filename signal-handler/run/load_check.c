#include "signal-handler/run/load_check.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/container.h"
#include "common/files.h"
#include "common/launch.h"
#include "common/log.h"
#include "common/proc.h"
#include "common/subprocess.h"
#include "signal-handler/run/program_file.h"
#include "signal-handler/shm/agent_protocol.h"

#define PROGRAM_VARIABLE "ATP_LOAD_PROGRAM"
#define CHECKED_VARIABLE "ATP_LOAD_CHECKED"
// A file system that is slower than this delays the rank no further.
#define CHECK_PATIENCE (5 * SECOND)

static void add_to_list(struct buffer *list, const char *item, size_t length) {
    buffer_format(list, "%s%.*s", list->size ? ", " : "", (int)length, item);
}

// "\tlibflux.so => not found", once for each library that needs it.
static char *find_missing_libraries(const char *listing) {
    AUTO(buffer_release) struct buffer names = {0};
    size_t count = 0;
    for (const char *end = listing; (end = strstr(end, " => not found")); end++) {
        const char *name = end;
        while (name > listing && !strchr("\t\n", name[-1]))
            name--;
        if (!names.size || !memmem(names.data, names.size, name, end - name)) {
            add_to_list(&names, name, end - name);
            count++;
        }
    }
    return count ? text_format("%s %s not found", names.data, count == 1 ? "was" : "were") : NULL;
}

char *load_check_find_error(const char *listing) {
    static const char *const fatal[] = {"error while loading shared libraries: ", ": version `",
                                        "undefined symbol: "};
    char *error = find_missing_libraries(listing);
    for (size_t i = 0; !error && i < COUNT_OF(fatal); i++) {
        const char *line = strstr(listing, fatal[i]);
        while (line && line > listing && line[-1] != '\n')
            line--;
        error = line ? memory_copy(line, strcspn(line, "\n")) : NULL;
    }
    for (char *tab = error; tab && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return error;
}

// As `ldd -d` does, which binds what the loader binds at the start and runs none of the code.
static void list_libraries(const void *command) {
    char *const *words = command;
    setenv("LD_TRACE_LOADED_OBJECTS", "1", true);
    setenv("LD_WARN", "1", true);
    unsetenv("LD_DEBUG");
    dup2(STDOUT_FILENO, STDERR_FILENO);
    execv(words[0], words);
}

static struct short_string name_question(const char *program) {
    const char *search_path = getenv("LD_LIBRARY_PATH");
    AUTO_FREE char *question = text_format("%s %s", program, search_path ? search_path : "");
    return short_format("%" PRIx64, text_hash(question, strlen(question)));
}

// The host's agent has the environment of the rank that started it, once that had been loaded.
static bool was_answered(const char *question, uint64_t job_key) {
    struct sockaddr_un address;
    socklen_t size = agent_address(job_key, container_mark(), &address);
    AUTO_CLOSE int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    pid_t agent = connect(link, (struct sockaddr *)&address, size) == 0 ? trusted_peer(link) : 0;
    AUTO_FREE char **environment = agent > 0 ? proc_strings(agent, "environ") : NULL;
    return environment && text_order(environment_get(environment, CHECKED_VARIABLE), question) == 0;
}

static socklen_t address_of_check(const char *question, uint64_t job_key,
                                  struct sockaddr_un *address) {
    struct short_string name =
        short_format("atp-load-%u-%" PRIx64 "-%s", getuid(), job_key, question);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name.text, strlen(name.text));
    return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name.text);
}

// A connection that is accepted and closed means yes. One that is reset means nothing.
static bool is_approved(int connection) {
    return poll(&(struct pollfd){connection, POLLIN, 0}, 1, CHECK_PATIENCE / MILLISECOND) == 0 ||
           read(connection, &(char){0}, 1) == 0;
}

static void approve_waiting_ranks(int listener) {
    for (int connection; (connection = accept(listener, NULL, NULL)) >= 0;)
        close(connection);
}

// Ranks that start while another on their host is asking take its answer, so that a slow file
// system is searched only once more.
static char *find_error(char *loader, char *program) {
    struct launch launch;
    launch_identify(environ, getpid(), &launch);
    struct short_string question = name_question(program);
    setenv(CHECKED_VARIABLE, question.text, true);
    if (was_answered(question.text, launch.key))
        return NULL;
    struct sockaddr_un address;
    socklen_t size = address_of_check(question.text, launch.key, &address);
    AUTO_CLOSE int meeting = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_first =
        bind(meeting, (struct sockaddr *)&address, size) == 0 && listen(meeting, SOMAXCONN) == 0;
    if (!is_first && connect(meeting, (struct sockaddr *)&address, size) == 0 &&
        is_approved(meeting))
        return NULL;
    AUTO_FREE char *listing = subprocess_function_output(
        list_libraries, (char *[]){loader, program, NULL}, clock_now() + CHECK_PATIENCE);
    char *error = load_check_find_error(listing);
    if (is_first && !error)
        approve_waiting_ranks(meeting);
    return error;
}

// The loader of another C library would run the program instead of listing it.
static char *glibc_loader_of(const char *program) {
    AUTO_CLOSE int file = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    AUTO_FREE char *loader = NULL;
    bool has_loader = program_file_read(file, &loader) && loader;
    return has_loader && text_starts(text_basename(loader), "ld-linux") ? TAKE(loader) : NULL;
}

static bool is_worth_checking(const char *program) {
    const char *name = text_basename(program);
    return !launch_is_launcher(name) && !launch_is_wrapper(name) &&
           !getenv("LD_TRACE_LOADED_OBJECTS");
}

void load_check(const char *path, char *const *words) {
    AUTO_FREE char *program = realpath(path, NULL); // as the kernel gives it for $ORIGIN
    AUTO_FREE char *loader =
        program && is_worth_checking(program) ? glibc_loader_of(program) : NULL;
    AUTO_FREE char *error = loader ? find_error(loader, program) : NULL;
    if (!error)
        return;
    unsetenv(CHECKED_VARIABLE);
    log_line("%s cannot be loaded: %s", path, error);
    setenv(LOAD_ERROR_VARIABLE, error, true);
    setenv(PROGRAM_VARIABLE, path, true);
    execv("/proc/self/exe", words);
    unsetenv(LOAD_ERROR_VARIABLE);
    unsetenv(PROGRAM_VARIABLE);
}

void load_check_resume(char *const *words) {
    if (!getenv(PROGRAM_VARIABLE))
        return;
    AUTO_FREE char *path = text_copy(getenv(PROGRAM_VARIABLE));
    unsetenv(LOAD_ERROR_VARIABLE);
    unsetenv(PROGRAM_VARIABLE);
    execv(path, words);
    exit(error_print(EXIT_FAILURE, "cannot run %s: %s", path, strerror(errno)));
}
