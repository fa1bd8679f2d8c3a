#include "gather/descriptors/mounts.h"

#include <sys/sysmacros.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/proc.h"

enum { MOUNTINFO_LIMIT = 16 << 20 };

// Any other file system is taken to be the host's own.
static const struct remote_type {
    const char *names; // for text_among
    enum lock_reach flock_reach, fcntl_reach;
    bool flock_is_fcntl;
} remote_types[] = {
    {"nfs nfs4", LOCKS_OF_ALL, LOCKS_OF_ALL, true},
    {"lustre ceph gfs2", LOCKS_OF_ALL, LOCKS_OF_ALL, false},
    {"gpfs", LOCKS_MAYBE_OF_ALL, LOCKS_OF_ALL, false},
    {"beegfs panfs wekafs dvs cifs smb3 ocfs2 afs pvfs2 9p virtiofs fuse*", LOCKS_MAYBE_OF_ALL,
     LOCKS_MAYBE_OF_ALL, false},
};

// The options of NFS and Lustre that keep locks from the server.
static void apply_options(char *options, struct mount *mount) {
    for (char *option; (option = strsep(&options, ","));) {
        if (text_among(option, "nolock localflock local_lock=all local_lock=flock"))
            mount->flock_reach = LOCKS_OF_HOST;
        if (text_among(option, "nolock localflock local_lock=all local_lock=posix"))
            mount->fcntl_reach = LOCKS_OF_HOST;
    }
    mount->flock_is_fcntl &=
        mount->flock_reach == LOCKS_OF_ALL && mount->fcntl_reach == LOCKS_OF_ALL;
}

// "ID PARENT MAJOR:MINOR ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS"
static bool parse_line(char *line, struct mount *mount) {
    char *rest = strstr(line, " - "), *end;
    if (!rest)
        return false;
    *rest = '\0';
    rest += strlen(" - ");
    strsep(&line, " ");
    strsep(&line, " ");
    const char *type = strsep(&rest, " ");
    strsep(&rest, " ");
    if (!line || !rest)
        return false;
    unsigned major = strtoul(line, &end, 10);
    *mount = (struct mount){.device = makedev(major, *end ? strtoul(end + 1, NULL, 10) : 0)};
    memcpy(mount->type, type, MIN(strlen(type), sizeof mount->type - 1));
    for (const struct remote_type *row = remote_types; row < remote_types + COUNT_OF(remote_types);
         row++)
        if (text_among(type, row->names)) {
            mount->is_remote = true;
            mount->flock_reach = row->flock_reach;
            mount->fcntl_reach = row->fcntl_reach;
            mount->flock_is_fcntl = row->flock_is_fcntl;
        }
    apply_options(rest, mount);
    return true;
}

bool mount_parse(const char *mountinfo, uint64_t id, struct mount *mount) {
    for (const char *line = mountinfo, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        if (strtoull(line, NULL, 10) == id) {
            AUTO_FREE char *copy = memory_copy(line, end - line);
            return parse_line(copy, mount);
        }
    }
    return false;
}

bool mount_find(pid_t pid, uint64_t id, struct mount *mount) {
    AUTO(buffer_release) struct buffer text = {0};
    return file_read(proc_path(pid, "mountinfo").text, MOUNTINFO_LIMIT, &text, NULL) && text.size &&
           mount_parse(text.data, id, mount);
}
