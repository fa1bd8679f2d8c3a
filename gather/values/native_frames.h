// The source of values for compiled code, which goes by its DWARF.
#pragma once

#include "gather/values/rank_values.h"

bool native_frame_has_variables(const struct frame *frame);
void native_frames_read(struct values_reader *reader, const struct values_thread *thread);
