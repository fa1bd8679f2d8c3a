#include "common/settings.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "common/duration.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/trigger.h"

static bool parse_switch(const char *text, void *field, struct error *error) {
    if (!text_among(text, "0 1"))
        return error_set(error, "'%s' is neither 0 nor 1", text);
    *(bool *)field = text[0] == '1';
    return true;
}

static bool parse_text(const char *text, void *field, struct error *error) {
    *(const char **)field = text;
    return true;
}

static bool parse_analysis_time(const char *text, void *field, struct error *error) {
    nanos time;
    if (!duration_parse(text, SECOND, &time, error))
        return false;
    if (time < SECOND)
        return error_set(error, "'%s' is less than the minimum of 1s", text);
    *(nanos *)field = time;
    return true;
}

static bool parse_minutes(const char *text, void *field, struct error *error) {
    return duration_parse(text, 60 * SECOND, field, error);
}

static bool parse_timeout(const char *text, void *field, struct error *error) {
    if (!text_among(text, "0 off auto"))
        return parse_analysis_time(text, field, error);
    *(nanos *)field = strcmp(text, "auto") == 0 ? HANG_TIMEOUT_AUTO : 0;
    return true;
}

static bool parse_action(const char *text, void *field, struct error *error) {
    static const char *const names[] = {
        [HANG_ABORT] = "abort", [HANG_CONTINUE] = "continue", [HANG_HOLD] = "hold"};
    for (enum hang_action action = 0; action < COUNT_OF(names); action++)
        if (strcmp(text, names[action]) == 0) {
            *(enum hang_action *)field = action;
            return true;
        }
    return error_set(error, "'%s' is not one of abort, continue, hold", text);
}

static bool parse_sigterm(const char *text, void *field, struct error *error) {
    bool ignore = false;
    if (!parse_switch(text, &ignore, error))
        return false;
    *(enum on_sigterm *)field = ignore ? SIGTERM_NEVER : SIGTERM_ALWAYS;
    return true;
}

static bool parse_count(const char *text, void *field, struct error *error) {
    uint64_t number;
    if (!text_number(text, 1000000, &number))
        return error_set(error, "'%s' is not a number from 0 to 1000000", text);
    *(unsigned *)field = number;
    return true;
}

static bool parse_size(const char *text, void *field, struct error *error) {
    static const char units[] = "KMGT";
    int digits = (int)strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(units, toupper((unsigned char)text[digits])) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    const char *rest = text + digits + (unit != NULL);
    uint64_t number;
    if ((*rest && !(unit && text_among(rest, "B iB"))) ||
        !text_number(short_format("%.*s", digits, text).text, INT64_MAX >> shift, &number))
        return error_set(error, "'%s' is not a size such as 500M or 20G", text);
    *(uint64_t *)field = number << shift;
    return true;
}

static bool parse_fanout(const char *text, void *field, struct error *error) {
    uint64_t number;
    if (!text_number(text, 1024, &number) || number < 2)
        return error_set(error, "'%s' is not a number from 2 to 1024", text);
    *(unsigned *)field = number;
    return true;
}

static bool parse_triggers(const char *text, void *field, struct error *error) {
    unsigned triggers = 0;
    while (*(text += strspn(text, ", "))) {
        int length = (int)strcspn(text, ", ");
        struct short_string name = short_format("%.*s", length, text);
        enum trigger trigger;
        if (trigger_parse(name.text, &trigger) && trigger <= TRIGGER_TIMEOUT)
            triggers |= 1U << trigger;
        else if (strcmp(name.text, "none") != 0)
            return error_set(error,
                             "'%s' is not one of crash, abort, exit, killed, terminated, timeout",
                             name.text);
        text += length;
    }
    *(unsigned *)field = triggers;
    return true;
}

#define FIELD(name) offsetof(struct settings, name)

