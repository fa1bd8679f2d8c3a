#include "viewer/trace/definitions.h"

#include <stdio.h>

#include "tree-merge/model/intern.h"

// A page's script counts nanoseconds exactly up to here, which is 104 days.
#define LONGEST_TRACE 9e15

void definition_print(struct definition definition, const void *data, size_t size) {
    static const uint64_t zeros;
    definition.words = (size + sizeof zeros - 1) / sizeof zeros;
    fwrite(&definition, sizeof definition, 1, stdout);
    if (size)
        fwrite(data, 1, size, stdout);
    fwrite(&zeros, 1, definition.words * sizeof zeros - size, stdout);
}

void definition_print_text(struct definition definition, const char *text) {
    definition_print(definition, text, strlen(text) + 1);
}

static int order_definitions(const void *left, const void *right) {
    const struct definition *a = *(struct definition *const *)left,
                            *b = *(struct definition *const *)right;
    return ORDER(a->kind, b->kind) ?: ORDER(a->self, b->self);
}

// References mostly count from 0 without gaps, and this is asked for every event.
const struct definition *definitions_find(const struct definitions *definitions,
                                          enum definition_kind kind, uint64_t self) {
    struct definition **all = definitions->sorted.items + definitions->starts[kind];
    size_t count = definitions->starts[kind + 1] - definitions->starts[kind];
    if (self < count && all[self]->self == self)
        return all[self];
    const struct definition *wanted = &(struct definition){.kind = kind, .self = self};
    struct definition **found = bsearch(&wanted, all, count, sizeof(void *), order_definitions);
    return found ? *found : NULL;
}

static double to_nanoseconds(const struct definition *clock, uint64_t ticks) {
    return (double)ticks * (SECOND / (double)clock->clock.ticks_per_second);
}

nanos definitions_time(const struct definitions *definitions, uint64_t ticks) {
    const struct definition *clock = definitions->clock;
    if (ticks < clock->clock.start || ticks - clock->clock.start > clock->clock.length)
        return -1;
    ticks -= clock->clock.start;
    return clock->clock.ticks_per_second == SECOND ? (nanos)ticks
                                                   : (nanos)to_nanoseconds(clock, ticks);
}

static const char *text_of(const struct definitions *definitions, uint32_t string) {
    const struct definition *found = definitions_find(definitions, DEFINITION_STRING, string);
    return found ? intern((const char *)found->data) : NULL;
}

static bool split(struct definitions *definitions, struct error *error) {
    const struct buffer *printed = &definitions->printed;
    for (size_t at = 0; at + sizeof(struct definition) <= printed->size;) {
        struct definition *definition = (struct definition *)(printed->data + at);
        at += sizeof *definition + definition->words * sizeof(uint64_t);
        if (at > printed->size || definition->kind > DEFINITIONS_PROBLEM)
            break;
        if (definition->kind == DEFINITIONS_PROBLEM)
            return error_set(error, "%s", (const char *)definition->data);
        if (definition->kind == DEFINITIONS_END)
            return true;
        *ARRAY_ADD(definitions->sorted) = definition;
    }
    return error_set(error, "it is damaged: the OTF2 library failed on it");
}

static void sort(struct definitions *definitions) {
    ARRAY_SORT(definitions->sorted, order_definitions);
    ARRAY_EACH (definition, definitions->sorted)
        definitions->starts[(*definition)->kind + 1]++;
    for (int kind = 0; kind < DEFINITIONS_END; kind++)
        definitions->starts[kind + 1] += definitions->starts[kind];
}

static enum region_kind kind_of(const char *name, bool is_collective) {
    static const char *const names[REGION_OTHER] = {
        [REGION_SEND] = "Send Send_c Isend Isend_c Bsend* Ibsend* Ssend* Issend* Rsend* Irsend* "
                        "Send_init*",
        [REGION_RECEIVE] = "Recv* Irecv* Mrecv* Imrecv* Sendrecv* Isendrecv* Probe Iprobe Mprobe "
                           "Improbe",
        [REGION_WAIT] = "Wait* Test* Request_get_status",
        [REGION_COLLECTIVE] = "Barrier Bcast* Reduce* Scan* Exscan* Gather* Scatter* Allreduce* "
                              "Allgather* Alltoall* Neighbor_* Ibarrier Ibcast* Ireduce* Iscan* "
                              "Iexscan* Igather* Iscatter* Iall* Ineighbor_*"};
    for (enum region_kind kind = 0; text_starts(name, "MPI_") && kind < REGION_OTHER; kind++)
        if (text_among(name + strlen("MPI_"), names[kind]))
            return kind;
    return is_collective ? REGION_COLLECTIVE : REGION_OTHER;
}

