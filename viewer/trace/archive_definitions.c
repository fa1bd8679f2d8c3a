// Prints the global definitions that a timeline needs.
#include <sys/stat.h>

#include "viewer/trace/archive.h"
#include "viewer/trace/archive_reader.h"

static OTF2_CallbackCode print(struct definition definition) {
    definition_print(definition, NULL, 0);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_clock(void *unused, uint64_t resolution, uint64_t start,
                                  uint64_t length, uint64_t wall_clock) {
    return print((struct definition){DEFINITION_CLOCK, .clock = {resolution, start, length}});
}

static OTF2_CallbackCode on_string(void *unused, OTF2_StringRef self, const char *text) {
    definition_print_text((struct definition){DEFINITION_STRING, .self = self}, text);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_attribute(void *unused, OTF2_AttributeRef self, OTF2_StringRef name,
                                      OTF2_StringRef description, OTF2_Type type) {
    return print((struct definition){DEFINITION_ATTRIBUTE, name, self});
}

static OTF2_CallbackCode on_node(void *unused, OTF2_SystemTreeNodeRef self, OTF2_StringRef name,
                                 OTF2_StringRef class, OTF2_SystemTreeNodeRef parent) {
    return print((struct definition){DEFINITION_HOST, name, self});
}

static OTF2_CallbackCode on_location_group(void *unused, OTF2_LocationGroupRef self,
                                           OTF2_StringRef name, OTF2_LocationGroupType type,
                                           OTF2_SystemTreeNodeRef host,
                                           OTF2_LocationGroupRef creator) {
    return print((struct definition){DEFINITION_RANK, name, self, .rank = {host}});
}

static OTF2_CallbackCode on_location(void *unused, OTF2_LocationRef self, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef rank) {
    return print((struct definition){DEFINITION_THREAD, name, self, .thread = {events, rank}});
}

static OTF2_CallbackCode on_region(void *unused, OTF2_RegionRef self, OTF2_StringRef name,
                                   OTF2_StringRef canonical_name, OTF2_StringRef description,
                                   OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t line,
                                   uint32_t last_line) {
    bool is_collective =
        role == OTF2_REGION_ROLE_BARRIER || role == OTF2_REGION_ROLE_COLL_ONE2ALL ||
        role == OTF2_REGION_ROLE_COLL_ALL2ONE || role == OTF2_REGION_ROLE_COLL_ALL2ALL;
    return print((struct definition){
        DEFINITION_REGION, name, self,
        .region = {description, file, line, paradigm == OTF2_PARADIGM_MPI, is_collective}});
}

static OTF2_CallbackCode on_group(void *unused, OTF2_GroupRef self, OTF2_StringRef name,
                                  OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
                                  uint32_t count, const uint64_t *members) {
    struct definition group = {
        DEFINITION_GROUP, name, self,
        .group = {type == OTF2_GROUP_TYPE_COMM_SELF, flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS}};
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS)
        group = (struct definition){DEFINITION_WORLD};
    if (paradigm == OTF2_PARADIGM_MPI)
        definition_print(group, members, count * sizeof *members);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_intercomm(void *unused, OTF2_CommRef self, OTF2_StringRef name,
                                      OTF2_GroupRef one, OTF2_GroupRef other, OTF2_CommRef common,
                                      OTF2_CommFlag flags) {
    return print(
        (struct definition){DEFINITION_COMMUNICATOR, name, self, .communicator = {{one, other}}});
}

static OTF2_CallbackCode on_comm(void *unused, OTF2_CommRef self, OTF2_StringRef name,
                                 OTF2_GroupRef group, OTF2_CommRef parent, OTF2_CommFlag flags) {
    return on_intercomm(unused, self, name, group, group, parent, flags);
}

static OTF2_GlobalDefReaderCallbacks *make_callbacks(void) {
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(callbacks, on_clock);
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks, on_string);
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(callbacks, on_attribute);
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(callbacks, on_node);
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(callbacks, on_location_group);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks, on_region);
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(callbacks, on_group);
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(callbacks, on_comm);
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(callbacks, on_intercomm);
    return callbacks;
}

// Returns what is wrong, or NULL. In a file that is cut short the library may go round for ever, so
// it is asked for no more records than the file has bytes.
static const char *print_all(const char *anchor) {
    AUTO_FREE char *path = text_format("%.*s.def", (int)(strlen(anchor) - strlen(".otf2")), anchor);
    struct stat status;
    uint64_t expected = 0, count = 0;
    OTF2_Reader *reader = archive_open(anchor);
    if (!reader)
        return "it is damaged: the OTF2 library does not accept its anchor file";
    if (stat(path, &status) != 0)
        return "its file of definitions is missing";
    archive_allow_time_for(status.st_size);
    OTF2_Reader_GetNumberOfGlobalDefinitions(reader, &expected);
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    bool is_whole =
        definitions &&
        !OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, make_callbacks(), NULL) &&
        !OTF2_Reader_ReadGlobalDefinitions(reader, definitions, status.st_size, &count) &&
        count == expected;
    return is_whole ? NULL : "its definitions are damaged or cut short";
}

void archive_print_definitions(const void *anchor) {
    const char *problem = print_all(anchor);
    definition_print_text((struct definition){problem ? DEFINITIONS_PROBLEM : DEFINITIONS_END},
                          problem ?: "");
}
