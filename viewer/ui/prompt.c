#include "viewer/ui/prompt.h"

#include <string.h>

static void erase_character(char *text) {
    size_t length = strlen(text);
    while (length && (text[--length] & 0xc0) == 0x80)
        continue;
    text[length] = '\0';
}

static void erase_word(char *text) {
    size_t length = strlen(text);
    while (length && strchr(" ,", text[length - 1]))
        length--;
    while (length && !strchr(" ,", text[length - 1]))
        length--;
    text[length] = '\0';
}

static void edit(struct short_string *answer, const char *key) {
    const char *typed = strcmp(key, "Space") == 0 ? " " : key;
    if (strcmp(key, "Erase") == 0)
        erase_character(answer->text);
    else if (strcmp(key, "Ctrl-W") == 0)
        erase_word(answer->text);
    else if (strcmp(key, "Ctrl-U") == 0)
        answer->text[0] = '\0';
    else if (strlen(typed) == 1 && strlen(answer->text) + 1 < sizeof answer->text)
        *answer = short_format("%s%s", answer->text, typed);
}

void prompt_edit(struct viewer *viewer, const char *key) {
    struct prompt *prompt = &viewer->prompt;
    const struct prompt_kind *kind = prompt->kind;
    if (strcmp(key, "Enter") == 0) {
        prompt->kind = NULL;
        kind->accept(viewer, prompt->answer.text);
    } else if (text_among(key, "Esc Ctrl-C Ctrl-G") ||
               (!prompt->answer.text[0] && strcmp(key, "Erase") == 0)) {
        prompt->kind = NULL;
        if (kind->cancel)
            kind->cancel(viewer);
    } else {
        edit(&prompt->answer, key);
        if (kind->change)
            kind->change(viewer, prompt->answer.text);
    }
}
