#include "common/settings.h"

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
        struct phrase name = phrase_format("%.*s", length, text);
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
    {"ATP_ENABLED", "enabled", "0|1", "0 makes the library inert", parse_switch, FIELD(enabled)},
    {"ATP_OUTPUT_DIR", "output-dir", "DIR", "parent of the report directories (.)", parse_text,
     FIELD(output_dir)},
    {"ATP_STATE_DIR", "state-dir", "DIR", "where running jobs are listed (~/.local/state/atp)",
     parse_text, FIELD(state_dir)},
    {"ATP_MAX_ANALYSIS_TIME", "max-analysis-time", "TIME",
     "longest delay added to a job's death (30s)", parse_analysis_time, FIELD(max_analysis_time)},
    {"ATP_IGNORE", "ignore", "LIST", "triggers to stay silent on, such as abort,exit",
     parse_triggers, FIELD(ignored)},
    {"ATP_FANOUT", "fanout", "N", "hosts that one agent collects from (32)", parse_fanout,
     FIELD(fanout)},
    {0},
};

bool settings_read(struct settings *settings, struct error *error) {
    *settings = (struct settings){.max_analysis_time = 30 * SECOND, .fanout = 32};
    bool valid = true;
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        const char *text = getenv(setting->variable);
        struct error cause;
        if (text && *text && !setting->parse(text, (char *)settings + setting->offset, &cause) &&
            valid)
            valid = error_set(error, "%s: %s", setting->variable, cause.text);
    }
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
