#include <inttypes.h>
#include <otf2/otf2.h>

#include "gather/archive/calls.h"
#include "gather/archive/losses.h"
#include "gather/archive/otf2_archive.h"
#include "tree-merge/model/intern.h"

struct definitions {
    const struct job_trace *trace;
    OTF2_GlobalDefWriter *out;
    ARRAY(const char *) strings; // interned
    struct hash_index by_address;
};

static OTF2_StringRef string(struct definitions *definitions, const char *text) {
    const char *interned = intern(text);
    uint64_t hash = hash_mix(0, (uintptr_t)interned);
    for (size_t cursor = 0, at; definitions->strings.count &&
                                hash_index_next(&definitions->by_address, hash, &cursor, &at);)
        if (definitions->strings.items[at] == interned)
            return at;
    OTF2_StringRef ref = definitions->strings.count;
    hash_index_add(&definitions->by_address, hash, ref);
    *ARRAY_ADD(definitions->strings) = interned;
    OTF2_GlobalDefWriter_WriteString(definitions->out, ref, interned ? interned : "");
    return ref;
}

static void define_attributes(struct definitions *definitions) {
    static const struct {
        const char *name, *description;
        OTF2_Type type;
    } rows[] = {
        [ATTRIBUTE_POLLS] = {"polls", "How many tests or probes in a row found nothing",
                             OTF2_TYPE_UINT64},
        [ATTRIBUTE_TIME_IN_POLLS] = {"time in polls", "The nanoseconds within those calls",
                                     OTF2_TYPE_UINT64},
        [ATTRIBUTE_UNFINISHED] = {"unfinished", "The call never returned", OTF2_TYPE_UINT8}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        OTF2_GlobalDefWriter_WriteAttribute(definitions->out, i, string(definitions, rows[i].name),
                                            string(definitions, rows[i].description), rows[i].type);
}

// Node 0 is the machine. Containers on one host have a file each, and share a node.
static void define_places(struct definitions *definitions) {
    const struct job_trace *trace = definitions->trace;
    OTF2_GlobalDefWriter *out = definitions->out;
    OTF2_StringRef machine = string(definitions, "machine"), node = string(definitions, "node");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, machine, machine,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    AUTO_FREE uint32_t *node_by_name =
        NEW(uint32_t, definitions->strings.count + trace->hosts.count + 1);
    AUTO_FREE uint32_t *nodes = NEW(uint32_t, trace->size);
    for (uint32_t rank = 0, used = 0; rank < trace->size; rank++) {
        uint32_t host = trace->ranks[rank].host;
        OTF2_StringRef name =
            string(definitions, host == NONE ? "unknown" : trace->hosts.items[host].header.host);
        if (!node_by_name[name])
            OTF2_GlobalDefWriter_WriteSystemTreeNode(out, node_by_name[name] = ++used, name, node,
                                                     0);
        nodes[rank] = node_by_name[name];
    }
    for (uint32_t rank = 0; rank < trace->size; rank++)
        OTF2_GlobalDefWriter_WriteLocationGroup(
            out, rank, string(definitions, short_format("MPI Rank %u", rank).text),
            OTF2_LOCATION_GROUP_TYPE_PROCESS, nodes[rank], OTF2_UNDEFINED_LOCATION_GROUP);
    ARRAY_EACH (location, trace->locations)
        OTF2_GlobalDefWriter_WriteLocation(
            out, location_ref(location),
            string(definitions, short_format("Thread %u", location->thread).text),
            OTF2_LOCATION_TYPE_CPU_THREAD, location->written, location->rank);
}

static OTF2_RegionRole role_of(unsigned call) {
#define ROW(name, twin, operation, role, flow) \
    [CALL_##name] = OTF2_REGION_ROLE_##role, [CALL_##twin] = OTF2_REGION_ROLE_##role,
    static const OTF2_RegionRole roles[1 << CALL_BITS] = {COLLECTIVES(ROW)};
    const char *name = traced_call_name(call);
    return call_is_collective(call)                           ? roles[call]
           : call <= CALL_Cancel                              ? OTF2_REGION_ROLE_POINT2POINT
           : text_among(name, "MPI_Neighbor* MPI_Ineighbor*") ? OTF2_REGION_ROLE_COLL_OTHER
           : text_starts(name, "MPI_File_")                   ? OTF2_REGION_ROLE_FILE_IO
           : call >= CALL_Win_create && call < CALL_COUNT     ? OTF2_REGION_ROLE_RMA
                                                              : OTF2_REGION_ROLE_FUNCTION;
}

static void define_regions(struct definitions *definitions) {
    ARRAY_EACH (region, definitions->trace->regions) {
        OTF2_StringRef name = string(definitions, traced_call_name(region->call));
        OTF2_GlobalDefWriter_WriteRegion(
            definitions->out, region - definitions->trace->regions.items, name, name,
            string(definitions, region->function), role_of(region->call), OTF2_PARADIGM_MPI,
            OTF2_REGION_FLAG_NONE,
            region->file ? string(definitions, region->file) : OTF2_UNDEFINED_STRING, region->line,
            region->line);
    }
}

// Group 0 gives each rank's location, and the others hold ranks.
static void define_comms(struct definitions *definitions) {
    const struct job_trace *trace = definitions->trace;
    OTF2_GlobalDefWriter *out = definitions->out;
    OTF2_StringRef nameless = string(definitions, "");
    AUTO_FREE uint64_t *ranks = NEW(uint64_t, trace->size);
    AUTO_FREE const struct traced_comm **by_ref =
        NEW(const struct traced_comm *, trace->comms.count + 1);
    for (uint32_t rank = 0; rank < trace->size; rank++)
        ranks[rank] = rank;
    OTF2_GlobalDefWriter_WriteGroup(out, 0, nameless, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                    OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, trace->size, ranks);
    ARRAY_EACH (comm, trace->comms)
        if (comm->ref != NONE)
            by_ref[comm->ref] = comm;
    for (uint32_t ref = 0; by_ref[ref]; ref++) {
        const struct traced_comm *comm = by_ref[ref];
        for (size_t i = 0; i < comm->members.count; i++)
            ranks[i] = comm->members.items[i].rank;
        OTF2_GlobalDefWriter_WriteGroup(out, ref + 1, nameless, OTF2_GROUP_TYPE_COMM_GROUP,
                                        OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
                                        comm->members.count, ranks);
        struct short_string numbered = short_format("Communicator %u", ref);
        OTF2_GlobalDefWriter_WriteComm(out, ref,
                                       string(definitions, comm->name ? comm->name : numbered.text),
                                       ref + 1, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    }
}

static void write_definitions(const struct job_trace *trace, OTF2_Archive *archive) {
    OTF2_Archive_OpenDefFiles(archive); // readers expect one for each location
    ARRAY_EACH (location, trace->locations)
        OTF2_Archive_CloseDefWriter(archive,
                                    OTF2_Archive_GetDefWriter(archive, location_ref(location)));
    OTF2_Archive_CloseDefFiles(archive);
    struct definitions definitions = {trace, OTF2_Archive_GetGlobalDefWriter(archive)};
    if (!definitions.out)
        return;
    OTF2_GlobalDefWriter_WriteClockProperties(definitions.out, SECOND, 0, trace->end, trace->wall);
    OTF2_GlobalDefWriter_WriteParadigm(definitions.out, OTF2_PARADIGM_MPI,
                                       string(&definitions, "MPI"), OTF2_PARADIGM_CLASS_PROCESS);
    define_attributes(&definitions);
    define_places(&definitions);
    define_regions(&definitions);
    define_comms(&definitions);
    free(definitions.strings.items);
    hash_index_release(&definitions.by_address);
}

// The library passes each of its failures through here, so its results need no check one by one.
static OTF2_ErrorCode note_error(void *first, const char *file, uint64_t line, const char *function,
                                 OTF2_ErrorCode code, const char *format, va_list arguments) {
    if (code > OTF2_SUCCESS && *(OTF2_ErrorCode *)first == OTF2_SUCCESS)
        *(OTF2_ErrorCode *)first = code;
    return code;
}

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final) {
    return OTF2_FLUSH;
}

// A group of all ranks must fit into one chunk.
static uint64_t definition_chunk_size(const struct job_trace *trace) {
    enum { BYTES_PER_MEMBER = 10 };
    uint64_t size = OTF2_CHUNK_SIZE_MIN;
    while (size < OTF2_CHUNK_SIZE_MAX && size < (uint64_t)trace->size * BYTES_PER_MEMBER)
        size *= 2;
    return size;
}

bool otf2_write(struct job_trace *trace, const char *folder, struct error *error) {
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static OTF2_ErrorCode failure;
    failure = OTF2_SUCCESS;
    OTF2_Error_RegisterCallback(note_error, &failure);
    OTF2_Archive *archive = OTF2_Archive_Open(folder, "traces", OTF2_FILEMODE_WRITE,
                                              OTF2_CHUNK_SIZE_MIN, definition_chunk_size(trace),
                                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (archive) {
        OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
        OTF2_Archive_SetSerialCollectiveCallbacks(archive);
        OTF2_Archive_SetCreator(archive, "ATP " ATP_VERSION);
        OTF2_Archive_SetProperty(archive, "ATP::DROPPED_CALLS",
                                 short_format("%" PRIu64, losses_dropped_calls(trace)).text, true);
        otf2_write_events(trace, archive);
        write_definitions(trace, archive);
        OTF2_Archive_Close(archive);
    }
    return (archive && failure == OTF2_SUCCESS) ||
           error_set(error, "cannot write the archive: %s", OTF2_Error_GetDescription(failure));
}
