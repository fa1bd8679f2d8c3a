// Fitting text into a few lines of the summary's width.
#pragma once

#include "common/text.h"

// Appends at most `limit` lines, broken at spaces. If that is not all, the last ends in "...".
// Returns how many there are.
size_t screen_lines_add(struct buffer *out, const struct buffer *text, size_t limit);
// How many it would take without a limit.
size_t screen_lines_count(const struct buffer *text);
// Appends the first `limit` lines as they are, and returns how many there were.
size_t screen_lines_keep(struct buffer *out, const struct buffer *text, size_t limit);
