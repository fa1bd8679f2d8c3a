#include "viewer/panes/draw.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <string.h>
#include <wchar.h>

#include "common/hash_index.h"
#include "viewer/model/search.h"

enum { DEFAULT = -1, RANK_COLOURS = 8 };

// The colours of 256 are middle tones, which can be read on dark and light backgrounds.
static const struct style_attributes {
    short rich[2], basic[2]; // foreground and background, of 256 colours and of 8
    attr_t always, without_colour;
} attributes[STYLE_RANKS + RANK_COLOURS] = {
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
    [STYLE_SEND] = {{74, DEFAULT}, {COLOR_CYAN, DEFAULT}, 0, 0},
    [STYLE_SEND_FULL] = {{16, 74}, {COLOR_BLACK, COLOR_CYAN}, 0, A_BOLD},
    [STYLE_RECEIVE] = {{166, DEFAULT}, {COLOR_RED, DEFAULT}, 0, 0},
    [STYLE_RECEIVE_FULL] = {{16, 166}, {COLOR_BLACK, COLOR_RED}, 0, A_BOLD},
    [STYLE_WAIT] = {{178, DEFAULT}, {COLOR_YELLOW, DEFAULT}, 0, 0},
    [STYLE_WAIT_FULL] = {{16, 178}, {COLOR_BLACK, COLOR_YELLOW}, 0, A_BOLD},
    [STYLE_COLLECTIVE] = {{140, DEFAULT}, {COLOR_MAGENTA, DEFAULT}, 0, 0},
    [STYLE_COLLECTIVE_FULL] = {{16, 140}, {COLOR_BLACK, COLOR_MAGENTA}, 0, A_BOLD},
    [STYLE_OTHER_CALL] = {{71, DEFAULT}, {COLOR_GREEN, DEFAULT}, 0, 0},
    [STYLE_OTHER_CALL_FULL] = {{16, 71}, {COLOR_BLACK, COLOR_GREEN}, 0, A_BOLD},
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
    for (size_t i = 1; has_colour && i < COUNT_OF(attributes); i++) {
        const short *pair = COLORS == 256 ? attributes[i].rich : attributes[i].basic;
        init_pair((short)i, pair[0], pair[1]);
    }
}

enum style style_of_ranks(const rankset *ranks) {
    static struct hash_index numbers;
    size_t cursor = 0, number = numbers.count;
    if (!hash_index_next(&numbers, rankset_hash(ranks), &cursor, &number))
        hash_index_add(&numbers, rankset_hash(ranks), number);
    return STYLE_RANKS + number % RANK_COLOURS;
}

struct box draw_begin_screen(void) {
    erase();
    leaveok(stdscr, true);
    curs_set(0);
    return (struct box){0, 0, LINES, COLS};
}

bool draw_is_visible(const struct draw_context *canvas) {
    return canvas->row >= canvas->first_row &&
           canvas->row - canvas->first_row < (size_t)MAX(canvas->box.height, 0);
}

int draw_room(const struct draw_context *canvas) {
    return canvas->first_column + canvas->box.width - canvas->column;
}

static void move_to(const struct draw_context *canvas) {
    move(canvas->box.top + (int)(canvas->row - canvas->first_row),
         canvas->box.left + canvas->column - canvas->first_column);
}

void draw_show_cursor(const struct draw_context *canvas) {
    leaveok(stdscr, false);
    move_to(canvas);
    curs_set(1);
}

static wchar_t substitute_for(wchar_t character) {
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
    return wcwidth(character) >= 0 ? character : substitute_for(character);
}

int draw_measure(const char *text) {
    AUTO_FREE char *safe = text_escape(text, "");
    int width = 0;
    for (const char *at = safe; *at;)
        width += wcwidth(take_character(&at));
    return width;
}

// A character of no width joins the one before it, where curses still stands.
static void put_character(struct draw_context *canvas, enum style style, wchar_t character) {
    int width = wcwidth(character);
    if (draw_is_visible(canvas) && canvas->column >= canvas->first_column + !width &&
        draw_room(canvas) >= MAX(width, 1)) {
        bool stands_out = style == STYLE_FAILURE || style == STYLE_MATCH || style == STYLE_KEY;
        style = canvas->band && !stands_out ? canvas->band : style;
        attr_set(attributes[style].always | (has_colour ? 0 : attributes[style].without_colour),
                 (short)(has_colour ? style : 0), NULL);
        move_to(canvas);
        addnwstr(&character, 1);
    }
    canvas->column += width;
}

// What crosses the right edge ends in an ellipsis.
void draw_put(struct draw_context *canvas, enum style style, const char *text) {
    AUTO_FREE char *safe = text_escape(text, "");
    const char *match = canvas->pattern ? search_text(safe, canvas->pattern) : NULL;
    const char *match_end = match ? match + strlen(canvas->pattern) : NULL;
    for (const char *at = safe; *at;) {
        bool is_match = match && at >= match && at < match_end;
        wchar_t character = take_character(&at);
        int room = draw_room(canvas), width = wcwidth(character);
        if (room >= 0 && width > room) {
            struct draw_context edge = *canvas;
            edge.column += room - 1;
            put_character(&edge, style, take_character(&(const char *){"…"}));
        }
        put_character(canvas, is_match ? STYLE_MATCH : style, character);
    }
}

void draw_format(struct draw_context *canvas, enum style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    draw_put(canvas, style, text);
}

bool draw_put_right(struct draw_context *canvas, enum style style, const char *text) {
    int gap = draw_room(canvas) - draw_measure(text);
    if (gap < 1)
        return false;
    canvas->column += gap;
    draw_put(canvas, style, text);
    return true;
}

void draw_fill(struct draw_context *canvas, enum style style, const char *character) {
    wchar_t filler = take_character(&character);
    while (draw_room(canvas) > 0)
        put_character(canvas, style, filler);
}

void draw_bar(struct draw_context *canvas, enum style style, double fraction, int width) {
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int left = (int)(fraction * width * 8 + 0.5);
    for (int i = 0; i < width; i++, left -= 8)
        draw_put(canvas, style, eighths[MAX(0, MIN(left, 8))]);
}

void draw_band(struct draw_context *canvas, enum style style) {
    struct draw_context filler = *canvas;
    draw_fill(&filler, style, " ");
    canvas->band = style;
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

void draw_wrap(struct draw_context *canvas, enum style style, const char *text) {
    AUTO_FREE char *safe = text_escape(text, "");
    int margin = canvas->column;
    const char *rest = safe;
    do {
        canvas->column = margin;
        AUTO_FREE char *piece = memory_copy(rest, fitting_length(rest, canvas->box.width - margin));
        draw_put(canvas, style, piece);
        draw_next_row(canvas);
        rest += strlen(piece);
        rest += strspn(rest, " ");
    } while (*rest);
}

void draw_next_row(struct draw_context *canvas) {
    canvas->row++;
    canvas->column = 0;
    canvas->band = STYLE_PLAIN;
}
