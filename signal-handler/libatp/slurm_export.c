#include "signal-handler/libatp/slurm_export.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "signal-handler/libatp/link/warning.h"
#include "signal-handler/libatp/state.h"

#define OPTION "--export"
#define DIRECTIVE "#SBATCH"
// The options of srun and sbatch that do not take the next word as their value.
#define LONG_FLAGS \
    "--async --bcast --compress --consolidate-segments --contiguous --debugger-test " \
    "--disable-status --exact --exclusive --external-launcher --get-user-env --hold --ignore-pbs " \
    "--immediate --interactive --kill-on-bad-exit --label --multi-prog --nice --no-allocate " \
    "--no-kill --no-requeue --oom-kill-step --overcommit --overlap --oversubscribe --parsable " \
    "--preserve-env --propagate --pty --quiet --quit-on-interrupt --reboot --requeue " \
    "--resv-ports --send-libs --spread-job --spread-segments --stepmgr --test-only --unbuffered " \
    "--use-min-nodes --verbose --wait-for-children --whole"

enum { SCRIPT_BYTE_LIMIT = 4 << 20 };

static const struct command {
    const char *name;
    const char *variables[2];   // that stand for the option; the first that is set counts
    const char *valued_letters; // the short options that need a value
    const char *own_flags;      // besides LONG_FLAGS
    bool reads_directives;
} commands[] = {
    {"srun", {"SRUN_EXPORT_ENV", "SLURM_EXPORT_ENV"}, "ABCDFGJLMNSTWbcdeimnopqrtwx", "", false},
    {"sbatch", {"SBATCH_EXPORT"}, "ABCDFGJLMNSabcdeimnopqtwx", "--wait", true},
};

static char *unquoted(char *word) {
    size_t length = strlen(word);
    if (length < 2 || !strchr("\"'", *word) || word[length - 1] != *word)
        return word;
    word[length - 1] = '\0';
    return word + 1;
}

// A list is like "A,B=1,'C=2,3'". Returns its next item without quotes around it, or NULL.
static char *next_item(char **rest) {
    char *item = *rest, *end = item, quote = '\0';
    if (!*item)
        return NULL;
    for (; *end && (quote || *end != ','); end++)
        if (quote ? *end == quote : *end == '"' || *end == '\'')
            quote = (char)(quote ? '\0' : *end);
    *rest = *end ? end + 1 : end;
    *end = '\0';
    return unquoted(item);
}

static bool has_item(const char *list, const char *wanted) {
    AUTO_FREE char *copy = text_copy(list);
    for (char *rest = copy, *item; (item = next_item(&rest));)
        if (strcasecmp(item, wanted) == 0)
            return true;
    return false;
}

// What the list gives a variable, or "". The caller frees it.
static char *exported_value(const char *list, const char *variable) {
    AUTO_FREE char *copy = text_copy(list);
    const char *value = "";
    size_t length = strlen(variable);
    for (char *rest = copy, *item; (item = next_item(&rest));)
        if (strcmp(item, variable) == 0 && getenv(variable))
            value = getenv(variable);
        else if (text_starts(item, variable) && item[length] == '=')
            value = item + length + 1;
    return text_copy(value);
}

// Only ATP's part of such a variable is added: the user has withheld the rest. The last of a
// variable's items counts.
static void add_part(struct buffer *out, const char *list, const char *variable, const char *part) {
    AUTO_FREE char *own = exported_value(list, variable);
    if (strstr(own, part))
        return;
    AUTO_FREE char *item = text_format("%s=%s%s%s", variable, part, *own ? ":" : "", own);
    buffer_format(out, strchr(item, ',') ? ",\"%s\"" : ",%s", item);
}

static void add_setting(struct buffer *out, const char *list, const char *variable) {
    AUTO_FREE char *own = exported_value(list, variable);
    if (getenv(variable) && !*own)
        buffer_format(out, ",%s", variable);
}

static void add_atp(struct buffer *out, const char *list, const char *library) {
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        add_setting(out, list, setting->variable);
    add_setting(out, list, LAUNCH_VARIABLE);
    add_setting(out, list, SRUN_VARIABLE);
    bool is_found_by_search = strchr(library, ' '); // LD_PRELOAD splits at spaces
    if (is_found_by_search) {
        AUTO_FREE char *directory =
            text_format("%.*s", (int)(text_basename(library) - library - 1), library);
        add_part(out, list, "LD_LIBRARY_PATH", directory);
    }
    add_part(out, list, "LD_PRELOAD", is_found_by_search ? text_basename(library) : library);
    add_part(out, list, "ASAN_OPTIONS", ASAN_ALLOWS_PRELOAD);
}

static const char *obstacle_in(const char *list, const char *library) {
    if (strpbrk(library, "\"'"))
        return "ATP's path has a quote in it";
    bool is_alone = !strchr(list, ',');
    if (has_item(list, "NIL") || (has_item(list, "NONE") && !is_alone))
        return "nothing can be added to this list";
    return NULL;
}

