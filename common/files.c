#include "common/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"

bool file_read_descriptor(int descriptor, size_t limit, struct buffer *contents) {
    char block[1 << 15];
    buffer_add(contents, "");
    for (size_t total = 0; total <= limit;) {
        ssize_t length = TEMP_FAILURE_RETRY(read(descriptor, block, sizeof block));
        if (length <= 0)
            return length == 0;
        buffer_append(contents, block, length);
        total += length;
    }
    errno = EFBIG;
    return false;
}

bool file_read(const char *path, size_t limit, struct buffer *contents, struct error *error) {
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return error_system(error, "cannot read %s", path);
    errno = EFBIG;
    if ((size_t)status.st_size <= limit && file_read_descriptor(descriptor, limit, contents))
        return true;
    if (errno == EFBIG)
        return error_set(error, "%s is larger than the limit of %s", path, size_phrase(limit).text);
    return error_system(error, "cannot read %s", path);
}

ssize_t file_peek(const char *path, char *text, size_t size) {
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? -1 : read(descriptor, text, size - 1);
    text[MAX(length, 0)] = '\0';
    return length;
}

bool file_write_all(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t length =
            TEMP_FAILURE_RETRY(write(descriptor, (const char *)bytes + done, size - done));
        if (length < 0)
            return false;
        done += length;
    }
    return true;
}

static bool move_into_place(const char *draft, const char *path, enum file_mode mode) {
    if (mode == FILE_REPLACE)
        return rename(draft, path) == 0;
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
        return true;
    // NFS and Lustre lack RENAME_NOREPLACE, but link() is atomic on them.
    if (errno == EEXIST || link(draft, path) != 0)
        return false;
    unlink(draft);
    return true;
}

bool file_publish(const char *path, const void *bytes, size_t size, enum file_mode mode,
                  struct error *error) {
    const char *name = text_basename(path);
    AUTO_FREE char *draft = text_format("%.*s.%s.XXXXXX", (int)(name - path), path, name);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return error_system(error, "cannot write %s", path);
    bool written = file_write_all(descriptor, bytes, size);
    // A network file system may report a full disk only at close.
    if (close(descriptor) == 0 && written && move_into_place(draft, path, mode))
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return error_system(error, "cannot write %s", path);
}

// The client checks a directory with the server whenever it is opened.
static bool open_and_close(const char *path) {
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return directory >= 0 && close(directory) == 0;
}

void path_refresh(const char *path) {
    size_t length = text_basename(path) - path;
    AUTO_FREE char *parent = length ? memory_copy(path, MAX(length - 1, 1)) : text_copy(".");
    if (open_and_close(parent) || errno != ENOENT || length <= 1)
        return;
    path_refresh(parent);
    open_and_close(parent);
}

bool directory_make(const char *path, struct error *error) {
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    size_t length = text_basename(path) - path;
    if (errno == ENOENT && length > 1) {
        AUTO_FREE char *parent = memory_copy(path, length - 1);
        if (!directory_make(parent, error))
            return false;
        if (mkdir(path, 0700) == 0 || errno == EEXIST)
            return true;
    }
    return error_system(error, "cannot create %s", path);
}

void directory_remove(const char *path) {
    // Another host may add a file between the sweep and the rmdir.
    for (int attempt = 0; attempt < 8; attempt++) {
        DIR *directory = opendir(path);
        if (!directory)
            return;
        for (struct dirent *entry; (entry = readdir(directory));)
            unlinkat(dirfd(directory), entry->d_name, 0);
        closedir(directory);
        if (rmdir(path) == 0 || errno != ENOTEMPTY)
            return;
    }
}

char *path_absolute(const char *path) {
    AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    if (!here)
        return text_copy(path);
    while (text_starts(path, "./"))
        path += 2;
    if (!*path || strcmp(path, ".") == 0)
        return TAKE(here);
    return text_format("%s/%s", here[1] ? here : "", path);
}

char *path_beside_program(const char *relative) {
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return text_copy(relative);
    AUTO_FREE char *path =
        text_format("%.*s%s", (int)(text_basename(program) - program), program, relative);
    char *resolved = realpath(path, NULL);
    return resolved ? resolved : TAKE(path);
}

char *path_of_command(const char *command) {
    if (strchr(command, '/'))
        return text_copy(command);
    const char *search = getenv("PATH");
    for (search = search ? search : "/bin:/usr/bin";; search++) {
        int length = (int)strcspn(search, ":");
        AUTO_FREE char *path = text_format("%.*s%s%s", length, search, length ? "/" : "", command);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return TAKE(path);
        search += length;
        if (!*search)
            return NULL;
    }
}
