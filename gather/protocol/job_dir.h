// A job's own folder in the state directory. Files in it appear whole, and a folder that is not
// the user's alone is treated as absent.
//
// It is mostly on a file server, which may stop answering. So each call here gives up after
// JOB_DIR_PATIENCE, and later ones fail at once until that call has come back.
#pragma once

#include "common/clock.h"
#include "common/files.h"
#include "common/launch.h"
#include "common/memory.h"

#define JOB_DIR_PATIENCE (2 * SECOND)

struct job_dir {
    char *path;
};

void job_dir_init(struct job_dir *dir, const char *state_dir, const struct launch *launch);
void job_dir_release(struct job_dir *dir);

// The jobs' folders in the state directory, which gets `patience` to answer.
struct found_dir {
    struct job_dir dir;
    uint64_t key;
};
typedef ARRAY(struct found_dir) found_dir_list;
found_dir_list job_dirs_find(const char *state_dir, nanos patience);
void job_dirs_release(found_dir_list *list);

// Whether a call that was given up on has still not come back. In a child that has made none,
// that is the parent's call.
bool job_dir_is_stalled(void);

// Sets errno if it fails.
bool job_dir_create(const struct job_dir *dir);
bool job_dir_exists(const struct job_dir *dir);
void job_dir_remove(const struct job_dir *dir);

// Fails, with errno set, if the folder is gone, and with FILE_ONCE if the name is taken.
bool job_dir_put(const struct job_dir *dir, const char *name, const struct buffer *value,
                 enum file_mode mode);
// `value` may be NULL, to ask only whether the file is there.
bool job_dir_get(const struct job_dir *dir, const char *name, struct buffer *value);
void job_dir_delete(const struct job_dir *dir, const char *name);

// Makes an empty file, or renews its time, in as few steps as can be.
void job_dir_touch(const struct job_dir *dir, const char *name);

// Puts a file that stays locked until the descriptor is closed, also by the caller's death. Returns
// that descriptor, or -1.
int job_dir_put_locked(const struct job_dir *dir, const char *name, const struct buffer *value);
// If the file is locked in this way and `descriptor` is not NULL, that is set to one for reading.
enum lock_state { LOCK_UNKNOWN, LOCK_HELD, LOCK_FREE };
enum lock_state job_dir_find_lock(const struct job_dir *dir, const char *name, int *descriptor);
// Unlocks the bytes below `end`, which is above 0.
bool job_dir_unlock(const struct job_dir *dir, int descriptor, uint32_t end);
// Closes a descriptor from one of these calls, and sets it to -1. While the directory is stalled,
// it is left open instead.
void job_dir_close(int *descriptor);
bool job_dir_is_on_nfs(const struct job_dir *dir);

// When a file, or with "." the folder, was last written, by the clock of its file server.
bool job_dir_written_at(const struct job_dir *dir, const char *name, nanos *time);
// How far that clock is ahead of this host's wall clock; 0 if no difference can be told. It is
// found by making a file.
bool job_dir_clock_offset(const struct job_dir *dir, nanos *offset);
// From those two: for how long it has not been written.
bool job_dir_age(const struct job_dir *dir, const char *name, nanos *age);

// The numbers that follow `prefix` in the folder's names. The caller frees the items.
typedef ARRAY(uint32_t) number_list;
number_list job_dir_numbers(const struct job_dir *dir, const char *prefix);
