#include "viewer/ui/list_screen.h"

#include "tree-merge/model/intern.h"
#include "viewer/list/list_write.h"
#include "viewer/panes/draw.h"
#include "viewer/ui/terminal.h"
#include "viewer/ui/viewer.h"

enum { RUNS_WHEN_FOLDED = 3, WHEEL_ROWS = 3, FAR = 1 << 30 };

struct list_row {
    enum { ROW_GROUP, ROW_MESSAGE, ROW_HOST, ROW_RUN, ROW_MORE } kind;
    const struct run_group *group;
    const struct listed_run *run; // the one that Enter opens
};

struct list_screen {
    const struct run_list *list;
    struct view_options options;
    bool resolves_symbols;
    bool *is_unfolded; // by group
    ARRAY(struct list_row) rows;
    size_t cursor, first_row;
    struct box box;
    const char *warning; // interned, or NULL
    bool quits;
};

static bool *fold_of(const struct list_screen *screen, const struct run_group *group) {
    return &screen->is_unfolded[group - screen->list->groups.items];
}

static void add_rows(struct list_screen *screen, const struct run_group *group) {
    bool shows_all = *fold_of(screen, group) || group->count <= RUNS_WHEN_FOLDED + 1;
    *ARRAY_ADD(screen->rows) = (struct list_row){ROW_GROUP, group, group->runs};
    if (group->message)
        *ARRAY_ADD(screen->rows) = (struct list_row){ROW_MESSAGE, group, group->runs};
    if (group->host.name)
        *ARRAY_ADD(screen->rows) = (struct list_row){ROW_HOST, group, group->runs};
    for (size_t i = 0; i < (shows_all ? group->count : RUNS_WHEN_FOLDED); i++)
        *ARRAY_ADD(screen->rows) = (struct list_row){ROW_RUN, group, &group->runs[i]};
    if (!shows_all)
        *ARRAY_ADD(screen->rows) = (struct list_row){ROW_MORE, group, NULL};
}

static void lay_out(struct list_screen *screen) {
    memory_release(&screen->rows.items);
    screen->rows.count = 0;
    ARRAY_EACH (group, screen->list->groups)
        add_rows(screen, group);
}

static char *text_of_row(const struct list_row *row) {
    struct buffer text = {0};
    switch (row->kind) {
    case ROW_GROUP:
        return list_group_heading(row->group);
    case ROW_MESSAGE:
        return text_copy(row->group->message);
    case ROW_HOST:
        return text_copy(list_host_sentence(row->group->host, row->group->count).text);
    case ROW_MORE:
        return text_format("and %zu more", row->group->count - RUNS_WHEN_FOLDED);
    default:
        list_write_run(row->run, &text);
        return buffer_take(&text);
    }
}

static void draw_rows(struct list_screen *screen) {
    static const struct {
        const char *indent;
        enum style style;
    } looks[] = {[ROW_GROUP] = {" ", STYLE_STRONG},
                 [ROW_MESSAGE] = {"   ", STYLE_PLACE},
                 [ROW_HOST] = {"   ", STYLE_WARNING},
                 [ROW_RUN] = {"     ", STYLE_PLAIN},
                 [ROW_MORE] = {"     ", STYLE_FAINT}};
    size_t height = MAX(screen->box.height, 1);
    screen->first_row = MIN(screen->first_row, screen->cursor);
    screen->first_row = MAX(screen->first_row + height, screen->cursor + 1) - height;
    struct draw_context canvas = {
        .box = screen->box, .first_row = screen->first_row, .row = screen->first_row};
    for (; canvas.row < screen->rows.count && draw_is_visible(&canvas); draw_next_row(&canvas)) {
        const struct list_row *row = &screen->rows.items[canvas.row];
        AUTO_FREE char *text = text_of_row(row);
        if (canvas.row == screen->cursor)
            draw_band(&canvas, STYLE_CURSOR);
        draw_put(&canvas, STYLE_PLAIN, looks[row->kind].indent);
        draw_put(&canvas, looks[row->kind].style, text);
    }
}

static void draw_bar_row(int row, int width, const char *key, const char *text) {
    struct draw_context canvas = {.box = {row, 0, 1, width}};
    draw_band(&canvas, STYLE_BAR);
    draw_put(&canvas, STYLE_KEY, key);
    draw_put(&canvas, STYLE_PLAIN, text);
}