// The list with ATP's variables, which is never freed; or NULL if it is to stay as it is.
static char *extended(const char *list) {
    Dl_info self;
    if (!list || has_item(list, "ALL") || !dladdr(&rank, &self))
        return NULL;
    const char *obstacle = obstacle_in(list, self.dli_fname);
    if (obstacle) {
        warn("ATP: " OPTION "=", list, " withholds ATP from the job, and ", obstacle,
             ". Put atp-run directly before your program.", NULL);
        return NULL;
    }
    AUTO(buffer_release) struct buffer added = {0};
    add_atp(&added, list, self.dli_fname);
    if (!added.size)
        return NULL;
    log_line("adding to Slurm's " OPTION ": %s", added.data + 1);
    bool is_empty = !*list || has_item(list, "NONE");
    return is_empty ? text_copy(added.data + 1) : text_format("%s%s", list, added.data);
}

static bool takes_next_word(const struct command *command, const char *option) {
    if (text_starts(option, "--"))
        return option[2] && !strchr(option, '=') && !text_among(option, LONG_FLAGS) &&
               !text_among(option, command->own_flags);
    const char *letter = strpbrk(option, command->valued_letters);
    return letter && !letter[1] && !strpbrk(option, "IKk"); // those take the rest of the word
}

// Returns whether the word is the option.
static bool extend_option(char **word) {
    bool is_joined = text_starts(*word, OPTION "=");
    if (!is_joined && strcmp(*word, OPTION) != 0)
        return false;
    char *list = extended(is_joined ? *word + sizeof OPTION : word[1]);
    if (list && is_joined) {
        *word = text_format(OPTION "=%s", list);
        free(list);
    } else if (list) {
        word[1] = list;
    }
    return true;
}

// Returns the first word after the options: the program, the script, a colon or the end.
static char **extend_options(const struct command *command, char **words, bool *has_option) {
    while (*words && **words == '-') {
        *has_option |= extend_option(words);
        words += words[1] && takes_next_word(command, *words) ? 2 : 1;
    }
    return words;
}

// The value of the option in a line such as "#SBATCH -N2 --export=NONE # why", or NULL.
static char *list_in_directive(char *line) {
    char *found = NULL, *rest;
    for (char *word = strtok_r(line + strlen(DIRECTIVE), " \t\n", &rest); word && *word != '#';
         word = strtok_r(NULL, " \t\n", &rest))
        if (text_starts(word, OPTION "="))
            found = word + sizeof OPTION;
        else if (strcmp(word, OPTION) == 0)
            found = strtok_r(NULL, " \t\n", &rest);
    return found;
}

// Directives end at the script's first command. The caller frees the result, which may be NULL.
static char *list_in_script(const char *path) {
    AUTO(buffer_release) struct buffer text = {0};
    struct stat status; // reading a pipe would take the script away from sbatch
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !file_read(path, SCRIPT_BYTE_LIMIT, &text, NULL))
        return NULL;
    const char *list = NULL;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        char first = line[strspn(line, " \t")];
        if (first && first != '#')
            break;
        const char *found = text_starts(line, DIRECTIVE) ? list_in_directive(line) : NULL;
        list = found ? found : list;
    }
    return list ? text_copy(list) : NULL;
}

// The variable comes before a directive, and does not reach the job.
static void extend_directive(const struct command *command, const char *script) {
    AUTO_FREE char *word = list_in_script(script);
    const char *list = word ? unquoted(word) : NULL;
    if (list && strpbrk(list, "\"'\\")) {
        if (text_starts(list + strspn(list, "\"'"), "ALL,"))
            return;
        warn("ATP: the " OPTION " in ", script,
             " may withhold ATP from the job. Put atp-run before the launcher in that script.",
             NULL);
        return;
    }
    AUTO_FREE char *longer = extended(list);
    if (longer)
        setenv(command->variables[0], longer, true);
}

// Returns whether one is set.
static bool extend_variable(const struct command *command) {
    for (size_t i = 0; i < COUNT_OF(command->variables) && command->variables[i]; i++) {
        const char *list = getenv(command->variables[i]);
        AUTO_FREE char *longer = extended(list);
        if (longer)
            setenv(command->variables[i], longer, true);
        if (list)
            return true;
    }
    return false;
}

static char **after_colon(char **words) {
    while (*words && strcmp(*words, ":") != 0)
        words++;
    return *words ? words + 1 : NULL;
}

// Colons part the components of a heterogeneous job, each of which has its own options.
static void extend_all(const struct command *command, char **words) {
    bool all_have_option = true;
    const char *script = NULL;
    while (words && !script) {
        bool has_option = false;
        words = extend_options(command, words, &has_option);
        all_have_option &= has_option;
        if (command->reads_directives && *words && strcmp(*words, ":") != 0)
            script = *words;
        words = after_colon(words);
    }
    if (!all_have_option && !extend_variable(command) && script)
        extend_directive(command, script);
}

void slurm_export_include_atp(const char *program, char **arguments) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(program, commands[i].name) == 0 && arguments[0])
            extend_all(&commands[i], arguments + 1);
}