static void add_region(const struct definitions *definitions, struct definition *region,
                       struct trace *trace) {
    const char *name = text_of(definitions, region->name) ?: "?";
    if ((!region->region.is_mpi && !text_starts(name, "MPI_")) ||
        trace->regions.count == REGION_LIMIT)
        return;
    region->index = trace->regions.count;
    *ARRAY_ADD(trace->regions) =
        (struct trace_region){.name = name,
                              .caller = text_of(definitions, region->region.caller),
                              .file = text_of(definitions, region->region.file),
                              .line = region->region.line,
                              .kind = kind_of(name, region->region.is_collective)};
}

static void add_lane(const struct definitions *definitions, const struct definition *thread,
                     struct trace *trace) {
    const struct definition *rank =
        definitions_find(definitions, DEFINITION_RANK, thread->thread.rank);
    if (!rank || rank->self >= RANK_LIMIT)
        return;
    const struct definition *host = definitions_find(definitions, DEFINITION_HOST, rank->rank.host);
    *ARRAY_ADD(trace->lanes) =
        (struct lane){.location = thread->self,
                      .rank = rank->self,
                      .host = host ? text_of(definitions, host->name) : NULL};
}

static void translate_members(const struct definitions *definitions, struct definition *group) {
    const struct definition *world = definitions_find(definitions, DEFINITION_WORLD, 0);
    for (uint64_t *member = group->data; member < group->data + group->words; member++) {
        const struct definition *thread =
            world && *member < world->words
                ? definitions_find(definitions, DEFINITION_THREAD, world->data[*member])
                : NULL;
        *member = thread ? MIN(thread->thread.rank, NO_PEER) : NO_PEER;
    }
}

static void add_attribute(struct definitions *definitions, const struct definition *attribute) {
    static const char *const names[LEAVE_ATTRIBUTE_COUNT] = {"polls", "time in polls",
                                                             "unfinished"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_order(text_of(definitions, attribute->name), names[i]) == 0)
            definitions->attributes[i] = attribute;
}

static void take_in(struct definitions *definitions, struct definition *definition,
                    struct trace *trace) {
    if (definition->kind == DEFINITION_REGION) {
        add_region(definitions, definition, trace);
    } else if (definition->kind == DEFINITION_ATTRIBUTE) {
        add_attribute(definitions, definition);
    } else if (definition->kind == DEFINITION_THREAD) {
        add_lane(definitions, definition, trace);
    } else if (definition->kind == DEFINITION_GROUP) {
        translate_members(definitions, definition);
    } else if (definition->kind == DEFINITION_COMMUNICATOR) {
        definition->index = trace->communicators.count;
        *ARRAY_ADD(trace->communicators) = text_of(definitions, definition->name);
    }
}

static int order_lanes(const void *left, const void *right) {
    const struct lane *a = left, *b = right;
    return ORDER(a->rank, b->rank) ?: ORDER(a->location, b->location);
}

bool definitions_read(struct definitions *definitions, struct trace *trace, struct error *error) {
    if (!split(definitions, error))
        return false;
    sort(definitions);
    const struct definition *clock = definitions->clock =
        definitions->sorted.count ? definitions_find(definitions, DEFINITION_CLOCK, 0) : NULL;
    if (!clock || !clock->clock.ticks_per_second ||
        to_nanoseconds(clock, clock->clock.length) > LONGEST_TRACE ||
        clock->clock.start > UINT64_MAX - clock->clock.length)
        return error_set(error, "it is damaged: its clock makes no sense");
    trace->length = MAX(definitions_time(definitions, clock->clock.start + clock->clock.length), 1);
    *ARRAY_ADD(trace->regions) = (struct trace_region){"Not recorded", .kind = REGION_UNKNOWN};
    *ARRAY_ADD(trace->regions) = (struct trace_region){"Damaged", .kind = REGION_UNKNOWN};
    ARRAY_EACH (definition, definitions->sorted)
        take_in(definitions, *definition, trace);
    ARRAY_SORT(trace->lanes, order_lanes);
    for (size_t i = 1; i < trace->lanes.count; i++)
        if (trace->lanes.items[i].rank == trace->lanes.items[i - 1].rank)
            trace->lanes.items[i].thread = trace->lanes.items[i - 1].thread + 1;
    return trace->lanes.count || error_set(error, "it has no ranks");
}

void definitions_release(struct definitions *definitions) {
    buffer_release(&definitions->printed);
    free(definitions->sorted.items);
}
