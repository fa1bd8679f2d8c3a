#include "tree-merge/render/html_escape.h"

#include <string.h>

void html_text(struct buffer *out, const char *text) {
    while (text && *text) {
        size_t plain = strcspn(text, "&<>\"'");
        buffer_append(out, text, plain);
        text += plain;
        if (*text)
            buffer_format(out, "&#%d;", *text++);
    }
}

void html_element(struct buffer *out, const char *tag, const char *class, const char *text) {
    buffer_format(out, class ? "<%s class=\"%s\">" : "<%s>", tag, class);
    html_text(out, text);
    buffer_format(out, "</%s>", tag);
}
