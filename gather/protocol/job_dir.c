#include "gather/protocol/job_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tree-merge/json/json.h"

void job_dir_init(struct job_dir *dir, const char *state_dir, const struct launch *launch) {
    dir->path = text_format("%s/%s-%016" PRIx64, state_dir, launch->id, launch->key);
}

void job_dir_release(struct job_dir *dir) {
    memory_release(&dir->path);
}

// Opening the folder makes an NFS client check it with the server. Without that, a name that was
// once found absent stays so for up to a minute.
static int open_folder(const struct job_dir *dir) {
    int folder = open(dir->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (folder >= 0 && (fstat(folder, &status) != 0 || status.st_uid != geteuid() ||
                        status.st_mode & (S_IWGRP | S_IWOTH)))
        descriptor_release(&folder);
    return folder;
}

bool job_dir_exists(const struct job_dir *dir) {
    AUTO_CLOSE int folder = open_folder(dir);
    return folder >= 0;
}

bool job_dir_create(const struct job_dir *dir) {
    return directory_make(dir->path, NULL) && job_dir_exists(dir);
}

bool job_dir_put(const struct job_dir *dir, const char *name, const struct buffer *value,
                 enum file_mode mode) {
    AUTO_FREE char *path = text_format("%s/%s", dir->path, name);
    return job_dir_exists(dir) && file_publish(path, value->data, value->size, mode, NULL);
}

bool job_dir_get(const struct job_dir *dir, const char *name, struct buffer *value) {
    AUTO_CLOSE int folder = open_folder(dir);
    AUTO_CLOSE int file = folder < 0 ? -1 : openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && value && !file_read_descriptor(file, REPORT_BYTE_LIMIT, value)) {
        buffer_release(value);
        return false;
    }
    return file >= 0;
}

void job_dir_delete(const struct job_dir *dir, const char *name) {
    AUTO_CLOSE int folder = open_folder(dir);
    if (folder >= 0)
        unlinkat(folder, name, 0);
}

number_list job_dir_numbers(const struct job_dir *dir, const char *prefix) {
    number_list numbers = {0};
    DIR *entries = opendir(dir->path);
    uint64_t number;
    for (struct dirent *entry; entries && (entry = readdir(entries));)
        if (text_starts(entry->d_name, prefix) &&
            text_number(entry->d_name + strlen(prefix), UINT32_MAX, &number))
            *ARRAY_ADD(numbers) = number;
    if (entries)
        closedir(entries);
    return numbers;
}
