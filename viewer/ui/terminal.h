// The terminal: taking it over, reading keys, and giving it back however the program ends.
#pragma once

#include "common/error.h"

// Whether standard output is a terminal that can show the viewer, with a keyboard to go with it.
bool terminal_is_usable(void);

bool terminal_open(struct error *error);
// If a signal asked for the end, this dies of it.
void terminal_close(void);

// Lends the terminal out, in the state in which it was found.
void terminal_leave(void);
void terminal_return(void);
// While it is lent out: shows a line, and waits for Enter.
void terminal_await_enter(const char *message);
// What Ctrl-Z does.
void terminal_suspend(void);
// Shows what was drawn, before something that takes long.
void terminal_flush(void);
// Paints every cell again at the next update.
void terminal_repaint(void);

struct event {
    enum {
        EVENT_NONE, // the size has changed, a child has ended, or no key was waiting
        EVENT_KEY,
        EVENT_CLICK,
        EVENT_WHEEL_UP,
        EVENT_WHEEL_DOWN,
        EVENT_END, // the terminal is gone, or a signal asks for the end
    } kind;
    char key[8]; // "j", "Down", "Ctrl-D"; one byte of it for a character that is not ASCII
    int row, column;
};
// Unless more keys are waiting, this first sends what was drawn.
struct event terminal_read(bool may_wait);
