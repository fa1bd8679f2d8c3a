// Two ways to read an open /proc/PID/maps. Both fill an empty list, whose paths lie in `*text`.
#pragma once

#include "gather/inspect/process_source.h"

// Asks for one mapping after another, which takes about half the time. Returns false, with the
// list left empty, if the kernel refuses, as it does before Linux 6.11.
bool proc_maps_query(int maps, mapping_list *mappings, char **text);

void proc_maps_parse(int maps, mapping_list *mappings, char **text);
