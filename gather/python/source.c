#include "gather/python/source.h"

#include <ctype.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/memory.h"
#include "tree-merge/model/intern.h"

struct span {
    const char *at, *end;
};

static struct span find_line(const char *source, uint32_t line) {
    for (; line > 1 && *source; line--)
        source = strchrnul(source, '\n'), source += *source == '\n';
    return (struct span){source, strchrnul(source, '\n')};
}

static bool is_in_name(char c) {
    return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

static bool take(struct span *text, const char *word) {
    bool found = (size_t)(text->end - text->at) >= strlen(word) && text_starts(text->at, word);
    text->at += found ? strlen(word) : 0;
    return found;
}

static void skip_blanks(struct span *text) {
    while (text->at < text->end && isspace((unsigned char)*text->at))
        text->at++;
}

static bool copy_name(struct span *text, struct buffer *out) {
    const char *start = text->at;
    while (text->at < text->end && is_in_name(*text->at))
        text->at++;
    buffer_append(out, start, text->at - start);
    return text->at > start && !isdigit((unsigned char)*start);
}

// `text` is behind the opening quote, or the # of a comment.
static void skip_until(struct span *text, char last) {
    while (text->at < text->end && *text->at != last)
        text->at += *text->at == '\\' && text->at + 1 < text->end ? 2 : 1;
    text->at += text->at < text->end;
}

// `text` is behind an opening bracket.
static bool skip_brackets(struct span *text) {
    int depth = 1;
    while (depth && text->at < text->end) {
        char c = *text->at++;
        depth += (strchr("([{", c) != NULL) - (strchr(")]}", c) != NULL);
        if (c == '"' || c == '\'' || c == '#')
            skip_until(text, (char)(c == '#' ? '\n' : c));
    }
    return depth == 0;
}

// Takes a name and the attributes, subscripts and calls behind it. NULL unless the last is a call.
static const char *take_callee(struct span *text) {
    AUTO(buffer_release) struct buffer name = {0};
    bool valid =
        copy_name(text, &name) &&
        !text_among(name.data, "assert await del elif for if not raise return while with yield");
    while (valid && text->at < text->end && strchr(".([", *text->at)) {
        char c = *text->at++;
        buffer_add(&name, c == '.' ? "." : c == '(' ? "()" : "[]");
        valid = c == '.' ? copy_name(text, &name) : skip_brackets(text);
    }
    if (!valid || !text_ends(name.data, "()"))
        return NULL;
    return intern_format("%.*s", (int)(name.size - strlen("()")), name.data);
}

static const char *callee_of_expression(const char *source, struct python_position position) {
    struct span first = find_line(source, position.line);
    struct span last = find_line(first.at, position.end_line - position.line + 1);
    if (position.column > first.end - first.at || position.end_column > last.end - last.at)
        return NULL;
    struct span text = {first.at + position.column, last.at + position.end_column};
    const char *callee = text.at < text.end ? take_callee(&text) : NULL;
    return text.at == text.end ? callee : NULL;
}

static void skip_assignment(struct span *text) {
    struct span rest = *text;
    while (rest.at < rest.end && (is_in_name(*rest.at) || strchr(", ", *rest.at)))
        rest.at++;
    if (take(&rest, "="))
        *text = rest;
}

static const char *callee_of_line(struct span text) {
    const char *opening = memchr(text.at, '(', text.end - text.at);
    if (!opening || memchr(opening + 1, '(', text.end - opening - 1))
        return NULL;
    skip_blanks(&text);
    if (!take(&text, "return "))
        skip_assignment(&text);
    skip_blanks(&text);
    const char *callee = take_callee(&text);
    skip_blanks(&text);
    return text.at == text.end || *text.at == '#' ? callee : NULL;
}

const char *python_callee_in(const char *source, struct python_position position) {
    if (!position.line)
        return NULL;
    return position.end_line ? callee_of_expression(source, position)
                             : callee_of_line(find_line(source, position.line));
}

static ARRAY(struct script {
    const char *file;
    char *text; // NULL if it cannot be read
    time_t modified;
}) scripts;

static const struct script *find_script(const char *file) {
    enum { FILE_LIMIT = 16 << 20 };
    ARRAY_EACH (script, scripts)
        if (script->file == file)
            return script;
    struct script *script = ARRAY_ADD(scripts);
    AUTO(buffer_release) struct buffer text = {0};
    struct stat status;
    script->file = file;
    if (file[0] == '/' && stat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        file_read(file, FILE_LIMIT, &text, NULL))
        *script = (struct script){file, buffer_take(&text), status.st_mtime};
    return script;
}

const char *python_callee(const char *file, struct python_position position, time_t started) {
    const struct script *script = file ? find_script(file) : NULL;
    // The start of a process is known only to the second.
    bool is_current = script && script->text && script->modified <= started + 1;
    return is_current ? python_callee_in(script->text, position) : NULL;
}