const struct setting setting_table[] = {
    {"ATP_ENABLED", "enabled", "0|1", "0 turns ATP off", parse_switch, FIELD(enabled)},
    {"ATP_OUTPUT_DIR", "output-dir", "DIR", "where reports are saved (the working directory)",
     parse_text, FIELD(output_dir)},
    {"ATP_STATE_DIR", "state-dir", "DIR",
     "where ATP keeps track of running jobs (~/.local/state/atp)", parse_text, FIELD(state_dir)},
    {"ATP_MAX_ANALYSIS_TIME", "max-analysis-time", "TIME",
     "how long ATP may delay the end of a failed job (30s)", parse_analysis_time,
     FIELD(max_analysis_time)},
    {"ATP_IGNORE", "ignore", "LIST", "failures not to report, such as abort,exit", parse_triggers,
     FIELD(ignored)},
    {"ATP_IGNORE_SIGTERM", "ignore-sigterm", "0|1",
     "0 reports every SIGTERM, 1 none (only if the job had stalled)", parse_sigterm,
     FIELD(on_sigterm)},
    {"ATP_REPORT_STATUS", "report-status", NULL, "also report a non-zero status after MPI_Finalize",
     parse_switch, FIELD(report_status)},
    {"ATP_HANG_TIMEOUT", "hang-timeout", "TIME|auto",
     "report after this long without progress, or a deadlock (off)", parse_timeout,
     FIELD(hang_timeout)},
    {"ATP_HANG_ACTION", "hang-action", "ACTION",
     "after reporting a hang: abort, continue or hold (abort)", parse_action, FIELD(hang_action)},
    {"ATP_HOLD_TIME", "hold-time", "TIME",
     "keep a failed job alive for a debugger, such as 10m (0)", parse_minutes, FIELD(hold_time)},
    {"ATP_HOLD_AT_START", "hold-at-start", NULL, "hold every rank before main, for a debugger",
     parse_switch, FIELD(hold_at_start)},
    {"ATP_MAX_CORES", "max-cores", "N", "write at most this many core files per job (20)",
     parse_count, FIELD(max_cores)},
    {"ATP_MAX_CORE_SIZE", "max-core-size", "SIZE",
     "limit on the total size of the core files (16G)", parse_size, FIELD(max_core_size)},
    {"ATP_CORE_FILE_DIRECTORY", "core-file-directory", "DIR",
     "where core files go (the report's directory)", parse_text, FIELD(core_dir)},
    {"ATP_PROFILE", "profile", NULL, "profile the whole run, and report at its end", parse_switch,
     FIELD(profile)},
    {"ATP_COUNTERS", "counters", "LIST", "profile, and count events such as cycles,instructions",
     parse_text, FIELD(counters)},
    {"ATP_TRACE", "trace", NULL, "also record every MPI call in time, as OTF2", parse_switch,
     FIELD(trace)},
    {"ATP_MAX_TRACE_SIZE", "max-trace-size", "SIZE", "limit on the events of all ranks (1G)",
     parse_size, FIELD(max_trace_size)},
    {"ATP_RECORD", "record", "0|1", "0 turns off the recording of MPI calls", parse_switch,
     FIELD(record)},
    {"ATP_VALUES", "values", "0|1", "0 keeps the values of variables out of reports", parse_switch,
     FIELD(values)},
    {"ATP_LOG", "log", "DIR", "log what ATP does, in one file per host (off)", parse_text,
     FIELD(log_dir)},
    {"ATP_RSH", "rsh", "COMMAND", "remote shell for atp-dump and atp-gdb (ssh)", parse_text,
     FIELD(rsh)},
    {"ATP_JOB_KEY", "job-key", "TEXT",
     "a unique name for this run, if ATP does not know the launcher", parse_text, FIELD(job_key)},
    {"ATP_FANOUT", "fanout", "N", "how many hosts send their stacks to one host (32)", parse_fanout,
     FIELD(fanout)},
    {0},
};

bool settings_read(struct settings *settings, struct error *error) {
    *settings = (struct settings){.max_analysis_time = 30 * SECOND,
                                  .record = true,
                                  .values = true,
                                  .max_cores = 20,
                                  .max_core_size = 16ULL << 30,
                                  .max_trace_size = 1ULL << 30,
                                  .fanout = 32};
    bool valid = true;
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        const char *text = getenv(setting->variable);
        struct error cause;
        if (text && *text && !setting->parse(text, (char *)settings + setting->offset, &cause) &&
            valid)
            valid = error_set(error, "%s: %s", setting->variable, cause.text);
    }
    settings->profile |= settings->trace || settings->counters;
    return valid;
}

char *settings_state_dir(const struct settings *settings) {
    const char *base = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (settings->state_dir)
        return path_absolute(settings->state_dir);
    if (base && base[0] == '/')
        return text_format("%s/atp", base);
    if (home && home[0] == '/')
        return text_format("%s/.local/state/atp", home);
    return text_format("/tmp/atp-%u", getuid());
}

char *settings_output_dir(const struct settings *settings) {
    return path_absolute(settings->output_dir ? settings->output_dir : ".");
}
