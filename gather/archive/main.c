// atp-trace: makes an OTF2 archive of the events that a traced job's hosts have written.
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "gather/archive/host_files.h"
#include "gather/archive/losses.h"
#include "gather/archive/otf2_archive.h"

static const char usage[] =
    "Usage: atp-trace FOLDER\n"
    "Makes the OTF2 archive of a job that ran under atp-run --trace, if the job ended before ATP\n"
    "could. FOLDER is its report or, if it has none, its atp-trace.* in the output directory.\n\n"
    "  --help, --version\n\n"
    "See atp-trace(1).";

// The anchor comes last, so whoever sees it finds the rest.
static const char *const archive_parts[] = {"traces", "traces.def", "traces.otf2"};

static void remove_archive(const char *folder) {
    for (size_t i = COUNT_OF(archive_parts); i-- > 0;) {
        AUTO_FREE char *path = text_format("%s/%s", folder, archive_parts[i]);
        if (unlink(path) != 0)
            directory_remove(path);
    }
}

static bool move_archive(const char *from, const char *to, struct error *error) {
    remove_archive(to);
    for (size_t i = 0; i < COUNT_OF(archive_parts); i++) {
        AUTO_FREE char *old = text_format("%s/%s", from, archive_parts[i]);
        AUTO_FREE char *new = text_format("%s/%s", to, archive_parts[i]);
        if (rename(old, new) != 0)
            return error_system(error, "cannot make %s", new);
    }
    return true;
}

static bool write_archive(struct job_trace *trace, const char *folder, struct error *error) {
    AUTO_FREE char *draft = text_format("%s/.draft", folder);
    remove_archive(draft);
#if HAVE_OTF2
    bool is_written = otf2_write(trace, draft, error);
#else
    bool is_written = error_set(error, "this ATP was built without the OTF2 library");
#endif
    is_written = is_written && move_archive(draft, folder, error);
    remove_archive(draft);
    rmdir(draft);
    return is_written;
}

// The job may be gone by now, and then this is the only place where the user reads it.
static void add_to_summary(const char *folder, const struct buffer *text) {
    AUTO_FREE char *path = text_format("%s/../report.txt", folder);
    AUTO_CLOSE int summary =
        text_ends(folder, "/trace") ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (summary >= 0 && file_write_all(summary, "\n", 1))
        file_write_all(summary, text->data, text->size);
}

static bool make_archive(const char *folder, uint32_t after, struct buffer *text,
                         struct error *error) {
    AUTO(trace_release) struct job_trace trace = {0};
    AUTO_FREE char *anchor = text_format("%s/traces.otf2", folder);
    AUTO_FREE char *safe_anchor = text_escape(anchor, "");
    if (!host_files_are_unused(folder) && access(anchor, F_OK) == 0) {
        host_files_remove(folder);
        buffer_format(text, "The trace is made already: %s\n", safe_anchor);
        return true;
    }
    if (!host_files_read(&trace, folder, after, error))
        return false;
    trace_finish(&trace);
    if (!write_archive(&trace, folder, error))
        return false;
    if (!losses_may_be_mended(&trace))
        host_files_remove(folder);
    losses_describe(&trace, safe_anchor, text);
    add_to_summary(folder, text);
    return true;
}

// One that the job has started may still be at work.
static int await_turn(const char *folder) {
    AUTO_FREE char *path = text_format("%s/.lock", folder);
    int lock = host_files_are_unused(folder) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (lock >= 0)
        flock(lock, LOCK_EX);
    return lock;
}

// It runs beside ranks that wait for it, under the same limit on memory.
static void keep_within(uint64_t memory) {
    setrlimit(RLIMIT_DATA, &(struct rlimit){MAX(memory, 1), MAX(memory, 1)}); // 0 is special
    AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0)
        file_write_all(score, "1000", strlen("1000"));
}

static int run(const char *given, uint32_t after) {
    AUTO_FREE char *inner = text_format("%s/trace", given);
    AUTO_FREE char *folder = realpath(access(inner, F_OK) == 0 ? inner : given, NULL);
    if (!folder)
        return error_print(EXIT_FAILURE, "cannot open %s: %s", given, strerror(errno));
    __attribute__((unused)) AUTO_CLOSE int lock = await_turn(folder);
    AUTO(buffer_release) struct buffer text = {0};
    struct error error;
    if (!make_archive(folder, after, &text, &error))
        return error_print(EXIT_FAILURE, "%s", error.text);
    fputs(text.data, stdout);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    // The first two are for the agent: the request whose events must have been written, and the
    // bytes of memory that the job can spare.
    static const struct option options[] = {{"after", required_argument, NULL, 'a'},
                                            {"memory", required_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'V'},
                                            {0}};
    uint64_t after = 0, memory;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'h' || option == 'V')
            return puts(option == 'h' ? usage : "atp-trace " ATP_VERSION) < 0;
        if (option == 'm' && text_number(optarg, UINT64_MAX, &memory))
            keep_within(memory);
        else if (option != 'a' || !text_number(optarg, UINT32_MAX, &after))
            return error_print(EXIT_USAGE, "see atp-trace --help");
    }
    if (optind != argc - 1)
        return error_print(EXIT_USAGE, "name one folder; see atp-trace --help");
    umask(077);
    signal(SIGXFSZ, SIG_IGN);
    return run(argv[optind], after);
}
