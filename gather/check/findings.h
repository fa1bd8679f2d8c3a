// What the check's jobs show about a site, a topic at a time, with the remedy for each fault.
#pragma once

#include "gather/check/site.h"

// Adds a line for each topic to `text`, which is not yet escaped.
void findings_write(const struct site *site, struct buffer *text);

// Whether the report of that job reached the user with every rank's stack and the right suspect.
bool findings_report_is_whole(const struct site *site, const struct trial *trial);