static void draw(struct list_screen *screen) {
    const struct run_list *list = screen->list;
    struct box whole = draw_begin_screen();
    screen->box = (struct box){1, 0, MAX(whole.height - 2, 0), whole.width};
    draw_bar_row(0, whole.width, " ATP ",
                 short_format("%s. %s", list_heading(list).text,
                              list_host_sentence(list->host, list->runs.count).text)
                     .text);
    draw_rows(screen);
    if (screen->warning)
        draw_format(&(struct draw_context){.box = {whole.height - 1, 0, 1, whole.width}},
                    STYLE_WARNING, " %s", screen->warning);
    else
        draw_bar_row(whole.height - 1, whole.width, "",
                     " Enter open  Space all runs  Tab next group  q quit");
}

static void move_cursor(struct list_screen *screen, long distance) {
    screen->cursor = MIN((size_t)MAX((long)screen->cursor + distance, 0), screen->rows.count - 1);
}

static void move_by_page(struct list_screen *screen, long pages) {
    move_cursor(screen, pages * MAX(screen->box.height, 1));
}

static void move_to_group(struct list_screen *screen, long direction) {
    for (size_t at = screen->cursor + direction; at < screen->rows.count; at += direction)
        if (screen->rows.items[at].kind == ROW_GROUP) {
            screen->cursor = at;
            return;
        }
}

// Folding may take away the row that the cursor is on.
static void toggle_fold(struct list_screen *screen, long unused) {
    const struct list_row *row = &screen->rows.items[screen->cursor];
    bool *is_unfolded = fold_of(screen, row->group);
    if (*is_unfolded && row->kind != ROW_GROUP)
        move_to_group(screen, -1);
    *is_unfolded = !*is_unfolded;
    lay_out(screen);
}

static void open_run(struct list_screen *screen, long unused) {
    const struct listed_run *run = screen->rows.items[screen->cursor].run;
    if (!run) {
        toggle_fold(screen, 0);
        return;
    }
    struct error error;
    AUTO(report_source_release)
    struct report_source input = {
        .names = &run->path, .name_count = 1, .resolves_symbols = screen->resolves_symbols};
    // Fetching debug files takes time, prints its progress, and must yield to Ctrl-C.
    terminal_leave();
    bool is_open = report_source_open(&input, &error);
    terminal_return();
    if (is_open)
        viewer_show(&input, screen->options);
    else
        screen->warning = intern(error.text);
}

static void quit(struct list_screen *screen, long unused) {
    screen->quits = true;
}

static void suspend(struct list_screen *screen, long unused) {
    terminal_suspend();
}

static void repaint(struct list_screen *screen, long unused) {
    terminal_repaint();
}

static void press(struct list_screen *screen, const char *key) {
    static const struct {
        const char *keys;
        void (*act)(struct list_screen *screen, long argument);
        long argument;
    } bindings[] = {
        {"j Down", move_cursor, 1}, {"k Up", move_cursor, -1},      {"PgDn", move_by_page, 1},
        {"PgUp", move_by_page, -1}, {"End", move_cursor, FAR},      {"Home", move_cursor, -FAR},
        {"Tab", move_to_group, 1},  {"BackTab", move_to_group, -1}, {"Space", toggle_fold, 0},
        {"Enter", open_run, 0},     {"q Ctrl-C", quit, 0},          {"Ctrl-Z", suspend, 0},
        {"Ctrl-L", repaint, 0}};
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (text_among(key, bindings[i].keys))
            bindings[i].act(screen, bindings[i].argument);
}

// A second click on a row opens it.
static void click(struct list_screen *screen, int row) {
    size_t target = screen->first_row + row;
    if (row < 0 || row >= screen->box.height || target >= screen->rows.count)
        return;
    if (target == screen->cursor)
        open_run(screen, 0);
    screen->cursor = target;
}

static void answer(struct list_screen *screen, struct event event) {
    if (event.kind == EVENT_NONE)
        return;
    screen->warning = NULL;
    if (event.kind == EVENT_END)
        screen->quits = true;
    else if (event.kind == EVENT_KEY)
        press(screen, event.key);
    else if (event.kind == EVENT_CLICK)
        click(screen, event.row - screen->box.top);
    else
        move_cursor(screen, event.kind == EVENT_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS);
}

bool list_screen_run(const struct run_list *list, struct view_options options,
                     bool resolves_symbols, struct error *error) {
    if (!terminal_open(error))
        return false;
    styles_init();
    struct list_screen screen = {.list = list,
                                 .options = options,
                                 .resolves_symbols = resolves_symbols,
                                 .is_unfolded = NEW(bool, list->groups.count),
                                 .warning = intern(list_warning(list).text)};
    lay_out(&screen);
    while (!screen.quits) {
        draw(&screen);
        answer(&screen, terminal_read(true));
    }
    terminal_close();
    free(screen.rows.items);
    free(screen.is_unfolded);
    return true;
}
