// Reads commands from standard input: on a terminal with editing, history and completion.
#pragma once

#include <stdbool.h>

// Returns the ways in which `beginning` could go on, whole and one to a line. The editor frees it.
typedef char *completer(const char *beginning, void *context);

struct line_editor *line_editor_create(completer *complete, void *context);
void line_editor_destroy(struct line_editor **editor);

// Whether a person is at the other end.
bool line_editor_is_interactive(void);
// The next line, or NULL at the end of input. Ctrl-C starts it afresh. The caller frees it.
char *line_editor_read(struct line_editor *editor, const char *prompt);
