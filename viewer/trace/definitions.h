// The global definitions of an archive: its clock, ranks, regions and communicators.
#pragma once

#include "viewer/trace/trace.h"

enum definition_kind {
    DEFINITION_CLOCK,
    DEFINITION_STRING, // with its text
    DEFINITION_ATTRIBUTE,
    DEFINITION_HOST,
    DEFINITION_RANK,
    DEFINITION_THREAD,
    DEFINITION_REGION,
    DEFINITION_WORLD, // with the location of each rank
    DEFINITION_GROUP, // with its members, as indices into the world
    DEFINITION_COMMUNICATOR,
    DEFINITIONS_END,
    DEFINITIONS_PROBLEM, // with its text
};

// Numbers that name other definitions are the archive's references.
struct definition {
    enum definition_kind kind;
    uint32_t name;
    uint64_t self;
    union {
        struct {
            uint64_t ticks_per_second, start, length;
        } clock;
        struct {
            uint32_t host;
        } rank;
        struct {
            uint64_t events;
            uint32_t rank;
        } thread;
        struct {
            uint32_t caller, file, line;
            bool is_mpi, is_collective;
        } region;
        struct {
            bool is_self, needs_no_translation;
        } group;
        struct {
            uint32_t groups[2]; // the same twice, but for an intercommunicator
        } communicator;
    };
    uint32_t index; // a region's or communicator's place in the trace; 0 for a region outside MPI
    uint32_t words;
    uint64_t data[];
};

void definition_print(struct definition definition, const void *data, size_t size);
void definition_print_text(struct definition definition, const char *text);

// What ATP's traces add to a Leave.
enum leave_attribute { LEAVE_POLLS, LEAVE_TIME_IN_POLLS, LEAVE_UNFINISHED, LEAVE_ATTRIBUTE_COUNT };

struct definitions {
    struct buffer printed;
    ARRAY(struct definition *) sorted;  // by kind and reference
    size_t starts[DEFINITIONS_END + 1]; // of each kind in `sorted`
    const struct definition *clock;
    const struct definition *attributes[LEAVE_ATTRIBUTE_COUNT]; // may be NULL
};

// Takes in `printed`, and gives the trace all but its calls. Groups then list world ranks.
bool definitions_read(struct definitions *definitions, struct trace *trace, struct error *error);
void definitions_release(struct definitions *definitions);

// NULL if there is none.
const struct definition *definitions_find(const struct definitions *definitions,
                                          enum definition_kind kind, uint64_t self);
// A timestamp as a time of the trace, or -1 if it lies outside.
nanos definitions_time(const struct definitions *definitions, uint64_t ticks);
