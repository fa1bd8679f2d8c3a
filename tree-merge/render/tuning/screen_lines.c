#include "tree-merge/render/tuning/screen_lines.h"

#include "common/memory.h"

enum { WIDTH = 100 };
#define CUT " ..."
#define INDENT "  "

// Up to the last comma that fits, unless that wastes much; else a space, or else a character.
static size_t fitting_length(const char *text, size_t width) {
    const char *space = memrchr(text, ' ', width + 1), *comma = memrchr(text, ',', width);
    if (comma && comma[1] == ' ' && comma > text + width / 2)
        return comma + 1 - text;
    if (space && space > text + width / 2)
        return space - text;
    while (width > 1 && (text[width] & 0xc0) == 0x80)
        width--;
    return width;
}

size_t screen_lines_add(struct buffer *out, const struct buffer *text, size_t limit) {
    size_t lines = 0;
    const char *indent = "";
    for (const char *rest = text->data; rest && *rest && lines < limit; lines++) {
        size_t length = strcspn(rest, "\n"), width = WIDTH - strlen(indent);
        bool is_cut = lines + 1 == limit && (length > width || (rest[length] && rest[length + 1]));
        width -= is_cut ? strlen(CUT) : 0;
        length = length > width ? fitting_length(rest, width) : length;
        buffer_format(out, "%s%.*s%s\n", indent, (int)length, rest, is_cut ? CUT : "");
        rest += length;
        indent = *rest == '\n' ? "" : INDENT;
        rest += *rest == '\n' || *rest == ' ';
    }
    return lines;
}

size_t screen_lines_count(const struct buffer *text) {
    AUTO(buffer_release) struct buffer unused = {0};
    return screen_lines_add(&unused, text, SIZE_MAX);
}

size_t screen_lines_keep(struct buffer *out, const struct buffer *text, size_t limit) {
    size_t lines = 0, size = 0;
    while (size < text->size && lines < limit)
        lines += text->data[size++] == '\n';
    buffer_append(out, text->data, size);
    return lines;
}
