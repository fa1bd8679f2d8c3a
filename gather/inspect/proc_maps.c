#include "gather/inspect/proc_maps.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/files.h"

// Until the buffer has stopped moving, each mapping holds the offset of its path.
struct paths {
    struct buffer text;
    size_t last;
};

static const char *keep_path(struct paths *paths, const char *path) {
    if (!paths->text.size || strcmp(path, paths->text.data + paths->last) != 0) {
        paths->last = paths->text.size;
        buffer_append(&paths->text, path, strlen(path) + 1);
    }
    return (const char *)paths->last;
}

static char *settle_paths(struct paths *paths, mapping_list *mappings) {
    ARRAY_EACH (mapping, *mappings)
        mapping->path = paths->text.data + (uintptr_t)mapping->path;
    return paths->text.data;
}

// PROCMAP_QUERY of linux/fs.h, which older systems lack.
struct mapping_query {
    uint64_t size, flags, address;
    uint64_t start, end, rights, page_size, offset, inode;
    uint32_t major, minor, name_size, build_id_size;
    uint64_t name, build_id;
};
#define QUERY_MAPPING _IOWR('f', 17, struct mapping_query)
enum { MAY_READ = 1, MAY_WRITE = 2, MAY_EXECUTE = 4, AT_OR_AFTER = 0x10 };

static bool query_from(int maps, uint64_t address, struct mapping *mapping, char path[PATH_MAX]) {
    struct mapping_query query = {sizeof query, AT_OR_AFTER, address,
                                  .name_size = path ? PATH_MAX : 0, .name = (uintptr_t)path};
    if (path)
        path[0] = '\0';
    if (ioctl(maps, QUERY_MAPPING, &query) != 0)
        return false;
    *mapping = (struct mapping){.start = query.start,
                                .end = query.end,
                                .offset = query.offset,
                                .device = (uint64_t)query.major << 32 | query.minor,
                                .inode = query.inode,
                                .readable = query.rights & MAY_READ,
                                .writable = query.rights & MAY_WRITE,
                                .executable = query.rights & MAY_EXECUTE};
    return true;
}

static bool continues_file(const struct mapping *mapping, const struct mapping *before) {
    return mapping->inode && mapping->offset && mapping->inode == before->inode &&
           mapping->device == before->device;
}

// A path costs more than a second question, and most mappings have that of the one before.
bool proc_maps_query(int maps, mapping_list *mappings, char **text) {
    struct paths paths = {0};
    char path[PATH_MAX] = "";
    struct mapping before = {0}, mapping;
    while (query_from(maps, before.end, &mapping, NULL) &&
           (continues_file(&mapping, &before) || query_from(maps, before.end, &mapping, path))) {
        mapping.path = keep_path(&paths, path);
        *ARRAY_ADD(*mappings) = before = mapping;
    }
    if (errno != ENOENT) { // which says that there are no more
        buffer_release(&paths.text);
        mappings->count = 0;
        return false;
    }
    *text = settle_paths(&paths, mappings);
    return true;
}

// These two replace strtoull, which would take a tenth of a snapshot's time.
static uint64_t read_hex(char *text, char **end) {
    uint64_t number = 0;
    for (text += *text == ' '; (*text >= '0' && *text <= '9') || (*text >= 'a' && *text <= 'f');
         text++)
        number = number << 4 | (*text <= '9' ? *text - '0' : *text - 'a' + 10);
    *end = text;
    return number;
}

static uint64_t read_decimal(char *text, char **end) {
    uint64_t number = 0;
    for (text += *text == ' '; *text >= '0' && *text <= '9'; text++)
        number = 10 * number + (*text - '0');
    *end = text;
    return number;
}

// Reads "start-end rwxp offset major:minor inode path" and returns the next line.
static char *parse_mapping(char *line, struct mapping *mapping) {
    char *end = strchrnul(line, '\n'), *next = *end ? end + 1 : end;
    *end = '\0';
    mapping->path = "";
    mapping->start = read_hex(line, &line);
    if (end - line < 20)
        return next;
    mapping->end = read_hex(line + 1, &line);
    mapping->readable = line[1] == 'r';
    mapping->writable = line[2] == 'w';
    mapping->executable = line[3] == 'x';
    mapping->offset = read_hex(line + 5, &line);
    mapping->device = read_hex(line, &line) << 32;
    mapping->device |= read_hex(line + 1, &line);
    mapping->inode = read_decimal(line, &line);
    mapping->path = line + strspn(line, " ");
    return next;
}

void proc_maps_parse(int maps, mapping_list *mappings, char **text) {
    enum { MAPS_LIMIT = 256 << 20 };
    AUTO(buffer_release) struct buffer lines = {0};
    struct paths paths = {0};
    if (!file_read_descriptor(maps, MAPS_LIMIT, &lines))
        return;
    for (char *line = lines.data; *line;) {
        struct mapping *mapping = ARRAY_ADD(*mappings);
        line = parse_mapping(line, mapping);
        mapping->path = keep_path(&paths, mapping->path);
    }
    *text = settle_paths(&paths, mappings);
}
