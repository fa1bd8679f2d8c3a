#include "gather/values/statement.h"

#include <ctype.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/memory.h"

enum { FILE_LIMIT = 16 << 20, CONTINUED_LINES = 8 };

static const struct syntax {
    const char *extensions, *comment;
    const char *member; // between an object and its member, besides "->"
    char continues;     // ends a line that the next one continues
    bool folds_case;
} syntaxes[] = {
    {".f .for .ftn .f77 .f90 .f95 .f03 .f08 .F .FOR .F77 .F90 .F95 .F03 .F08", "!", "%", '&', true},
    {".py .pyx", "#", ".", '\\', false},
    {"*", "//", ".", '\\', false},
};

struct statement {
    const struct syntax *syntax;
    char names[]; // each is terminated, and an empty one ends them
};

static const struct syntax *syntax_of(const char *file_name) {
    const char *extension = strrchr(file_name, '.');
    const struct syntax *syntax = syntaxes;
    while (syntax < syntaxes + COUNT_OF(syntaxes) - 1 &&
           !(extension && text_among(extension, syntax->extensions)))
        syntax++;
    return syntax;
}

struct scan {
    const struct syntax *syntax;
    struct buffer names;
    struct short_string path; // of the name that was read last
    int open_brackets;
    char last; // of the line's characters, blanks and comments aside
};

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

static const char *skip_string(const char *text, const char *end, const struct syntax *syntax) {
    char quote = *text++;
    while (text < end && *text != quote)
        text += 1 + (*text == '\\' && !syntax->folds_case);
    return MIN(text + 1, end);
}

// A path is empty where it has passed something other than a name, as in cells[i].mass.
static const char *scan_word(struct scan *scan, const char *text, const char *separator) {
    const char *word = text;
    while (is_word_character(*text))
        text++;
    if (isdigit((unsigned char)*word) || (separator && !*scan->path.text)) {
        *scan->path.text = '\0';
        return text;
    }
    scan->path = short_format("%s%s%.*s", separator ? scan->path.text : "",
                              separator ? separator : "", (int)(text - word), word);
    buffer_append(&scan->names, scan->path.text, strlen(scan->path.text) + 1);
    return text;
}

static const char *scan_other(struct scan *scan, const char *text, const char *end) {
    *scan->path.text = '\0';
    if (*text == '"' || *text == '\'')
        return skip_string(text, end, scan->syntax);
    if (text_starts(text, "/*") && !scan->syntax->folds_case) {
        const char *close = memmem(text, end - text, "*/", 2);
        return close ? close + 2 : end;
    }
    scan->open_brackets += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    return text + 1;
}

// Returns the start of the next line.
static const char *scan_line(struct scan *scan, const char *text) {
    const char *end = strchrnul(text, '\n'), *separator = NULL;
    scan->last = '\0';
    while ((text += strspn(text, " \t\r")) < end && !text_starts(text, scan->syntax->comment)) {
        const char *pending = separator;
        scan->last = *text;
        separator = text_starts(text, "->")                   ? "->"
                    : text_starts(text, scan->syntax->member) ? scan->syntax->member
                                                              : NULL;
        if (separator)
            text += strlen(separator);
        else if (is_word_character(*text))
            text = scan_word(scan, text, pending);
        else
            text = scan_other(scan, text, end);
    }
    return end + (*end != '\0');
}

static bool goes_on(const struct scan *scan) {
    return scan->open_brackets > 0 || scan->last == scan->syntax->continues;
}

static const char *skip_lines(const char *text, uint32_t count) {
    for (; count && *text; count--)
        text = strchr(text, '\n') ? strchr(text, '\n') + 1 : "";
    return text;
}

// Compilers give a statement of several lines its first or its last, so lines on both sides count.
struct statement *statement_parse(const char *source, uint32_t line, const char *file_name) {
    struct scan scan = {.syntax = syntax_of(file_name)};
    uint32_t at = line > CONTINUED_LINES ? line - CONTINUED_LINES : 1;
    for (source = skip_lines(source, at - 1); *source; at++) {
        if (!goes_on(&scan) && at <= line)
            scan.names.size = scan.open_brackets = 0;
        else if (!goes_on(&scan) || at > line + CONTINUED_LINES)
            break;
        source = scan_line(&scan, source);
    }
    size_t size = at > line ? scan.names.size : 0;
    struct statement *statement = memory_new(1, sizeof *statement + size + 1);
    statement->syntax = scan.syntax;
    if (size)
        memcpy(statement->names, scan.names.data, size);
    buffer_release(&scan.names);
    return statement;
}

const struct statement *statement_at(const struct frame *frame) {
    static ARRAY(struct known_statement {
        const char *file;
        uint32_t line;
        struct statement *statement;
    }) known;
    ARRAY_EACH (entry, known)
        if (entry->file == frame->file && entry->line == frame->line)
            return entry->statement;
    AUTO(buffer_release) struct buffer source = {0};
    struct stat status;
    bool is_read = frame->file && stat(frame->file, &status) == 0 && S_ISREG(status.st_mode) &&
                   file_read(frame->file, FILE_LIMIT, &source, NULL) && source.size;
    struct statement *statement =
        statement_parse(is_read ? source.data : "", frame->line, is_read ? frame->file : "");
    *ARRAY_ADD(known) = (struct known_statement){frame->file, frame->line, statement};
    return statement;
}

bool statement_names(const struct statement *statement, const char *name) {
    for (const char *word = statement->names; *word; word += strlen(word) + 1)
        if ((statement->syntax->folds_case ? strcasecmp(word, name) : strcmp(word, name)) == 0)
            return true;
    return false;
}
