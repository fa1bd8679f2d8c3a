// Stands in for the OTF2 library in a build without it.
#include "viewer/trace/archive.h"

void archive_print_definitions(const void *anchor) {
    definition_print_text((struct definition){.kind = DEFINITIONS_PROBLEM},
                          "this atpview was built without the OTF2 library");
}

void archive_print_lanes(const void *order) {
}
