// Writing HTML in which other people's names stay text.
#pragma once

#include "common/text.h"

// Safe in an element and in a quoted attribute. NULL is no text.
void html_text(struct buffer *out, const char *text);
// `class` may be NULL.
void html_element(struct buffer *out, const char *tag, const char *class, const char *text);
