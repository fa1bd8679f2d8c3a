#include "debugger-glue/client/line_editor.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/terminfo.h"
#include "common/text.h"

enum { HISTORY_SIZE = 1000, MOST_LISTED = 40 };

struct line_editor {
    EditLine *line; // NULL without a terminal
    History *history;
    const char *prompt;
    bool abandoned; // Ctrl-C has ended the line
    completer *complete;
    void *context;
};

bool line_editor_is_interactive(void) {
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

static struct line_editor *editor_of(EditLine *line) {
    struct line_editor *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *give_prompt(EditLine *line) {
    return editor_of(line)->prompt;
}

static size_t common_length(const char *lines) {
    size_t length = strcspn(lines, "\n");
    for (const char *other = lines; (other = strchr(other, '\n')) && *++other;)
        while (strncmp(lines, other, length) != 0)
            length--;
    return length;
}

static void list_choices(const char *lines) {
    const char *end = lines;
    for (int count = 0; count < MOST_LISTED && strchr(end, '\n'); count++)
        end = strchr(end, '\n') + 1;
    printf("\n%.*s%s", (int)(end - lines), lines, *end ? "...\n" : "");
}

static unsigned char complete_line(EditLine *line, int key) {
    struct line_editor *editor = editor_of(line);
    const LineInfo *info = el_line(line);
    AUTO_FREE char *typed = memory_copy(info->buffer, info->cursor - info->buffer);
    el_set(line, EL_PREP_TERM, 0); // gdb may take long, so Ctrl-C must be a signal again
    AUTO_FREE char *found = editor->complete(typed, editor->context);
    el_set(line, EL_PREP_TERM, 1);
    AUTO_FREE char *choices = text_escape(found, "\n");
    size_t common = common_length(choices);
    if (!*choices || !text_starts(choices, typed) || common < strlen(typed))
        return CC_REFRESH_BEEP;
    bool unique = common + 1 == strlen(choices);
    if (common == strlen(typed) && !unique) {
        list_choices(choices);
        return CC_REDISPLAY;
    }
    AUTO_FREE char *rest = text_format("%.*s%s", (int)(common - strlen(typed)),
                                       choices + strlen(typed), unique ? " " : "");
    el_insertstr(line, rest);
    return CC_REFRESH;
}

static unsigned char abandon_line(EditLine *line, int key) {
    editor_of(line)->abandoned = true;
    return CC_NEWLINE;
}

// While a line is edited Ctrl-C is a key, since a signal is missed if it comes between two reads.
static void bind_keys(EditLine *line) {
    el_set(line, EL_SETTY, "-d", "-intr", NULL);
    el_set(line, EL_ADDFN, "abandon", "Start the line afresh", abandon_line);
    el_set(line, EL_ADDFN, "complete", "Complete the command", complete_line);
    el_set(line, EL_BIND, "^C", "abandon", NULL);
    el_set(line, EL_BIND, "^I", "complete", NULL);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
}

struct line_editor *line_editor_create(completer *complete, void *context) {
    struct line_editor *editor = NEW(struct line_editor, 1);
    *editor = (struct line_editor){.complete = complete, .context = context};
    setlocale(LC_CTYPE, "");
    terminfo_search_system();
    if (!line_editor_is_interactive() || !(editor->history = history_init()) ||
        !(editor->line = el_init("atp-gdb", stdin, stdout, stderr)))
        return editor;
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_SIZE);
    history(editor->history, &event, H_SETUNIQUE, 1);
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_EDITOR, "emacs");
    el_set(editor->line, EL_SIGNAL, 1); // restores the terminal when a signal ends or stops us
    el_set(editor->line, EL_PROMPT, give_prompt);
    el_set(editor->line, EL_HIST, history, editor->history);
    bind_keys(editor->line);
    el_source(editor->line, NULL);
    return editor;
}

void line_editor_destroy(struct line_editor **editor) {
    if (*editor && (*editor)->line)
        el_end((*editor)->line);
    if (*editor && (*editor)->history)
        history_end((*editor)->history);
    memory_release(editor);
}

static char *read_plain(void) {
    AUTO_FREE char *text = NULL;
    size_t room = 0;
    while (getline(&text, &room, stdin) < 0) {
        if (feof(stdin) || errno != EINTR)
            return NULL;
        clearerr(stdin);
    }
    return TAKE(text);
}

static const char *read_edited(struct line_editor *editor) {
    for (;;) {
        int count;
        editor->abandoned = false;
        el_set(editor->line, EL_PREP_TERM, 1); // before the prompt invites a key
        const char *text = el_gets(editor->line, &count);
        bool again = editor->abandoned || (count < 0 && errno == EINTR);
        if (!text || again)
            putchar('\n');
        if (!again)
            return text;
    }
}

char *line_editor_read(struct line_editor *editor, const char *prompt) {
    if (!editor->line)
        return read_plain();
    editor->prompt = prompt;
    const char *text = read_edited(editor);
    if (!text)
        return NULL;
    HistEvent event;
    if (text[strspn(text, " \t\n")])
        history(editor->history, &event, H_ENTER, text);
    return text_copy(text);
}
