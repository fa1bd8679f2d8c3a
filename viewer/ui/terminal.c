#include "viewer/ui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/terminfo.h"

// These are let in only while waiting for a key, so that none is missed and none cuts into curses.
static const int awaited[] = {SIGWINCH, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGXCPU};

static SCREEN *screen;
static sigset_t usual_mask;
static struct sigaction on_stop; // the handler of curses
static volatile sig_atomic_t ending_signal;

// Clusters often lack the description of a new terminal, and those all follow xterm.
static const char *terminal_type(void) {
    const char *types[] = {getenv("TERM"), "xterm-256color", "xterm"};
    terminfo_search_system();
    for (size_t i = 0; types[0] && *types[0] && i < COUNT_OF(types); i++) {
        int status = 0;
        if (setupterm(types[i], STDOUT_FILENO, &status) != OK)
            continue;
        bool can_move = tigetstr("cup") != NULL;
        del_curterm(cur_term);
        return can_move ? types[i] : NULL;
    }
    return NULL;
}

bool terminal_is_usable(void) {
    if (!isatty(STDOUT_FILENO) || !terminal_type())
        return false;
    AUTO_CLOSE int keyboard = isatty(STDIN_FILENO) ? -1 : open("/dev/tty", O_RDWR | O_CLOEXEC);
    return isatty(STDIN_FILENO) || (keyboard >= 0 && dup2(keyboard, STDIN_FILENO) >= 0);
}

static void restore(void) {
    if (screen && !isendwin())
        endwin();
}

static void note_signal(int number) {
    if (number != SIGWINCH && number != SIGCHLD)
        ending_signal = number;
}

static void die_of(int number) {
    restore();
    raise(number);
}

static void catch_signals(void) {
    for (size_t i = 0; i < COUNT_OF(awaited); i++)
        sigaction(awaited[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        sigaction(fatal[i], &(struct sigaction){.sa_handler = die_of, .sa_flags = SA_RESETHAND},
                  NULL);
}

static void block_signals(void) {
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(awaited); i++)
        sigaddset(&blocked, awaited[i]);
    sigprocmask(SIG_BLOCK, &blocked, &usual_mask);
}

static void fit_size(void) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        is_term_resized(size.ws_row, size.ws_col))
        resizeterm(size.ws_row, size.ws_col);
}

bool terminal_open(struct error *error) {
    enum { ESCAPE_MILLISECONDS = 25 };
    setlocale(LC_CTYPE, "");
    block_signals();
    catch_signals();
    if (!(screen = newterm(terminal_type(), stdout, stdin)))
        return error_set(error, "cannot use this terminal; try --format text");
    atexit(restore);
    raw();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    curs_set(0);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_MILLISECONDS);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    fit_size();
    return true;
}

// A stop while another program has the terminal must not end with curses drawing over it.
void terminal_leave(void) {
    restore();
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &on_stop);
    sigprocmask(SIG_SETMASK, &usual_mask, NULL);
}

void terminal_return(void) {
    block_signals();
    sigaction(SIGTSTP, &on_stop, NULL);
    doupdate();
    fit_size();
}

void terminal_close(void) {
    terminal_leave();
    delscreen(TAKE(screen));
    if (ending_signal) {
        signal(ending_signal, SIG_DFL);
        raise(ending_signal);
    }
}

void terminal_await_enter(const char *message) {
    char line[256];
    dprintf(STDOUT_FILENO, "%s", message);
    while (!ending_signal && read(STDIN_FILENO, line, sizeof line) < 0 && errno == EINTR)
        continue;
}

void terminal_suspend(void) {
    terminal_leave();
    kill(0, SIGTSTP);
    terminal_return();
}

void terminal_flush(void) {
    refresh();
}

void terminal_repaint(void) {
    clearok(curscr, true);
}

static struct event key_event(int code) {
    static const struct {
        int code;
        const char *name;
    } names[] = {
        {KEY_UP, "Up"},        {KEY_DOWN, "Down"},       {KEY_LEFT, "Left"}, {KEY_RIGHT, "Right"},
        {KEY_PPAGE, "PgUp"},   {KEY_NPAGE, "PgDn"},      {KEY_HOME, "Home"}, {KEY_END, "End"},
        {KEY_BTAB, "BackTab"}, {KEY_ENTER, "Enter"},     {'\r', "Enter"},    {'\n', "Enter"},
        {'\t', "Tab"},         {' ', "Space"},           {'\033', "Esc"},    {KEY_F(1), "F1"},
        {'\b', "Erase"},       {KEY_BACKSPACE, "Erase"}, {'\177', "Erase"}};
    struct event event = {.kind = code <= UINT8_MAX ? EVENT_KEY : EVENT_NONE, .key = {(char)code}};
    if (code < ' ')
        snprintf(event.key, sizeof event.key, "Ctrl-%c", code + '@');
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].code == code) {
            event.kind = EVENT_KEY;
            snprintf(event.key, sizeof event.key, "%s", names[i].name);
        }
    return event;
}

static struct event mouse_event(void) {
    MEVENT mouse;
    if (getmouse(&mouse) != OK)
        return (struct event){.kind = EVENT_NONE};
    return (struct event){.kind = mouse.bstate & BUTTON1_PRESSED   ? EVENT_CLICK
                                  : mouse.bstate & BUTTON4_PRESSED ? EVENT_WHEEL_UP
                                  : mouse.bstate & BUTTON5_PRESSED ? EVENT_WHEEL_DOWN
                                                                   : EVENT_NONE,
                          .row = mouse.y,
                          .column = mouse.x};
}

struct event terminal_read(bool may_wait) {
    struct pollfd keyboard = {STDIN_FILENO, POLLIN, 0};
    wnoutrefresh(stdscr);
    int code = getch();
    if (code == ERR) {
        doupdate();
        if (!ending_signal)
            ppoll(&keyboard, 1, may_wait ? NULL : &(struct timespec){0}, &usual_mask);
        fit_size();
        code = getch();
    }
    if (ending_signal || keyboard.revents & (POLLHUP | POLLERR | POLLNVAL))
        return (struct event){.kind = EVENT_END};
    if (code == ERR)
        return (struct event){.kind = EVENT_NONE};
    return code == KEY_MOUSE ? mouse_event() : key_event(code);
}
