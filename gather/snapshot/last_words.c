#include "gather/snapshot/last_words.h"

#include <ctype.h>

#include "tree-merge/model/intern.h"
#include "tree-merge/model/source_place.h"

// Standard output is often flushed just after an error message has been printed.
#define FLUSH_DELAY SECOND
enum {
    WORDS_LIMIT = 400,
    LINES_AFTER_ERROR = 12, // advice and farewells; before that, an error is probably an old one
};

// The first row that applies wins.
static const struct runtime_message {
    const char *modules; // one of them must be on the stack
    const char *marker;
    const char *preface; // how a line before it starts, if that belongs to the message
    bool goes_on;        // in the next line
    bool is_outside_mpi;
} runtime_messages[] = {
    {.modules = "libgfortran*", .marker = "Fortran runtime error: ", .preface = "At line "},
    {.modules = "libgfortran*", .marker = "Operating system error: ", .goes_on = true},
    {.modules = "libgfortran*", .marker = "Error allocating "},
    {.modules = "libgfortran*", .marker = "Error reallocating "},
    {.modules = "libgfortran*", .marker = "Internal Error: "},
    {.modules = "libgfortran*", .marker = "STOP "},
    {.modules = "libifcore*", .marker = "forrtl: "},
    {.modules = "libstdc++*", .marker = " virtual method called"},
    {.modules = "libstdc++*", .marker = ": Assertion '"},
    {.modules = "libstdc++*", .marker = "terminate called "},
    {.modules = "libgomp*", .marker = "libgomp: "},
    {.modules = "libomp.* libiomp*", .marker = "OMP: Error "},
    {.modules = "libmpi*",
     .marker = "() function was called before MPI_INIT",
     .is_outside_mpi = true},
    {.modules = "libmpi*",
     .marker = "() function was called after MPI_FINALIZE",
     .is_outside_mpi = true},
    {.modules = "libmpi*", .marker = "Attempting to use an MPI routine ", .is_outside_mpi = true},
};

// The lines that say something, without the blanks and rules around them.
struct lines {
    char *text;
    ARRAY(const char *) list;
};

static void lines_release(struct lines *lines) {
    free(lines->text);
    free(lines->list.items);
}

static bool has_letter(const char *text) {
    while (*text && !isalpha((unsigned char)*text) && (unsigned char)*text < 0x80)
        text++;
    return *text;
}

static bool is_rule(const char *line) {
    return strstr(line, "--------") || strstr(line, "========") || strstr(line, "********");
}

