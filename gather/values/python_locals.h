// The source of values for Python's frames.
#pragma once

#include "gather/values/rank_values.h"

bool python_frame_has_variables(const struct frame *frame);
void python_frames_read(struct values_reader *reader, const struct values_thread *thread);
