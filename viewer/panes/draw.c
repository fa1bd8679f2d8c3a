#include "viewer/panes/draw.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <string.h>
#include <wchar.h>

#include "common/hash_index.h"
#include "viewer/model/search.h"

enum { DEFAULT = -1, RANK_COLOURS = 8 };

// The colours of 256 are middle tones, which can be read on dark and light backgrounds.
static const struct look {
    short rich[2], basic[2]; // foreground and background, of 256 colours and of 8
    attr_t always, without_colour;
} looks[STYLE_RANKS + RANK_COLOURS] = {
    [STYLE_PLAIN] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, 0, 0},
    [STYLE_STRONG] = {{DEFAULT, DEFAULT}, {DEFAULT, DEFAULT}, A_BOLD, 0},
    [STYLE_FAINT] = {{244, DEFAULT}, {DEFAULT, DEFAULT}, 0, 0},
    [STYLE_PLACE] = {{73, DEFAULT}, {COLOR_CYAN, DEFAULT}, 0, 0},
    [STYLE_LIBRARY] = {{137, DEFAULT}, {COLOR_YELLOW, DEFAULT}, 0, 0},
    [STYLE_WARNING] = {{172, DEFAULT}, {COLOR_YELLOW, DEFAULT}, A_BOLD, 0},
    [STYLE_FAILURE] = {{231, 160}, {COLOR_WHITE, COLOR_RED}, A_BOLD, 0},
    [STYLE_MATCH] = {{16, 220}, {COLOR_BLACK, COLOR_YELLOW}, 0, A_UNDERLINE},
    [STYLE_BAR] = {{253, 238}, {COLOR_BLACK, COLOR_WHITE}, 0, A_REVERSE},
    [STYLE_KEY] = {{117, 238}, {COLOR_BLUE, COLOR_WHITE}, A_BOLD, A_REVERSE},
    [STYLE_FOCUS] = {{39, DEFAULT}, {COLOR_CYAN, DEFAULT}, A_BOLD, A_UNDERLINE},
    [STYLE_CURSOR] = {{231, 25}, {COLOR_WHITE, COLOR_BLUE}, A_BOLD, A_REVERSE},
    [STYLE_SUSPECTS] = {{203, DEFAULT}, {COLOR_RED, DEFAULT}, A_BOLD, 0},
    {{71, DEFAULT}, {COLOR_GREEN, DEFAULT}, 0, 0},
    {{170, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, 0, 0},
    {{178, DEFAULT}, {COLOR_YELLOW, DEFAULT}, 0, 0},
    {{33, DEFAULT}, {COLOR_CYAN, DEFAULT}, 0, 0},
    {{208, DEFAULT}, {COLOR_BLUE, DEFAULT}, A_BOLD, 0},
    {{37, DEFAULT}, {COLOR_GREEN, DEFAULT}, A_BOLD, 0},
    {{105, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, A_BOLD, 0},
    {{106, DEFAULT}, {COLOR_CYAN, DEFAULT}, A_BOLD, 0},
};

static bool has_colour;

void styles_init(void) {
    const char *refusal = getenv("NO_COLOR");
    has_colour =
        !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (size_t i = 1; has_colour && i < COUNT_OF(looks); i++) {
        const short *pair = COLORS == 256 ? looks[i].rich : looks[i].basic;
        init_pair((short)i, pair[0], pair[1]);
    }
}

enum style style_of_ranks(const rankset *ranks) {
    static struct lookup numbers;
    size_t cursor = 0, number = numbers.count;
    if (!lookup_next(&numbers, rankset_hash(ranks), &cursor, &number))
        lookup_add(&numbers, rankset_hash(ranks), number);
    return STYLE_RANKS + number % RANK_COLOURS;
}

struct box pen_begin_screen(void) {
    erase();
    leaveok(stdscr, true);
    curs_set(0);
    return (struct box){0, 0, LINES, COLS};
}

bool pen_is_visible(const struct pen *pen) {
    return pen->row >= pen->first_row &&
           pen->row - pen->first_row < (size_t)MAX(pen->box.height, 0);
}

int pen_room(const struct pen *pen) {
    return pen->first_column + pen->box.width - pen->column;
}

static void move_to(const struct pen *pen) {
    move(pen->box.top + (int)(pen->row - pen->first_row),
         pen->box.left + pen->column - pen->first_column);
}

void pen_show_cursor(const struct pen *pen) {
    leaveok(stdscr, false);
    move_to(pen);
    curs_set(1);
}

static wchar_t stand_in_for(wchar_t character) {
    static const wchar_t drawn[] = L"─│├└┬▸…←↓█▉▊▋▌▍▎▏", plain[] = L"-||`++~<v#####   ";
    const wchar_t *found = wcschr(drawn, character);
    return found ? plain[found - drawn] : L'?';
}

// Reads one character of valid UTF-8, which the C library would do only in a UTF-8 locale.
static wchar_t take_character(const char **text) {
    unsigned char first = *(*text)++;
    int more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : first >= 0xc0;
    wchar_t character = more ? first & (0x3f >> more) : first;
    for (; more && **text; more--)
        character = character << 6 | (*(*text)++ & 0x3f);
    return wcwidth(character) >= 0 ? character : stand_in_for(character);
}

int pen_measure(const char *text) {
    AUTO_FREE char *safe = text_escape(text, "");
    int width = 0;
    for (const char *at = safe; *at;)
        width += wcwidth(take_character(&at));
    return width;
}

// A character of no width joins the one before it, where curses still stands.
static void put_character(struct pen *pen, enum style style, wchar_t character) {
    int width = wcwidth(character);
    if (pen_is_visible(pen) && pen->column >= pen->first_column + !width &&
        pen_room(pen) >= MAX(width, 1)) {
        bool stands_out = style == STYLE_FAILURE || style == STYLE_MATCH || style == STYLE_KEY;
        style = pen->band && !stands_out ? pen->band : style;
        attr_set(looks[style].always | (has_colour ? 0 : looks[style].without_colour),
                 (short)(has_colour ? style : 0), NULL);
        move_to(pen);
        addnwstr(&character, 1);
    }
    pen->column += width;
}

// What crosses the right edge ends in an ellipsis.
void pen_put(struct pen *pen, enum style style, const char *text) {
    AUTO_FREE char *safe = text_escape(text, "");
    const char *match = pen->pattern ? search_text(safe, pen->pattern) : NULL;
    const char *match_end = match ? match + strlen(pen->pattern) : NULL;
    for (const char *at = safe; *at;) {
        bool is_match = match && at >= match && at < match_end;
        wchar_t character = take_character(&at);
        int room = pen_room(pen), width = wcwidth(character);
        if (room >= 0 && width > room) {
            struct pen edge = *pen;
            edge.column += room - 1;
            put_character(&edge, style, take_character(&(const char *){"…"}));
        }
        put_character(pen, is_match ? STYLE_MATCH : style, character);
    }
}

void pen_format(struct pen *pen, enum style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    pen_put(pen, style, text);
}

bool pen_put_right(struct pen *pen, enum style style, const char *text) {
    int gap = pen_room(pen) - pen_measure(text);
    if (gap < 1)
        return false;
    pen->column += gap;
    pen_put(pen, style, text);
    return true;
}

void pen_fill(struct pen *pen, enum style style, const char *character) {
    wchar_t filler = take_character(&character);
    while (pen_room(pen) > 0)
        put_character(pen, style, filler);
}

void pen_bar(struct pen *pen, enum style style, double fraction, int width) {
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int left = (int)(fraction * width * 8 + 0.5);
    for (int i = 0; i < width; i++, left -= 8)
        pen_put(pen, style, eighths[MAX(0, MIN(left, 8))]);
}

void pen_band(struct pen *pen, enum style style) {
    struct pen filler = *pen;
    pen_fill(&filler, style, " ");
    pen->band = style;
}

// How many bytes go on a row: up to the last space, else the last slash, else as many as fit.
static size_t fitting_length(const char *text, int room) {
    const char *at = text, *space = NULL, *slash = NULL;
    for (const char *next = at; *next; at = next) {
        space = *next == ' ' && next > text && next[-1] != ' ' ? next : space;
        slash = next > text + 1 && next[-1] == '/' ? next : slash;
        room -= wcwidth(take_character(&next));
        if (room < 0 && at > text)
            return (space ? space : slash ? slash : at) - text;
    }
    return at - text;
}

void pen_wrap(struct pen *pen, enum style style, const char *text) {
    AUTO_FREE char *safe = text_escape(text, "");
    int margin = pen->column;
    const char *rest = safe;
    do {
        pen->column = margin;
        AUTO_FREE char *piece = memory_copy(rest, fitting_length(rest, pen->box.width - margin));
        pen_put(pen, style, piece);
        pen_next_row(pen);
        rest += strlen(piece);
        rest += strspn(rest, " ");
    } while (*rest);
}

void pen_next_row(struct pen *pen) {
    pen->row++;
    pen->column = 0;
    pen->band = STYLE_PLAIN;
}