static struct lines lines_of(const char *text) {
    struct lines lines = {.text = text_copy(text)};
    for (char *rest = lines.text, *line; (line = strsep(&rest, "\r\n"));) {
        for (char *tab = line; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        for (size_t length = strlen(line); length && line[length - 1] == ' ';)
            line[--length] = '\0';
        line += strspn(line, " *");
        if (*line && (has_letter(line) || strpbrk(line, "0123456789")) && !is_rule(line))
            *ARRAY_ADD(lines.list) = line;
    }
    return lines;
}

// How much of "[0]PETSC ERROR: " or the like both lines start with.
static size_t shared_label(const char *line, const char *other) {
    size_t length = strcspn(line, ":");
    return line[length] && strncmp(line, other, length + 1) == 0 ? length + 1 : 0;
}

// `second` may be NULL.
static const char *join(const char *first, const char *second) {
    second = second ? second + shared_label(first, second) : "";
    second += strspn(second, " ");
    const char *gap = !*second ? "" : strchr(".:!", first[strlen(first) - 1]) ? " " : "; ";
    AUTO_FREE char *text = text_format("%s%s%s", first, gap, second);
    size_t length = MIN(strlen(text), WORDS_LIMIT);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return intern_format("%.*s%s", (int)length, text, text[length] ? "..." : "");
}

static const char *line_at(const struct lines *lines, size_t index) {
    return index < lines->list.count ? lines->list.items[index] : NULL;
}

static bool is_on_stack(const struct tree *tree, node_id id, const char *modules) {
    for (; id != ROOT; id = tree_node(tree, id)->parent) {
        const char *module = tree_node(tree, id)->frame.module;
        if (module && text_among(text_basename(module), modules))
            return true;
    }
    return false;
}

// "STOP 1" says no more than the exit status.
static const char *find_runtime_message(const struct lines *lines,
                                        const struct runtime_message *form) {
    for (size_t i = lines->list.count; i-- > 0;) {
        const char *line = line_at(lines, i), *marker = strstr(line, form->marker);
        const char *rest = marker ? marker + strlen(form->marker) : NULL;
        if (!rest || (*rest && !has_letter(rest)))
            continue;
        if (i && form->preface && text_starts(line_at(lines, i - 1), form->preface))
            return join(line, line_at(lines, i - 1));
        return join(line, form->goes_on ? line_at(lines, i + 1) : NULL);
    }
    return NULL;
}

// gfortran says this of every error, and then lists frames.
static void drop_backtrace(struct lines *lines) {
    for (size_t i = 0; i < lines->list.count; i++)
        if (text_starts(line_at(lines, i), "Error termination. Backtrace"))
            lines->list.count = i;
    const char *last = line_at(lines, lines->list.count - 1);
    const char *code = last ? strstr(last, "STOP") : NULL;
    if (code && text_among(last, "STOP* ERROR*") && !has_letter(code + strlen("STOP")))
        lines->list.count--;
}

static bool tells_of_error(const char *line) {
    return strcasestr(line, "error") || strcasestr(line, "fatal");
}

// "ERROR", "Fatal" or "error: text", unlike advice that only mentions errors.
static bool announces_error(const char *line) {
    static const char *const words[] = {"ERROR", "Error", "FATAL", "Fatal", "error:", "fatal:"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const char *found = strstr(line, words[i]), *rest = found ? found + strlen(words[i]) : NULL;
        if (rest && !isalpha((unsigned char)*rest) &&
            !isdigit((unsigned char)rest[strspn(rest, " :=")]))
            return true;
    }
    return false;
}

// Returns how many lines there are up to the last one near the end that passes the test, or 0.
static size_t find_near_end(const struct lines *lines, bool (*test)(const char *line)) {
    size_t count = lines->list.count;
    for (size_t end = count; end && count - end <= LINES_AFTER_ERROR; end--)
        if (test(line_at(lines, end - 1)))
            return end;
    return 0;
}

// As in a table of "error: 0.01", "error: 0.002".
static bool differ_only_in_numbers(const char *a, const char *b) {
    static const char numerals[] = "0123456789.+-eE ";
    for (;; a++, b++) {
        a += strspn(a, numerals);
        b += strspn(b, numerals);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

// Libraries that return error codes print the callers that a code has passed, the innermost first.
static const char *places_from(const struct lines *lines, size_t first) {
    AUTO(buffer_release) struct buffer places = {0};
    for (const char *rest; (rest = line_at(lines, first++));)
        for (const char *place; (place = source_place_shift(&rest));)
            buffer_format(&places, "%s ", place);
    return intern(places.data);
}

// A message of several lines has the reason in its first, and the next may go on with it.
static bool find_error_message(const struct lines *lines, struct last_words *words) {
    size_t end = find_near_end(lines, announces_error) ?: find_near_end(lines, tells_of_error);
    if (!end)
        return false;
    size_t first = end - 1;
    while (first && tells_of_error(line_at(lines, first - 1)) &&
           !differ_only_in_numbers(line_at(lines, first - 1), line_at(lines, first)) &&
           shared_label(line_at(lines, first - 1), line_at(lines, first)))
        first--;
    words->text = join(line_at(lines, first), line_at(lines, first + 1));
    words->places = places_from(lines, first);
    return true;
}

static const char *last_line(const struct lines *lines) {
    return lines->list.count ? join(line_at(lines, lines->list.count - 1), NULL) : NULL;
}

const char *last_words_last_line(const struct rank_output *output) {
    AUTO(lines_release) struct lines standard = lines_of(output->text[OUTPUT_STANDARD]);
    AUTO(lines_release) struct lines errors = lines_of(output->text[OUTPUT_ERROR]);
    bool is_error_later = output->times[OUTPUT_ERROR] > output->times[OUTPUT_STANDARD];
    return last_line(errors.list.count && (is_error_later || !standard.list.count) ? &errors
                                                                                   : &standard);
}

struct last_words last_words_of_ending(const struct rank_output *output, const struct tree *tree,
                                       node_id end) {
    AUTO(lines_release) struct lines standard = lines_of(output->text[OUTPUT_STANDARD]);
    AUTO(lines_release) struct lines errors = lines_of(output->text[OUTPUT_ERROR]);
    const char *text;
    for (size_t i = 0; i < COUNT_OF(runtime_messages); i++) {
        const struct runtime_message *form = &runtime_messages[i];
        if (is_on_stack(tree, end, form->modules) && (text = find_runtime_message(&errors, form)))
            return (struct last_words){
                .text = text, .is_reason = true, .is_outside_mpi = form->is_outside_mpi};
    }
    drop_backtrace(&errors);
    if (standard.list.count &&
        output->times[OUTPUT_ERROR] < output->times[OUTPUT_STANDARD] - FLUSH_DELAY)
        errors.list.count = 0;
    struct last_words words = {0};
    if (!find_error_message(&errors, &words) && !find_error_message(&standard, &words))
        words.text = last_line(&errors) ?: last_line(&standard);
    return words;
}
