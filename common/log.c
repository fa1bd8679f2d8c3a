#include "common/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/proc.h"

enum { LINE_LIMIT = 1024 };

static struct {
    char path[PATH_MAX]; // empty while the log is off
    const char *role;
    char job_id[64];
} state;

static int open_log(void) {
    return open(state.path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

bool log_start(const char *directory, const char *role, struct error *error) {
    state.role = role;
    if (!directory)
        return true;
    mkdir(directory, 0700);
    snprintf(state.path, sizeof state.path, "%s/atp.%s.log", directory, proc_host_name());
    int file = open_log();
    if (file >= 0)
        return close(file) == 0;
    error_system(error, "ATP_LOG: cannot write %s", state.path);
    state.path[0] = '\0';
    return false;
}

void log_set_role(const char *role) {
    state.role = role;
}

void log_set_job(const char *job_id) {
    snprintf(state.job_id, sizeof state.job_id, "%s", job_id);
}

static struct digits padded(unsigned long long number, int width) {
    struct digits digits = {""};
    int length = 1;
    for (unsigned long long rest = number; rest >= 10 || length < width; rest /= 10)
        length++;
    for (; length-- > 0; number /= 10)
        digits.text[length] = (char)('0' + number % 10);
    return digits;
}

struct digits log_number(long long number) {
    if (number >= 0)
        return padded(number, 1);
    struct digits negative = {"-"};
    stpcpy(negative.text + 1, padded(-(unsigned long long)number, 1).text);
    return negative;
}

struct line {
    char text[LINE_LIMIT];
    size_t size;
};

// Paths and symbols are the user's text, and must neither start a line nor steer a terminal.
static void add(struct line *line, const char *text) {
    for (; *text && line->size + 1 < sizeof line->text; text++)
        line->text[line->size++] = (char)(*text >= ' ' && *text <= '~' ? *text : '?');
}

// The time of day in UTC: a handler cannot look up time zones.
static void add_heading(struct line *line) {
    nanos now = clock_wall(), seconds = now / SECOND;
    const struct {
        struct digits number;
        const char *after;
    } parts[] = {{padded(seconds / 3600 % 24, 2), ":"},
                 {padded(seconds / 60 % 60, 2), ":"},
                 {padded(seconds % 60, 2), "."},
                 {padded(now % SECOND / MILLISECOND, 3), "Z pid "},
                 {padded(getpid(), 1), " "}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        add(line, parts[i].number.text);
        add(line, parts[i].after);
    }
    add(line, state.role);
    add(line, state.job_id[0] ? " of job " : "");
    add(line, state.job_id);
    add(line, ": ");
}

// Writing past `ulimit -f` would raise SIGXFSZ in a rank.
static bool has_room(int file) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           (rlim_t)lseek(file, 0, SEEK_END) < limit.rlim_cur / 2;
}

void log_pieces(const char *first, ...) {
    if (!state.path[0])
        return;
    int saved = errno;
    struct line line = {.size = 0};
    add_heading(&line);
    va_list pieces;
    va_start(pieces, first);
    for (const char *piece = first; piece; piece = va_arg(pieces, const char *))
        add(&line, piece);
    va_end(pieces);
    line.text[line.size++] = '\n';
    int file = open_log();
    if (file >= 0 && has_room(file))
        TEMP_FAILURE_RETRY(write(file, line.text, line.size));
    if (file >= 0)
        close(file);
    errno = saved;
}

void log_line(const char *format, ...) {
    if (!state.path[0])
        return;
    char text[LINE_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    log_pieces(text, NULL);
}
