// The loops of Fortran: `do` in all its forms, and statements that may work on whole arrays.
#include <ctype.h>
#include <strings.h>

#include "gather/loops/source_loops.h"

enum { FIXED_MARGIN = 6, FIXED_WIDTH = 72 };

struct fortran_reader {
    bool is_fixed_form;
    source_loop_list loops;
    ARRAY(struct open_loop {
        size_t index;
        unsigned long label; // of its last statement, or 0
    })
    open;
    // gfortran names a parallel loop by the first statement in it.
    bool follows_directive;

    struct buffer statement; // in lower case, without blanks, comments and what is in quotes
    uint32_t first, last;
    char quote;
    bool is_continued;
};

static size_t name_length(const char *text) {
    return strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
}

// Outside parentheses.
static bool has_character(const char *text, char wanted) {
    for (long depth = 0; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        if (*text == wanted && !depth)
            return true;
    }
    return false;
}

// "do10i=1,5" is a loop, and "dot=1.5" is not.
static bool is_do(const char *text) {
    if (!text_starts(text, "do"))
        return false;
    text += 2 + strspn(text + 2, "0123456789");
    text += *text == ',';
    if (has_character(text, '='))
        return has_character(text, ',');
    return !*text || text_among(text, "while(* concurrent(*");
}

static void close_loop(struct fortran_reader *reader) {
    reader->loops.items[reader->open.items[--reader->open.count].index].last = reader->last;
}

static void open_loop(struct fortran_reader *reader, const char *text) {
    struct source_loop loop = {reader->first, reader->last, reader->last};
    const struct source_loop *before =
        reader->loops.count ? &reader->loops.items[reader->loops.count - 1] : NULL;
    loop.shares_line = before && before->first == loop.first &&
                       !(reader->open.count && reader->open.items[reader->open.count - 1].index ==
                                                   reader->loops.count - 1);
    *ARRAY_ADD(reader->open) = (struct open_loop){reader->loops.count, strtoul(text + 2, NULL, 10)};
    *ARRAY_ADD(reader->loops) = loop;
}

// A test that leaves a loop is where gfortran names that loop.
static bool may_be_array_statement(const char *text) {
    return !text_among(text, "if(* elseif(* selectcase(*") &&
           (has_character(text, '=') || text_starts(text, "call"));
}

static void end_statement(struct fortran_reader *reader) {
    if (!reader->statement.size)
        return;
    char *text;
    unsigned long label = strtoul(reader->statement.data, &text, 10);
    size_t name = name_length(text);
    text += name && text[name] == ':' && text[name + 1] != ':' ? name + 1 : 0;
    if (is_do(text)) {
        open_loop(reader, text);
    } else {
        bool ends_loop = text_starts(text, "enddo") && !has_character(text, '=');
        if (!reader->follows_directive && may_be_array_statement(text))
            *ARRAY_ADD(reader->loops) = (struct source_loop){reader->first, reader->last,
                                                             reader->last, .is_implicit = true};
        while (label && reader->open.count &&
               reader->open.items[reader->open.count - 1].label == label) {
            close_loop(reader);
            ends_loop = false;
        }
        if (ends_loop && reader->open.count)
            close_loop(reader);
        reader->follows_directive = false;
    }
    reader->statement.size = 0;
    reader->quote = '\0';
}

static void add_code(struct fortran_reader *reader, const char *at, const char *end,
                     uint32_t line) {
    reader->is_continued = false;
    for (; at < end && (reader->quote || *at != '!'); at++) {
        if (isspace((unsigned char)*at))
            continue;
        reader->is_continued = *at == '&';
        if (reader->quote) {
            reader->quote = (char)(*at == reader->quote ? '\0' : reader->quote);
        } else if (*at == ';') {
            end_statement(reader);
        } else if (*at != '&') {
            reader->quote = (char)(*at == '"' || *at == '\'' ? *at : '\0');
            reader->first = reader->statement.size ? reader->first : line;
            buffer_append(&reader->statement, &(char){(char)tolower((unsigned char)*at)}, 1);
        }
        reader->last = line;
    }
}

static bool is_loop_directive(const char *comment, const char *end) {
    struct short_string text = short_format("%.*s ", (int)MIN(end - comment, 200), comment + 1);
    return strncasecmp(text.text, "$omp", 4) == 0 && !strcasestr(text.text, " end") &&
           (strcasestr(text.text, " do") || strcasestr(text.text, " simd"));
}

static void take_line(struct fortran_reader *reader, const char *start, const char *end,
                      uint32_t line) {
    const char *code = start + strspn(start, " \t\r");
    bool goes_on = reader->is_continued;
    if (reader->is_fixed_form) {
        const char *tab = memchr(start, '\t', MIN(end - start, FIXED_MARGIN));
        const char *mark = tab ? tab + 1 : start + FIXED_MARGIN - 1;
        goes_on = mark < end && code == mark && !strchr(tab ? "0" : " 0\r", *mark) &&
                  (!tab || isdigit((unsigned char)*mark));
        code += goes_on;
    }
    bool is_comment = (*code == '!' && !(reader->is_fixed_form && goes_on)) ||
                      (reader->is_fixed_form && code == start && strchr("cCdD*", *code));
    if (code >= end || *code == '#' || (is_comment && !is_loop_directive(code, end)))
        return;
    if (!goes_on)
        end_statement(reader);
    if (is_comment)
        reader->follows_directive = true;
    else
        add_code(reader, code, end, line);
}

source_loop_list source_loops_of_fortran(const char *text, bool is_fixed_form) {
    struct fortran_reader reader = {.is_fixed_form = is_fixed_form};
    for (uint32_t line = 1; *text; line++) {
        const char *end = strchrnul(text, '\n');
        // Cards had their numbers in the last eight columns.
        bool is_card = is_fixed_form && end - text == FIXED_WIDTH + 8 &&
                       isdigit((unsigned char)end[-1]) && isdigit((unsigned char)end[-2]);
        take_line(&reader, text, is_card ? text + FIXED_WIDTH : end, line);
        text = end + (*end != '\0');
    }
    end_statement(&reader);
    free(reader.open.items);
    buffer_release(&reader.statement);
    return reader.loops;
}
