#include "viewer/model/source_files.h"

#include <string.h>
#include <sys/stat.h>

#include "common/files.h"

static ARRAY(const char *) directories;
static struct source_file recent[8];
static size_t oldest;

void source_files_add_directory(const char *directory) {
    *ARRAY_ADD(directories) = directory;
}

// Reading a pipe or a device might never end.
static bool is_plain_file(const char *path, struct stat *status) {
    return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

static char *locate(const char *recorded, struct stat *status) {
    ARRAY_EACH (directory, directories)
        for (const char *tail = recorded; *tail; tail = strchrnul(tail + 1, '/')) {
            AUTO_FREE char *path = text_format("%s/%s", *directory, tail + (*tail == '/'));
            if (is_plain_file(path, status))
                return TAKE(path);
        }
    return is_plain_file(recorded, status) ? text_copy(recorded) : NULL;
}

static void read_source(struct source_file *source) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct stat status;
    struct error error;
    AUTO_FREE char *path = locate(source->recorded, &status);
    if (!path) {
        source->problem =
            text_format("cannot find %s; say where it is with --source-dir", source->recorded);
        return;
    }
    if (!file_read(path, SOURCE_BYTE_LIMIT, &source->text, &error)) {
        source->problem = text_copy(error.text);
        return;
    }
    const char *text = source->text.data;
    source->modified = status.st_mtime;
    size_t at = text_starts(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    while (at < source->text.size) {
        const char *end = memchr(text + at, '\n', source->text.size - at);
        *ARRAY_ADD(source->lines) = at;
        at = end ? (size_t)(end + 1 - text) : source->text.size;
    }
}

static void source_release(struct source_file *source) {
    free(source->problem);
    free(source->lines.items);
    buffer_release(&source->text);
    *source = (struct source_file){0};
}

const struct source_file *source_files_find(const char *recorded) {
    for (size_t i = 0; i < COUNT_OF(recent); i++)
        if (recent[i].recorded == recorded)
            return &recent[i];
    struct source_file *source = &recent[oldest++ % COUNT_OF(recent)];
    source_release(source);
    source->recorded = recorded;
    read_source(source);
    return source;
}

void source_files_forget(void) {
    for (size_t i = 0; i < COUNT_OF(recent); i++)
        source_release(&recent[i]);
}

char *source_file_line(const struct source_file *source, size_t number) {
    enum { TAB = 8, LONGEST_LINE = 2000 };
    AUTO(buffer_release) struct buffer line = {0};
    size_t column = 0;
    buffer_add(&line, "");
    for (const char *at = source->text.data + source->lines.items[number - 1];
         *at && *at != '\n' && !text_starts(at, "\r\n") && line.size < LONGEST_LINE; at++) {
        size_t width = *at == '\t' ? TAB - column % TAB : (*at & 0xc0) != 0x80;
        if (*at == '\t')
            buffer_format(&line, "%*s", (int)width, "");
        else
            buffer_append(&line, at, 1);
        column += width;
    }
    return text_escape(line.data, "");
}
