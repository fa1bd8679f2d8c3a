// atp-check: what atp-run --check becomes.
//   atp-check ATP_RUN LIBRARY LAUNCHER [ARG...]
#include <gnu/libc-version.h>
#include <signal.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/check/findings.h"

enum { ATP_RUN = 1, LIBRARY, LAUNCHER };
enum { EXIT_OWN_FAILURE = 125, SIGNALLED_STATUS = 128, QUOTED_LINES = 20, QUOTED_WIDTH = 300 };

static void write_heading(const struct site *site, struct buffer *text) {
    struct utsname system;
    uname(&system);
    buffer_format(text, "ATP " ATP_VERSION " (%s) on %s: %s %s %s, glibc %s\n", site->atp_run,
                  proc_host_name(), system.sysname, system.release, system.machine,
                  gnu_get_libc_version());
    buffer_add(text, "Checking:");
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        const char *value = getenv(setting->variable);
        AUTO_FREE char *quoted = value ? text_quote(value) : NULL;
        if (quoted)
            buffer_format(text, " %s=%s", setting->variable, quoted);
    }
    for (char *const *word = site->launcher; *word; word++) {
        AUTO_FREE char *quoted = text_quote(*word);
        buffer_format(text, " %s", quoted);
    }
    buffer_add(text, "\n\n");
}

// The folder that a summary points to is gone by now.
static bool is_worth_quoting(const char *line) {
    return *line && !strstr(line, OBSERVATION_MARK) && !strstr(line, "Explore it with:");
}

static void quote_output(const char *job, const struct trial *trial, struct buffer *text) {
    AUTO_FREE char *output = text_copy(trial->output ? trial->output : "");
    int count = 0;
    for (char *rest = output, *line; (line = strsep(&rest, "\r\n"));) {
        if (!is_worth_quoting(line))
            continue;
        if (!count++)
            buffer_format(text, "\nThe %s job printed:\n", job);
        if (count <= QUOTED_LINES)
            buffer_format(text, "  | %.*s\n", QUOTED_WIDTH, line);
    }
    if (count > QUOTED_LINES)
        buffer_format(text, "  and %d more lines\n", count - QUOTED_LINES);
}

static bool write_conclusion(const struct site *site, struct buffer *text) {
    bool crash = findings_report_is_whole(site, &site->crash);
    bool hang = findings_report_is_whole(site, &site->hang);
    if (crash && hang) {
        buffer_add(text, "\nA crash and a hang would be reported in full.\n");
        return true;
    }
    quote_output(JOB_HEALTHY, &site->healthy, text);
    if (!crash)
        quote_output(JOB_CRASH, &site->crash, text);
    if (!hang)
        quote_output(JOB_HANG, &site->hang, text);
    buffer_format(text,
                  "\nThis does not show that %s would be reported in full.\n"
                  "See \"No report came\" in man atp. For a bug report, add --log=DIR,\n"
                  "and send this output with the files in DIR.\n",
                  crash  ? "a hang"
                  : hang ? "a crash"
                         : "a crash or a hang");
    return false;
}

// It holds the words of launchers and ranks.
static void print_and_clear(struct buffer *text) {
    AUTO_FREE char *raw = buffer_take(text);
    AUTO_FREE char *safe = text_escape(raw, "\n\t");
    fputs(safe, stdout);
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc <= LAUNCHER)
        return error_print(EXIT_USAGE, "this program is run by atp-run --check");
    AUTO_FREE char *library =
        strchr(argv[LIBRARY], '/') ? path_absolute(argv[LIBRARY]) : text_copy(argv[LIBRARY]);
    AUTO(site_release)
    struct site site = {argv[ATP_RUN], library, .launcher = argv + LAUNCHER};
    struct error error;
    if (!settings_read(&site.settings, &error))
        return error_print(EXIT_OWN_FAILURE, "%s", error.text);
    if (text_order(getenv("ATP_ENABLED"), "") > 0 && !site.settings.enabled)
        return error_print(EXIT_FAILURE, "ATP_ENABLED turns ATP off, so nothing would be reported");
    signal(SIGCHLD, SIG_DFL); // if it is ignored, the launcher's status is lost
    struct buffer text = {0};
    write_heading(&site, &text);
    print_and_clear(&text);
    site_try(&site);
    if (trials_interruption())
        return error_print(SIGNALLED_STATUS + trials_interruption(), "interrupted");
    findings_write(&site, &text);
    bool is_whole = write_conclusion(&site, &text);
    print_and_clear(&text);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
